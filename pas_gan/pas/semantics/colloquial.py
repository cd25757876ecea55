"""Rewriting of colloquial and Kansai negation and obligation into standard Japanese.

The dictionary lacks these endings and mistags the words around them, so a predicate that contains
one is rewritten as text and tokenized again.
"""

import re
from itertools import pairwise

from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.text.morphology import analyze_morphemes

_UNACCEPTABLE = "(?:あか|アカ|いか|なら)[んン]"
_NEGATIVE_CONDITIONAL = "(?:な(?:きゃ|いと|くちゃ)?|にゃ|んと|ん(?=なら))"
_NEGATIVE_SUFFIX = "[へひ]ん"
# Applied in order. A rule may write へん for ない, which the last two rules then inflect.
_REWRITE_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (f"^せ(?=な|にゃ|ん[となか])|(?<=[一-龥ァ-ヶー])せ(?=な{_UNACCEPTABLE})", "し"),
        (
            f"(?<=.){_NEGATIVE_CONDITIONAL}{_UNACCEPTABLE}",
            "なければならへん",
        ),
        ("(?<=[てで]は)(?:あか|アカ)[んン]|(?<=[ちじ]ゃ)(?:あか|アカ)[んン]", "ならへん"),
        ("たら(?:あか|アカ|いか)[んン](?!かった)", "てはならへん"),
        ("だら(?:あか|アカ|いか)[んン](?!かった)", "ではならへん"),
        (f"(?:せ[えぇー]?|し[いー]?|しや){_NEGATIVE_SUFFIX}", "しへん"),
        (f"(?:来[えいーや]?|け[えー]|こ[おー]|き[いー]){_NEGATIVE_SUFFIX}", "来へん"),
        (f"(?<=^[出寝見居])[えいーや]{_NEGATIVE_SUFFIX}", "へん"),
        ("でけへん", "できへん"),
        ("あらへん", "へん"),
        ("(?<=[きりいえけれてん])まへん", "ません"),
        ("(?<=[かがだまやわ一-龥])んな(?=[いかく])", "らな"),
        (f"{_NEGATIVE_SUFFIX}(?=かった|くて|くな)", "な"),
        (_NEGATIVE_SUFFIX, "ない"),
    ]
]
# へん is also a noun or an adjective: このへん, そこらへん, たいへん.
_DIALECT_ENDING = re.compile(
    f"(?<=[一-龥ぁ-んー])(?<![のは]|[おとを])(?<!たい|こら|ちら){_NEGATIVE_SUFFIX}|.(?:あか|アカ)[んン]"
    "|(?:な|んと|にゃ)(?:いか|なら)ん|[ただ]らいかん|んならん|んな[いかく]"
)
SLURRED_NEGATIVE = re.compile("ね[えぇー]")
_NEGATABLE_FORMS = ("未然形", "基本連用形", "命令形")
_COPULA = Morpheme("だ", "だ", "だ", "判定詞", "4", "*", "0", "判定詞", "25", "基本形", "2")


def standardize_predicate(words: list[Morpheme]) -> list[Morpheme]:
    """Return the morphemes of the standard form: 入らない for 入らへん or 入らねえ."""
    original = text = "".join([word.surface for word in words])
    if "なんだ" in text:
        words = [
            _COPULA._replace(surface=w.surface) if _is_mistagged_copula(w) else w for w in words
        ]
    if "ね" in text:
        text = words[0].surface + "".join(
            "ない" if _is_slurred_negative(previous, word) else word.surface
            for previous, word in pairwise(words)
        )
    if ("ん" in text or "ン" in text) and _DIALECT_ENDING.search(text):
        for pattern, replacement in _REWRITE_RULES:
            text = pattern.sub(replacement, text)
    return words if text == original else analyze_morphemes(text)


def _is_slurred_negative(previous: Morpheme, word: Morpheme) -> bool:
    """After a finite form, as in 高いねえ, the word is a sentence-final particle."""
    if not SLURRED_NEGATIVE.fullmatch(word.surface):
        return False
    is_stem = previous.inflection in _NEGATABLE_FORMS and not previous.surface.endswith("さい")
    return is_stem or previous.surface.endswith("じゃ")


def _is_mistagged_copula(word: Morpheme) -> bool:
    """The dictionary tags なんだ after a nominalized verb as the archaic past tense of ぬ."""
    return word.lemma == "ぬ" and word.surface.startswith("なんだ")

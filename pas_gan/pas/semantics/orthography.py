"""Spelling normalization by the JUMAN dictionary's representative spellings (代表表記)."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.text.mecab import get_system_tagger

# MeCab prints every entry of the lattice. The best path would mistag a word without its context.
_ALL_ENTRIES_FORMAT = r'-a -F "%m,%H\n" -U "" -B "" -E ""'
_ENTRY = re.compile(
    r"^(?P<surface>[^,\n]+),(?P<pos>[^,]+),(?P<detailed_pos>[^,]+),(?P<inflection_type>[^,]+),"
    r"[^,]+,(?P=surface),.*代表表記:(?P<spelling>[^/\n]+)/",
)
_CONTENT_POS = frozenset(["名詞", "動詞", "形容詞", "副詞", "接尾辞"])
# Longer lemmas are unknown words, and the cost of a lookup grows with the lattice.
_MAX_LEMMA_LENGTH = 16
# Verbs that are also auxiliaries, which the dictionary leaves in kana in that use.
_KANA_SPELLINGS = {"有る": "ある", "居る": "いる", "成る": "なる"}
# The usual sense of each frequent kana word that has several entries.
_DEFAULT_SPELLINGS = {
    "ある": "ある",
    "いる": "いる",
    "なる": "なる",
    "いく": "行く",
    "くる": "来る",
    "いう": "言う",
    "きく": "聞く",
    "とる": "取る",
    "つく": "付く",
    "のる": "乗る",
    "かかる": "掛かる",
    "かける": "掛ける",
    "はやい": "早い",
    "もの": "物",
    "こと": "事",
}


def normalize_spelling(morphemes: Sequence[Morpheme]) -> str:
    """Return the text of `morphemes` in NFKC, with one spelling for each word: 子供 for こども.

    Inflections are kept. A kana word with several possible spellings (あつい) stays in kana.
    """
    return "".join(map(_normalize_morpheme, morphemes))


def normalize_lemma(lemma: str, words: Sequence[Morpheme]) -> str:
    """Respell the stem of each of `words` in `lemma`, the dictionary form of their predicate."""
    normalized, offset = "", 0
    for word in words:
        stem, normalized_stem = _get_stems(word)
        if (start := lemma.find(stem, offset)) >= 0:
            normalized += lemma[offset:start] + normalized_stem
            offset = start + len(stem)
    return normalized + lemma[offset:]


@lru_cache(maxsize=1 << 14)
def _normalize_morpheme(word: Morpheme) -> str:
    text = word.lemma if word.inflection == "*" and word.pos != "特殊" else word.surface
    return normalize_lemma(unicodedata.normalize("NFKC", text), [word])


@lru_cache(maxsize=1 << 14)
def _get_stems(word: Morpheme) -> tuple[str, str]:
    """Return the lemma and its representative spelling, both without a shared inflected ending."""
    lemma = spelling = word.lemma
    # A verbal noun in kanji has almost no variants, and skipping it saves many lookups.
    is_invariant = word.detailed_pos == "サ変名詞" and min(lemma, default="") >= "一"
    if (
        word.pos in _CONTENT_POS
        and len(lemma) <= _MAX_LEMMA_LENGTH
        and lemma.isalpha()
        and not is_invariant
    ):
        spelling = _look_up_spelling(lemma, word.pos, word.detailed_pos, word.inflection_type)
    while word.inflection != "*" and lemma[1:] and spelling[1:] and lemma[-1] == spelling[-1]:
        lemma, spelling = lemma[:-1], spelling[:-1]
    return unicodedata.normalize("NFKC", lemma), unicodedata.normalize("NFKC", spelling)


@lru_cache(maxsize=1 << 14)
def _look_up_spelling(lemma: str, pos: str, detailed_pos: str, inflection_type: str) -> str:
    """Return `lemma` itself unless the entries with these tags agree on one spelling."""
    if lemma in _DEFAULT_SPELLINGS:
        return _DEFAULT_SPELLINGS[lemma]
    try:
        entries = get_system_tagger(_ALL_ENTRIES_FORMAT).parse(lemma)
    except UnicodeDecodeError as error:
        # A few dictionary entries end in a truncated UTF-8 sequence.
        entries = error.object.decode(errors="ignore")
    prefix = f"{lemma},{pos},"
    matches = [_ENTRY.match(line) for line in entries.split("\n") if line.startswith(prefix)]
    candidates = [match.groups()[2:] for match in matches if match]
    exact = [entry for entry in candidates if entry[:2] == (detailed_pos, inflection_type)]
    spellings = {entry[2] for entry in exact or candidates}
    spelling = spellings.pop() if len(spellings) == 1 else lemma
    return _KANA_SPELLINGS.get(spelling, spelling).replace("無い", "ない")

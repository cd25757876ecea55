"""The complements of light verbs: 日本語に in 日本語にする, 気が in 気がする."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.semantics.lemmas import build_word_set
from pas_gan.pas.semantics.orthography import normalize_spelling
from pas_gan.pas.semantics.spans import SpanExtractor, is_punctuation

# Nouns that take がする. Any other noun before がする is an agent.
_SENSATION = re.compile(
    "(?:気|感じ?|音|声|味|臭い?|匂い|におい|ニオイ|香り?|痛|めまい|思い|気配|心地|印象)$"
)
# Each verb, with the nouns and particles with which it forms an idiom.
_IDIOMS = {
    verb: build_word_set(complements)
    for verbs, complements in [
        ("入る はいる いる", "気に 手に 目に"),
        ("入れる いれる", "手に 力を"),
        ("付く つく", "気が 身に 目に"),
        ("付ける つける", "気を 身に"),
        ("立つ たつ", "役に 腹が"),
        ("合う あう", "間に 口に"),
    ]
    for verb in verbs.split()
}
_LIGHT_VERBS = build_word_set("する なる")
VERBS_WITH_COMPLEMENT = _LIGHT_VERBS | _IDIOMS.keys()
# Mimetic adverbs (がっかり, わくわく, ほっと) and demonstratives form a verb with する.
_VERBAL_ADVERB = re.compile("(?:.[っんッン].[りリ]|(..)\\1|[こそあど]う)と?|.{1,2}[っッ]と")
_CASES = {"が": "ガ", "を": "ヲ", "に": "ニ", "と": "ト"}


class Complement(NamedTuple):
    """The text to prepend to a lemma and to its normalized form. An adverb has no `case`."""

    text: str
    normalized: str
    case: str | None


def find_complement(spans: SpanExtractor, phrase: int, verb: str) -> Complement | None:
    """Return the complement of `verb`, which starts at `phrase`. It must directly precede it."""
    if not phrase or spans.sentence.phrases[phrase - 1].head < phrase:
        return None
    words = spans.get_morphemes(spans.find_compound_start(phrase - 1), phrase - 1)
    if is_punctuation(words[-1]):
        return None
    words = [word for word in words if word.surface == "・" or not is_punctuation(word)]
    text = unicodedata.normalize("NFKC", "".join([word.surface for word in words]))
    if verb in _LIGHT_VERBS and text.endswith("ように") and len(words) > 1:
        return Complement(text, normalize_spelling(words), None)
    if verb == "する" and words[0].pos in ("副詞", "指示詞") and _VERBAL_ADVERB.fullmatch(text):
        return Complement(text, normalize_spelling(words), None)
    if not (particle := _find_case_particle(words, verb)):
        return None
    noun = words[: -2 if words[-2].surface == particle else -1]
    text = unicodedata.normalize("NFKC", "".join([word.surface for word in noun]))
    if verb in _IDIOMS:
        is_complement = text + particle in _IDIOMS[verb]
    elif particle in "がを":
        is_complement = verb == "する" and (particle == "を" or bool(_SENSATION.search(text)))
    else:
        is_complement = noun[-1].inflection in ("*", "語幹", "基本連用形")
    if not is_complement:
        return None
    normalized_particle = particle
    if particle == "を" and verb == "する" and noun[-1].detailed_pos == "サ変名詞":
        normalized_particle = ""  # 予約をする is 予約する
    elif particle == "と" and verb == "なる":
        normalized_particle = "に"
    normalized = normalize_spelling(noun) + normalized_particle
    return Complement(text + particle, normalized, _CASES[particle])


def _find_case_particle(words: Sequence[Morpheme], verb: str) -> str | None:
    """Return the case particle of a noun phrase, or the one that は or も replaces: 気もする."""
    if len(words) < 2 or words[-1].pos != "助詞" or words[0].pos == "助詞":
        return None
    previous, last = words[-2:]
    if last.surface not in ("は", "も"):
        return last.surface if last.surface in _CASES else None
    if previous.surface in ("に", "と"):
        return previous.surface
    if verb == "する" and _SENSATION.search(previous.surface):
        return "が"
    return "を" if verb == "する" and previous.detailed_pos == "サ変名詞" else None

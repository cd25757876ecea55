"""Sentence boundary decisions that need parts of speech, for symbols that also occur in names."""

from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.document.symbols import DIGITS, HIRAGANA, KANJI, KATAKANA, LATIN, compile_lazily
from pas_gan.pas.text import mecab
from pas_gan.pas.text.normalization import NOUN_PLACEHOLDER

# The number of characters after a symbol that MeCab sees.
_LOOKAHEAD_LENGTH = 8

# Before hiragana, most particles could be the start of a word, and が、 and と、 are conjunctions.
_PARTICLE_AFTER_NAME = compile_lazily(
    f"(?:[がとのはもへでや]|[にと][はもの]?|から)(?=[{KANJI}{KATAKANA}{LATIN}{DIGITS}「『])"
    f"|は(?=、)|[がはも](?=[{HIRAGANA}])|(?:です|だ)(?=[。｡！!]|$)"
)
_NAME_END = compile_lazily(f"(?:[{KANJI}{KATAKANA}{LATIN}]ー?|は)$")
_TERMINAL_FORMS = ("基本形", "タ形", "意志形", "推量形")


def is_period_in_name(prefix: str, line: str, end: int) -> bool:
    """Whether the 。 between `prefix` and `line[end:]` ends a name, as in モーニング娘。が好きだ.

    It does if a noun phrase precedes it and a particle follows, since no sentence starts with one.
    """
    particle = _PARTICLE_AFTER_NAME.match(line, end)
    if not particle or not _NAME_END.search(prefix):
        return False
    if _tag_fragment(prefix)[-1].inflection != "*":
        return False
    suffix = line[end : end + _LOOKAHEAD_LENGTH]
    # A word such as はじめて or もう only starts like a particle.
    first_word = _tag_fragment(suffix)[0]
    if len(first_word.surface) > len(particle[0]) and first_word.pos != "名詞":
        return False
    _, *words = _tag_fragment(NOUN_PLACEHOLDER + suffix)
    is_whole_word = bool(words) and particle[0].startswith(words[0].surface)
    return is_whole_word and all(word.pos != "助詞" for word in words[len(particle[0]) :][:1])


def ends_with_predicate(prefix: str) -> bool:
    """Whether `prefix` ends in a terminal form, a final particle, or a subject and a noun."""
    if not prefix[-1:].isalpha():
        return False
    *preceding, last = _tag_fragment(prefix + "。")[:-1] or _tag_fragment(prefix)
    if last.inflection.endswith(_TERMINAL_FORMS):
        return True
    if last.detailed_pos == "終助詞":
        return bool(preceding) and preceding[-1].pos != "名詞"
    if len(last.surface) == 1:
        return False
    if last.inflection == "語幹":
        return not preceding or preceding[-1].pos != "名詞"
    # An unknown word, which may be part of a name, has no reading of its own.
    is_common_noun = last.detailed_pos in ("普通名詞", "サ変名詞") and last.reading != last.lemma
    return is_common_noun and bool(preceding) and preceding[-1].surface in ("が", "は", "も")


def _tag_fragment(text: str) -> list[Morpheme]:
    return mecab.tag_text(mecab.to_dictionary_form(text))

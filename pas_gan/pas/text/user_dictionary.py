"""A user's list of product names and jargon, and the decision where a text has them as words.

The list is matched in Python and not compiled for MeCab, so it needs no file, can be pickled, and
also covers words that contain spaces or punctuation.
"""

import pickle
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from pas_gan.io.word_lists import Entry
from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.document.symbols import DIGITS, HIRAGANA, KATAKANA, LATIN, LINE_BREAKS
from pas_gan.pas.text import mecab
from pas_gan.pas.text.normalization import NOUN_PLACEHOLDER, fold_graphemes

# jieba's tags and the common entity types, as JUMAN's subclasses of nouns.
_NOUN_CLASSES = {
    tag: noun_class
    for noun_class, tags in {
        "人名": "nr nrt nrfg PER PERSON",
        "地名": "ns LOC LOCATION",
        "組織名": "nt ORG ORGANIZATION",
        "固有名詞": "nz nw PROPN ARTIFACT",
        "サ変名詞": "v vn",
    }.items()
    for tag in (noun_class, *tags.split())
}

# The number of characters on each side of a match that MeCab sees when it scores the match.
_CONTEXT_LENGTH = 8
# A match may raise MeCab's path cost by this much for each character after its first.
_COST_MARGIN_PER_CHARACTER = 3000
# The margin is this much lower for a match that consists of particles (かに in 誰かに), or that
# splits any word but a noun (すし in ですし).
_FUNCTION_WORD_PENALTY = 6000

_SINGLE_TOKEN_PAIR = re.compile(
    f"[{LATIN}]{{2}}|[{DIGITS}]{{2}}|.[ァィゥェォャュョぁぃぅぇぉゃゅょ]"
)
_KATAKANA_WORD = re.compile(f"[{KATAKANA}ー]+")
_HIRAGANA_WORD = re.compile(f"[{HIRAGANA}ー]+")


class WordMatch(NamedTuple):
    """The characters `start:end` of a text spell `entry.word`."""

    start: int
    end: int
    entry: Entry

    def is_tagged_by(self, morpheme: Morpheme | None) -> bool:
        """Whether `morpheme`, which starts at `start`, is a dictionary word for the whole match.

        Such a morpheme has a reading and an inflection, which the entry lacks.
        """
        if morpheme is None or len(morpheme.surface) != self.end - self.start:
            return False
        return not _is_unknown(morpheme) and self.entry.tag not in _NOUN_CLASSES

    def create_morpheme(self, surface: str) -> Morpheme:
        """Return a noun whose lemma is the listed spelling, so that all variants share one."""
        noun_class = _NOUN_CLASSES.get(self.entry.tag or "", "普通名詞")
        lemma = mecab.to_dictionary_form(self.entry.word)
        return Morpheme(surface, lemma, lemma, "名詞", "0", noun_class, "0", "*", "0", "*", "0")


class UserDictionary:
    """An immutable word list. Matching ignores width and case, and line breaks in the text.

    A later entry replaces an earlier one for the same word, and frequency 0 removes it.
    """

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        entries_by_key = {_get_key(entry.word): entry for entry in entries}
        self._entries = {
            key: entry for key, entry in entries_by_key.items() if key and entry.frequency != 0
        }

    def __len__(self) -> int:
        return len(self._entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_cached_dictionary, (self._serialized_entries,)

    def find_matches(self, text: str) -> list[WordMatch]:
        """Return all occurrences, including those that overlap or lie inside another word."""
        if not self._entries:
            return []
        graphemes, keys = fold_graphemes(text)
        folded_text = "".join(keys)
        occurrences = self._automaton.find_matches_as_indexes(folded_text, overlapping=True)
        if not occurrences:
            return []
        offsets = list(accumulate(map(len, graphemes), initial=0))
        key_offsets = list(accumulate(map(len, keys), initial=0))
        matches = []
        for _, key_start, key_end in occurrences:
            first, last = (
                bisect_right(key_offsets, key_start) - 1,
                bisect_left(key_offsets, key_end),
            )
            if (key_offsets[first], key_offsets[last]) != (key_start, key_end):
                continue  # a part of one character, such as キロ in ㌖
            match = WordMatch(
                offsets[first], offsets[last], self._entries[folded_text[key_start:key_end]]
            )
            if _has_listed_spacing(text[match.start : match.end], match.entry.word):
                matches.append(match)
        return matches

    def select_words(
        self, text: str, matches: Sequence[WordMatch], morphemes: Sequence[Morpheme]
    ) -> list[WordMatch]:
        """Return the `matches` that are words, in text order. Of two that overlap, the longer wins.

        morphemes: the analysis of `text` without this dictionary.
        """
        offsets = list(accumulate((len(morpheme.surface) for morpheme in morphemes), initial=0))
        is_covered = bytearray(len(text))
        words = []
        for match in sorted(matches, key=lambda match: (match.start - match.end, match.start)):
            start, end, _ = match
            if any(is_covered[start:end]) or _splits_token(text, start) or _splits_token(text, end):
                continue
            first, last = bisect_right(offsets, start) - 1, bisect_left(offsets, end) - 1
            before, after = text[offsets[first] : start], text[end : offsets[last + 1]]
            if self._is_word(text, match, morphemes[first : last + 1], before, after):
                is_covered[start:end] = b"\1" * (end - start)
                words.append(match)
        return sorted(words)

    def _is_word(
        self, text: str, match: WordMatch, morphemes: Sequence[Morpheme], before: str, after: str
    ) -> bool:
        """`morphemes` overlap `match`. `before` and `after` are their characters outside it."""
        for morpheme, remainder in ((morphemes[0], before), (morphemes[-1], after)):
            # MeCab's cost is no evidence here: an unknown katakana word has one for any length.
            must_be_compound = len(morphemes) == 1 or _KATAKANA_WORD.fullmatch(morpheme.lemma)
            if remainder and must_be_compound and not self._is_compound(morpheme, remainder):
                return False
        is_aligned_compound = not before + after and morphemes[0].pos == morphemes[-1].pos == "名詞"
        if len(morphemes) == 1 or is_aligned_compound:
            return True
        margin = _COST_MARGIN_PER_CHARACTER * (len(_get_key(match.entry.word)) - 1)
        is_particle_sequence = all(m.pos == "助詞" or m.lemma == "の" for m in morphemes)
        splits_non_noun = (before and morphemes[0].pos != "名詞") or (
            after and morphemes[-1].pos != "名詞"
        )
        if is_particle_sequence or splits_non_noun:
            margin -= _FUNCTION_WORD_PENALTY
        return _compute_cost_increase(text, match) < margin

    def _is_compound(self, morpheme: Morpheme, remainder: str) -> bool:
        """Whether `morpheme` is unknown and `remainder` is a word: 電池 does not split 乾電池."""
        key = _get_key(remainder)
        is_word = key in self._entries or mecab.is_loanword(key)
        return is_word and morpheme.pos == "名詞" and _is_unknown(morpheme)

    @cached_property
    def _automaton(self) -> Any:
        from ahocorasick_rs import AhoCorasick

        return AhoCorasick(list(self._entries))

    @cached_property
    def _serialized_entries(self) -> bytes:
        return pickle.dumps(list(map(tuple, self._entries.values())))


@lru_cache(maxsize=4)
def _load_cached_dictionary(serialized_entries: bytes) -> UserDictionary:
    """`multiprocessing` pickles an analyzer for each task, but a worker indexes the list once."""
    return UserDictionary(map(Entry._make, pickle.loads(serialized_entries)))


def _is_unknown(morpheme: Morpheme) -> bool:
    """An unknown word has no reading in hiragana, so its `reading` is a copy of its surface."""
    return morpheme.reading == morpheme.lemma and not _HIRAGANA_WORD.fullmatch(morpheme.reading)


def _get_key(text: str) -> str:
    return "".join(fold_graphemes(text)[1])


def _has_listed_spacing(surface: str, word: str) -> bool:
    """The text may omit a space of `word`, but a space that `word` lacks separates two words."""
    unwrapped = re.sub(rf"\s*[{LINE_BREAKS}]\s*", "", surface)
    return set(_iter_space_offsets(unwrapped)) <= set(_iter_space_offsets(word))


def _iter_space_offsets(text: str) -> Iterator[int]:
    return accumulate(len(_get_key(part)) for part in text.split()[:-1])


def _splits_token(text: str, offset: int) -> bool:
    """Whether `offset` is inside a Latin word, a number or a syllable."""
    return offset > 0 and _SINGLE_TOKEN_PAIR.match(text, offset - 1) is not None


def _compute_cost_increase(text: str, match: WordMatch) -> int:
    """Return MeCab's path cost with an unknown noun at `match`, minus its cost for `text`."""
    before = text[max(match.start - _CONTEXT_LENGTH, 0) : match.start]
    after = text[match.end : match.end + _CONTEXT_LENGTH]
    noun_cost, text_cost = (
        mecab.compute_path_cost(mecab.to_dictionary_form(before + word + after))
        for word in (NOUN_PLACEHOLDER, text[match.start : match.end])
    )
    return noun_cost - text_cost

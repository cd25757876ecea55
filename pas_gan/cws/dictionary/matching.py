"""Aho-Corasick matching of word lists, and forced segmentation by forward maximum matching."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from pas_gan.cws.text.batch import CharacterBatch
from pas_gan.cws.text.characters import (
    from_codes,
    simplify_codes,
    to_codes,
    to_half_width,
    to_half_width_codes,
)
from pas_gan.cws.text.rules import JOIN, SPLIT
from pas_gan.io.files import BYTE_ORDER_MARK
from pas_gan.io.word_lists import validate_word_length

# The word's index, and its start and end in the batch's text.
type Match = tuple[int, int, int]

_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000"
# Case folding covers the codes below this: Latin, Greek, Cyrillic and Armenian.
_CASE_FOLDING_END = 0x600


def normalize_words(words: Iterable[str]) -> list[str]:
    """Return each word's matching form, which ignores width, case, variants and spacing."""
    lines = "".join([" ".join(word.replace(BYTE_ORDER_MARK, " ").split()) + "\n" for word in words])
    return from_codes(_to_matching_codes(to_codes(lines))).split("\n")[:-1]


def _to_matching_codes(codes: np.ndarray) -> np.ndarray:
    return codes + _build_matching_offsets().take(codes, mode="clip")


@cache
def _build_matching_offsets() -> np.ndarray:
    """Return each code's offset to its matching form, modulo 2^32. Larger codes clip to the end."""
    codes = np.arange(0x32000, dtype=np.uint32)
    forms = codes.copy()
    forms[:_CASE_FOLDING_END] = [ord(chr(code).lower()[0]) for code in range(_CASE_FOLDING_END)]
    forms[to_codes(_SPACES)] = ord(" ")
    forms[0xD800:0xE000] = ord("\ufffd")  # UTF-8 cannot encode a lone surrogate
    return forms[to_half_width_codes(simplify_codes(codes))] - codes


class WordMatcher:
    """Finds `words`, which `normalize_words` has normalised, numbering them from `first_index`."""

    def __init__(self, words: Sequence[str], first_index: int = 0) -> None:
        from ahocorasick_rs import AhoCorasick

        self.words = words
        self.first_index = first_index
        self._automaton = AhoCorasick(words)

    @cached_property
    def _joined_words(self) -> str:
        return "\n".join(self.words)

    @cached_property
    def _has_spaces(self) -> bool:
        return " " in self._joined_words

    def can_split(self, bigram: str) -> bool:
        """Return whether no word contains `bigram`, so that no match can span it."""
        return bigram[0].isspace() or normalize_words([bigram])[0] not in self._joined_words

    def find_matches(self, batch: CharacterBatch) -> list[Match]:
        """Return all matches, including overlapping ones, sorted by end.

        A match that starts or ends at a `JOIN` constraint, as inside a Latin word, is excluded.
        """
        codes = _to_matching_codes(batch.codes)
        text = from_codes(codes)
        if self._has_spaces and "  " in text:
            # Collapse repeated spaces, and map the offsets back.
            is_space = codes == ord(" ")
            offsets = np.flatnonzero(~(is_space & np.roll(is_space, 1)))
            matches = [
                (word_index, offsets.item(start), offsets.item(end))
                for word_index, start, end in self._search_text(from_codes(codes[offsets]))
            ]
        else:
            matches = self._search_text(text)
        constraints, first_index = batch.constraints.data, self.first_index
        return [
            (first_index + word_index, start, end)
            for word_index, start, end in matches
            if constraints[start] != JOIN and constraints[end] != JOIN
        ]

    def has_match(self, normalized_text: str) -> bool:
        return bool(self._automaton.find_matches_as_indexes(normalized_text))

    def _search_text(self, text: str) -> list[Match]:
        return self._automaton.find_matches_as_indexes(text, overlapping=True)


def force_matches(batch: CharacterBatch, matches: Iterable[Match]) -> list[Match]:
    """Constrain `batch` to the leftmost-longest of `matches` (sorted by end), and return those."""
    longest_by_start = {match[1]: match for match in matches}
    selected, previous_end = [], 0
    for start in sorted(longest_by_start):
        if start >= previous_end:
            selected.append(longest_by_start[start])
            previous_end = longest_by_start[start][2]
    add_word_constraints(batch, selected)
    return selected


def add_word_constraints(batch: CharacterBatch, matches: Iterable[Match]) -> None:
    """Constrain each of the non-overlapping `matches` to be one word."""
    constraints = batch.constraints.data
    for _, start, end in matches:
        constraints[start : end + 1] = _build_word_constraints(end - start)


@cache
def _build_word_constraints(length: int) -> bytes:
    return bytes([SPLIT, *[JOIN] * (length - 1), SPLIT])


class Lexicon:
    """A fixed list of forced words, such as the mined words of distant annotation."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = sorted({to_half_width(" ".join(word.split())) for word in words} - {""})
        validate_word_length(max(self.words, key=len, default=""))
        patterns = list(filter(None, normalize_words(self.words)))
        self._matcher = WordMatcher(patterns) if patterns else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, (self.words,)

    def add_constraints(self, batch: CharacterBatch, boundaries: np.ndarray | None = None) -> None:
        """Force the matches in `batch`; with `boundaries`, only the matches that span one."""
        if self._matcher is None:
            return
        matches = self._matcher.find_matches(batch)
        if boundaries is not None:
            is_boundary = boundaries.tobytes()
            matches = [match for match in matches if 1 in is_boundary[match[1] + 1 : match[2]]]
        force_matches(batch, matches)

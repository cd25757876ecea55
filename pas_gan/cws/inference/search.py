"""Search mode: the tokens that an index needs, for queries that are segmented without context.

`SearchExpander` adds subwords and likely alternative words to a segmentation. `SubwordCache` then
closes the tokens under segmentation: each token's own words are tokens too.

The *cost* of a span is the total logit of the model's decisions that making it a word would
reverse: the non-boundaries at its two ends, and the boundaries inside it.
benchmarks/cws_search_and_tags.py measures the constants.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from pas_gan.cws.dictionary.general import hash_spans, load_hashed_dictionary
from pas_gan.cws.dictionary.matching import Match
from pas_gan.cws.text import characters as char
from pas_gan.cws.text.batch import CharacterBatch, WordSpans
from pas_gan.io.word_lists import MAX_WORD_LENGTH

MIN_LENGTH, MAX_LENGTH = 2, 6
_UNLIMITED = 1000
_COST_SCALE = 8  # costs are fixed-point integers with this many steps per logit
_MAX_CACHED_CHARACTERS = 1 << 18

# A span is packed into one integer, which sorts by start and then by end.
_END_BITS = 32
_END_MASK = (1 << _END_BITS) - 1

# The minimum length at which a run of each character type is added as a token; 0 for never.
_MIN_UNIFORM_RUN_LENGTHS = np.zeros(256, np.uint8)
_MIN_UNIFORM_RUN_LENGTHS[[char.LETTER, char.CAPITAL]] = 2
_MIN_UNIFORM_RUN_LENGTHS[[char.DIGIT, char.WIDE_DIGIT]] = 4
_MIN_ALPHANUMERIC_RUN_LENGTH = np.uint8(2)

# A function that segments lines as one batch, as `cut` does.
type BatchSegmenter = Callable[[Sequence[str]], WordSpans]


@dataclass(frozen=True)
class SearchExpander:
    """Adds each span of Han characters whose cost is below its threshold.

    Each field has four thresholds: for a string that is not in the general dictionary, and for a
    dictionary word whose frequency has one, two, or more digits.

    crossing_thresholds: for a span that contains a word boundary.
    inner_thresholds: for a span inside a word. Neither sequence may decrease.
    """

    crossing_thresholds: Sequence[float] = (1.25, 3, 3, 3)
    inner_thresholds: Sequence[float] = (1.5, 3, 6, _UNLIMITED)

    @cached_property
    def _thresholds(self) -> np.ndarray:
        """Shape: (digits, is inner)"""
        columns = [self.crossing_thresholds, self.inner_thresholds]
        return (np.array(columns).T * _COST_SCALE).round().astype(np.int16, order="C")

    def expand_spans(
        self,
        spans: WordSpans,
        boundaries: np.ndarray,
        logits: np.ndarray,
        user_matches: Sequence[Match] = (),
        blocked_matches: Sequence[Match] = (),
        single_characters: bool = False,
    ) -> WordSpans:
        """Return `spans` with the search tokens added.

        spans: the words, with the user dictionary applied.
        boundaries, logits: the model's predictions without the user dictionary. Its words are
            added, so that a user word never removes a token.
        user_matches: added if they are inside a word or aligned with word boundaries.
        blocked_matches: never added.
        single_characters: whether to add every Han character.
        """
        batch = spans.batch
        added = _find_alphanumeric_runs(batch.character_types)
        shared_boundaries = boundaries
        if user_matches or blocked_matches:
            model_spans = WordSpans.from_boundaries(batch, boundaries)
            added.append(_pack_spans(model_spans.starts, model_spans.ends))
            user_boundaries = np.zeros_like(boundaries)
            user_boundaries[spans.starts] = user_boundaries[spans.ends] = True
            shared_boundaries = boundaries & user_boundaries
            if user_matches:
                starts, ends = np.array(user_matches)[:, 1:].T
                word_indices = shared_boundaries.cumsum()
                is_inner = word_indices[starts] == word_indices[ends - 1]
                is_boundary = boundaries | user_boundaries
                is_aligned = is_boundary[starts] & is_boundary[ends]
                added.append(_pack_spans(starts, ends)[is_inner | is_aligned])
        added.append(self._find_han_tokens(batch, shared_boundaries, logits))
        if single_characters:
            starts = (batch.character_types == char.HAN).nonzero()[0]
            added.append(_pack_spans(starts, starts + 1))
        packed = np.concatenate(added)
        packed = packed[batch.character_types.take(packed & _END_MASK) != char.COMBINING]
        if blocked_matches:
            packed = packed[~np.isin(packed, _pack_spans(*np.array(blocked_matches)[:, 1:].T))]
        return _merge_spans(spans, packed)

    def _find_han_tokens(
        self, batch: CharacterBatch, boundaries: np.ndarray, logits: np.ndarray
    ) -> np.ndarray:
        size = len(boundaries)
        # For each position: (0) the cost of joining, (1) whether it is a boundary, (2) whether the
        # previous character is not Han, (3) the cost of splitting.
        features = np.zeros((4, size + MAX_LENGTH), np.int16)
        scaled_logits = (logits * _COST_SCALE).astype(np.int16)
        np.maximum(scaled_logits, 0, out=features[0, :size])
        np.subtract(features[0, :size], scaled_logits, out=features[3, :size])
        features[1, :size] = boundaries
        features[2, 1 : size + 1] = batch.character_types != char.HAN
        # Rows 0 to 2 become prefix sums. Overflow is harmless, since only differences are used.
        features[:3].cumsum(axis=1, out=features[:3])
        # Shape: (row, distance from the start, start)
        windows = np.ndarray(
            (4, MAX_LENGTH + 1, size), np.int16, features, 0, (features.strides[0], 2, 2)
        )
        start, last, end = windows[:, :1], windows[:, MIN_LENGTH - 1 : -1], windows[:, MIN_LENGTH:]

        # Shape: (length, start)
        costs = last[0] - start[0] + start[3] + end[3]
        is_inner = last[1] == start[1]
        is_candidate = is_inner | (costs < self._thresholds[:, 0].max())
        candidates = (is_candidate & (end[2] == start[2])).ravel().nonzero()[0]
        rows = candidates // size
        starts = candidates - rows * size
        ends = starts + rows + MIN_LENGTH
        digits = load_hashed_dictionary().get_frequency_digits(
            hash_spans(batch.normalized_codes, starts, ends)
        )
        thresholds = self._thresholds.take(2 * np.minimum(digits, 3) + is_inner.take(candidates))
        accepted = (costs.take(candidates) < thresholds).nonzero()[0]
        return _pack_spans(starts.take(accepted), ends.take(accepted))


class SubwordCache:
    """Memoises the words that each token has in isolation, and their words in turn.

    It is valid for one model and one `revision` of the user dictionary. Entries are only added,
    so threads need no lock; the owner replaces a cache that `is_full`.
    """

    def __init__(self, revision: object = None) -> None:
        self.revision = revision
        self._subwords: dict[str, tuple[int, ...]] = {}
        self._character_count = 0

    @property
    def is_full(self) -> bool:
        return self._character_count > _MAX_CACHED_CHARACTERS

    def add_subwords(self, spans: WordSpans, segment_lines: BatchSegmenter) -> WordSpans:
        """Return `spans` with the subwords of every token added."""
        # The length limit keeps the time linear if each segmentation removes one character.
        lengths = spans.ends - spans.starts
        indices = ((lengths > 1) & (lengths <= MAX_WORD_LENGTH)).nonzero()[0]
        starts = spans.starts.take(indices)
        tokens = WordSpans(spans.batch, starts, spans.ends.take(indices)).get_words()
        subwords = self.find_subwords(tokens, segment_lines)
        packed = np.fromiter(chain.from_iterable(subwords), np.int64)
        if not len(packed):
            return spans
        counts = np.fromiter(map(len, subwords), np.intp, len(subwords))
        return _merge_spans(spans, packed + _pack_spans(starts, starts).repeat(counts))

    def find_subwords(
        self, tokens: Sequence[str], segment_lines: BatchSegmenter
    ) -> list[tuple[int, ...]]:
        """Return the packed spans of each token's subwords, relative to the token."""
        try:
            return list(map(self._subwords.__getitem__, tokens))
        except KeyError:
            self._add_tokens(list(set(tokens).difference(self._subwords)), segment_lines)
        return list(map(self._subwords.__getitem__, tokens))

    def _add_tokens(self, tokens: list[str], segment_lines: BatchSegmenter) -> None:
        self._character_count += sum(map(len, tokens))
        spans = segment_lines(tokens)
        offsets_by_token = {
            token: offsets
            for token, offsets in zip(tokens, spans.group_by_line(spans.get_offsets()))
            if len(offsets) > 1
        }
        self._subwords |= {token: () for token in tokens if token not in offsets_by_token}
        self._subwords |= {
            token[start]: ()
            for token, offsets in offsets_by_token.items()
            for start, end in offsets
            if end == start + 1
        }
        # The recursion ends, since each word is shorter than its token.
        words = [
            token[start:end] for token, items in offsets_by_token.items() for start, end in items
        ]
        self.find_subwords(words, segment_lines)
        for token, offsets in offsets_by_token.items():
            self._subwords[token] = tuple(
                (start << _END_BITS | start) + packed
                for start, end in offsets
                for packed in (end - start, *self._subwords[token[start:end]])
            )


def _find_alphanumeric_runs(types: np.ndarray) -> list[np.ndarray]:
    """Return the packed runs of letters, of digits, and of both, such as `1.5L`."""
    min_lengths = _MIN_UNIFORM_RUN_LENGTHS.take(types)
    if not np.count_nonzero(min_lengths):
        return []
    is_alphanumeric = min_lengths > 0
    is_digit = min_lengths == _MIN_UNIFORM_RUN_LENGTHS[char.DIGIT]
    is_alphanumeric[1:-1] |= (types[1:-1] == char.PERIOD) & is_digit[:-2] & is_digit[2:]
    return [
        _find_runs(types, min_lengths),
        _find_runs(types, is_alphanumeric * _MIN_ALPHANUMERIC_RUN_LENGTH),
    ]


def _find_runs(types: np.ndarray, min_lengths: np.ndarray) -> np.ndarray:
    """Return the packed runs of equal, non-zero `min_lengths` that have at least that length."""
    transitions = (min_lengths[1:] != min_lengths[:-1]).nonzero()[0] + 1
    starts, ends = transitions[:-1], transitions[1:]
    required_lengths = min_lengths.take(starts)
    is_token = (required_lengths > 0) & (ends - starts >= required_lengths)
    is_token &= types.take(starts - 1) != char.COMBINING
    return _pack_spans(starts, ends)[is_token]


def _merge_spans(spans: WordSpans, packed: np.ndarray) -> WordSpans:
    """Return the sorted union of `spans` and `packed`."""
    packed = np.concatenate([_pack_spans(spans.starts, spans.ends), packed])
    packed.sort(kind="stable")  # the stable sort merges presorted runs
    is_first = np.ones(len(packed), bool)
    np.not_equal(packed[1:], packed[:-1], out=is_first[1:])
    packed = packed[is_first]
    return replace(spans, starts=packed >> _END_BITS, ends=packed & _END_MASK)


def _pack_spans(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return starts << _END_BITS | ends

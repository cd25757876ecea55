"""The data structures of segmentation: a batch of lines as character arrays, and its word spans.

Position `i` lies before character `i`. A `boundaries` array is true at each position that
separates two words.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from pas_gan.cws.text.characters import BLANK, from_codes, normalize_codes, to_codes
from pas_gan.cws.text.rules import SPLIT, UNCONSTRAINED, compute_constraints

# The number of blanks around each line. It covers the n-gram model's context, so that adjacent
# lines do not affect each other.
LINE_PADDING = 4
_PADDING = "\n" * LINE_PADDING

# A longer text is segmented in chunks, each of which ends at sentence or clause punctuation.
CHUNK_LENGTH = 1 << 17
_CHUNK_END = re.compile(r"[。！？；，!?\n\t](?=[\u4e00-\u9fff])")

MAX_WINDOW_LENGTH = 128
# Windows that do not end at a `SPLIT` constraint overlap by twice this many characters.
_WINDOW_CONTEXT = 16

# For fewer words, slicing the text is faster than calling NumPy.
_MIN_VECTORIZED_WORDS = 200
# 0-d arrays, which NumPy need not convert on every call.
_ONE = np.array(1, np.intp)
_SPLIT_OPERAND = np.array(SPLIT, np.uint8)


@dataclass
class CharacterBatch:
    """Lines concatenated with padding: the input of every model and of the word miner.

    Each array has one item for each character of `text`, or for the position before it.

    constraints: `UNCONSTRAINED`, `SPLIT` or `JOIN`. Dictionary matching adds to them in place.
    connector_indices: the connectors that have a boundary on both sides or on neither.
    """

    lines: Sequence[str]
    text: str
    codes: np.ndarray
    normalized_codes: np.ndarray
    character_types: np.ndarray
    constraints: np.ndarray
    connector_indices: Sequence[int] = ()

    @classmethod
    def from_lines(cls, lines: Sequence[str]) -> CharacterBatch:
        text = _PADDING.join(["", *lines, ""] if lines else ["", "", ""])
        codes = to_codes(text)
        normalized_codes, types = normalize_codes(codes)
        return cls(lines, text, codes, normalized_codes, types, *compute_constraints(text, types))

    def get_line_ends(self) -> np.ndarray:
        """Return the end offset of each line in `text`."""
        lengths = np.fromiter(map(len, self.lines), np.int64, len(self.lines))
        return (lengths + LINE_PADDING).cumsum()

    def apply_constraints(self, predictions: np.ndarray) -> np.ndarray:
        """Return `predictions` (boundaries or their probabilities) with the constraints applied."""
        constrained = self._overwrite_constrained(predictions)
        if not self.connector_indices:
            return constrained
        left = np.array(self.connector_indices)
        right = left + 1
        constrained[left] = constrained[right] = np.maximum(constrained[left], constrained[right])
        return self._overwrite_constrained(constrained)

    def _overwrite_constrained(self, predictions: np.ndarray) -> np.ndarray:
        if predictions.dtype == bool:
            return (self.constraints | predictions) == _SPLIT_OPERAND  # np.where is 10x slower
        return np.where(self.constraints == UNCONSTRAINED, predictions, self.constraints == SPLIT)


@dataclass
class WordSpans:
    """The words of a batch as offsets into its text, sorted by start. Search tokens may overlap.

    All conversion of boundaries to strings goes through this class.

    chunk_offset: where the batch starts in its line, if it is one chunk of a long line.
    tag_indices: each word's index in `tag_names`, or `None` if the words are not tagged.
    """

    batch: CharacterBatch
    starts: np.ndarray
    ends: np.ndarray
    chunk_offset: int = 0
    tag_indices: np.ndarray | None = None
    tag_names: Sequence[str] = ()

    @classmethod
    def from_boundaries(
        cls, batch: CharacterBatch, boundaries: np.ndarray, chunk_offset: int = 0
    ) -> WordSpans:
        """Return the spans between consecutive `boundaries`, except whitespace and padding."""
        # BLANK is 0. Whitespace has a boundary on both sides, unless it is inside a user word.
        is_visible = batch.normalized_codes.astype(bool)
        starts = (boundaries & is_visible).nonzero()[0]
        ends = (boundaries[1:] & is_visible[:-1]).nonzero()[0]
        ends += _ONE
        return cls(batch, starts, ends, chunk_offset)

    def select_range(self, start: int, end: int) -> WordSpans:
        """Return the words that start in `start:end` of the batch's text, without their tags."""
        indices = slice(*self.starts.searchsorted([start, end]))
        return replace(self, starts=self.starts[indices], ends=self.ends[indices], tag_indices=None)

    @cached_property
    def _line_bounds(self) -> np.ndarray:
        """The index of each line's first word, followed by the word count."""
        bounds = np.zeros(len(self.batch.lines) + 1, np.intp)
        bounds[1:] = self.starts.searchsorted(self.batch.get_line_ends())
        return bounds

    def get_line_indices(self) -> np.ndarray:
        """Return the index of each word's line."""
        if len(self.batch.lines) == 1:
            return np.zeros(len(self.starts), np.intp)
        bounds = self._line_bounds
        return np.arange(len(bounds) - 1).repeat(bounds[1:] - bounds[:-1])

    def group_by_line[Item](self, items: list[Item]) -> list[list[Item]]:
        """Split `items`, which has one item for each word, into one list for each line."""
        if len(self.batch.lines) == 1:
            return [items]
        return [items[start:end] for start, end in pairwise(self._line_bounds.tolist())]

    def get_words(self) -> list[str]:
        if len(self.starts) < _MIN_VECTORIZED_WORDS:
            text = self.batch.text
            return [text[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist())]
        words = _join_spans(self.batch.codes, self.starts, self.ends, ord("\n")).split("\n")
        words.pop()
        return words

    def get_tags(self) -> list[str]:
        assert self.tag_indices is not None
        return np.array(self.tag_names, object).take(self.tag_indices).tolist()

    def get_offsets(self) -> list[tuple[int, int]]:
        """Return each word's start and end, relative to its line."""
        line_starts: np.ndarray | int = LINE_PADDING - self.chunk_offset
        if len(self.batch.lines) > 1:
            line_starts += np.append(0, self.batch.get_line_ends()).take(self.get_line_indices())
        return list(zip((self.starts - line_starts).tolist(), (self.ends - line_starts).tolist()))

    def format_lines(self, separator: str = " ") -> str:
        """Join each line's words (`word/tag` if tagged) with `separator`, and append a newline."""
        codes, starts, ends, bounds = self.batch.codes, self.starts, self.ends, self._line_bounds
        if self.tag_indices is None:
            terminators = np.full(len(starts), ord(separator), np.uint32)
        else:
            # The tag names are appended to the codes, so that each tag is one more span.
            lengths = [len(name) + 1 for name in self.tag_names]
            tag_starts = np.array([*accumulate(lengths, initial=len(codes))])
            codes = np.append(codes, to_codes(" ".join([*self.tag_names, ""])))
            starts = np.column_stack([starts, tag_starts.take(self.tag_indices)]).ravel()
            ends = np.column_stack([ends, tag_starts[1:].take(self.tag_indices) - 1]).ravel()
            terminators = np.tile(to_codes("/" + separator), len(self.tag_indices))
            bounds = 2 * bounds
        is_empty = bounds[1:] == bounds[:-1]
        terminators[bounds[1:][~is_empty] - 1] = ord("\n")
        if is_empty.any():
            # A line without words becomes one empty span.
            indices = bounds[1:][is_empty]
            starts, ends = np.insert(starts, indices, 0), np.insert(ends, indices, 0)
            terminators = np.insert(terminators, indices, ord("\n"))
        return _join_spans(codes, starts, ends, terminators)


def _join_spans(
    codes: np.ndarray, starts: np.ndarray, ends: np.ndarray, terminators: np.ndarray | int
) -> str:
    """Concatenate the spans of `codes`, each followed by its item of `terminators`."""
    if not len(starts):
        return ""
    sizes = ends - starts
    sizes += 1
    output_ends = sizes.cumsum()
    output_starts = output_ends - sizes
    output = np.empty(output_ends[-1] + 1, np.uint32)
    # Most words have one or two characters, so two are copied for every span. What exceeds a
    # shorter span is overwritten by the first characters or by the terminators.
    output[1:][output_starts] = codes[1:].take(starts, mode="clip")
    output[output_starts] = codes.take(starts, mode="clip")
    long_spans = (sizes > 3).nonzero()[0]
    if len(long_spans):
        # Copy the remaining characters of the longer spans.
        counts = sizes.take(long_spans) - 3
        source_starts = starts.take(long_spans)
        sources = (source_starts + counts - counts.cumsum()).repeat(counts)
        sources += np.arange(2, len(sources) + 2)
        shifts = (output_starts.take(long_spans) - source_starts).repeat(counts)
        output[sources + shifts] = codes.take(sources, mode="clip")
    output_ends -= 1
    output[output_ends] = terminators
    return from_codes(output[:-1])


def build_labelled_batch(sentences: Sequence[Sequence[str]]) -> tuple[CharacterBatch, np.ndarray]:
    """Return the batch of the segmented `sentences`, and its gold boundaries."""
    batch = CharacterBatch.from_lines(["".join(words) for words in sentences])
    padding = [1] * LINE_PADDING
    lengths = [length for words in sentences for length in (*padding, *map(len, words))]
    ends = np.cumsum([0, *lengths])
    boundaries = np.zeros(len(batch.text), bool)
    boundaries[ends] = boundaries[ends[-1] :] = True
    return batch, boundaries


def batch_lines(lines: Iterable[str], size: int = 1 << 15) -> Iterator[list[str]]:
    """Group `lines` into lists of about `size` characters. The default fits the CPU cache."""
    group: list[str] = []
    character_count = 0
    for line in lines:
        group.append(line)
        character_count += len(line) + LINE_PADDING
        if character_count >= size:
            yield group
            group, character_count = [], 0
    if group:
        yield group


def split_into_chunks(text: str, can_split: Callable[[str], bool] = bool) -> Iterator[str]:
    """Split `text` into chunks of about `CHUNK_LENGTH` characters, to bound working memory.

    can_split: receives the two characters around a candidate position, and may reject it.
    """
    start, min_end = 0, CHUNK_LENGTH
    while match := _CHUNK_END.search(text, min_end):
        min_end = end = match.end()
        if can_split(text[end - 1 : end + 1]):
            yield text[start:end]
            start, min_end = end, end + CHUNK_LENGTH
    yield text[start:]


class Window(NamedTuple):
    """A network's input is `start:end`, and its output is used for `output_start:output_end`."""

    start: int
    end: int
    output_start: int
    output_end: int


def split_into_windows(batch: CharacterBatch) -> Iterator[Window]:
    """Yield windows whose output ranges cover each non-whitespace character exactly once."""
    transitions = np.flatnonzero(np.diff(batch.normalized_codes != BLANK)) + 1
    for start, end in transitions.reshape(-1, 2).tolist():
        output_start = start
        while end - start > MAX_WINDOW_LENGTH:
            min_end, max_end = start + 2 * _WINDOW_CONTEXT, start + MAX_WINDOW_LENGTH
            candidates = np.flatnonzero(batch.constraints[min_end : max_end + 1] == SPLIT)
            if len(candidates):
                output_end = min_end + int(candidates[-1])
                yield Window(start, output_end, output_start, output_end)
                start = output_end
            else:
                output_end = max_end - _WINDOW_CONTEXT
                yield Window(start, max_end, output_start, output_end)
                start = output_end - _WINDOW_CONTEXT
            output_start = output_end
        yield Window(start, end, output_start, end)

"""Aligns the subwords of a pretrained tokenizer with morphemes, for training and inference."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence, Sized
from functools import lru_cache
from itertools import accumulate, batched, chain, pairwise
from typing import Any, NamedTuple

import numpy as np

TOKENIZATION_UNITS = ("sentence", "morpheme", "as_pretrained")

type _Spans = list[tuple[int, int]]


class AlignedSubwords(NamedTuple):
    """The subwords of one text.

    token_ids: the segments end to end, each with its special tokens.
    subword_indices: indices into `token_ids`, which skip the special tokens between segments.
    offsets: for each morpheme, an inclusive span of `subword_indices`.
    """

    token_ids: list[int]
    subword_indices: list[int]
    offsets: _Spans

    def pool_states(self, states: np.ndarray) -> np.ndarray:
        """Return each morpheme's mean of `states`, which has a row for each of `token_ids`."""
        states = states[self.subword_indices or [0]]
        prefix_sums = np.pad(states.cumsum(0, dtype=np.float32), ((1, 0), (0, 0)))
        first, last = np.array(self.offsets, dtype=np.int64).reshape(-1, 2).T
        counts = (last + 1 - first).astype(np.float32)
        return (prefix_sums[last + 1] - prefix_sums[first]) / counts[:, None]


class SubwordAligner:
    """Wraps a Hugging Face `tokenizer`. `max_length` and `unit` are as in `sentence_pieces`.

    A morpheme without subwords, such as whitespace, takes the subword on its left, or else gets
    `empty_offsets` if that is given.
    """

    def __init__(
        self,
        tokenizer: Any,
        max_length: int | None = None,
        unit: str = "sentence",
        empty_offsets: tuple[int, int] | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.max_length = max_length
        self._empty_offsets = empty_offsets
        self._prefix_ids, self._suffix_ids = _find_special_ids(tokenizer)
        self._segment_size = max_length and max_length - len(self._prefix_ids + self._suffix_ids)
        tokenizes_morphemes = (
            unit == "morpheme"
            or not tokenizer.is_fast
            or (unit == "as_pretrained" and _was_trained_on_spaced_text(tokenizer))
        )
        self.unit = "morpheme" if tokenizes_morphemes else "sentence"

    def align_subwords(self, surfaces: Sequence[str]) -> AlignedSubwords:
        tokenize = self._tokenize_morphemes if self.unit == "morpheme" else self._tokenize_text
        subword_ids, spans = tokenize(surfaces)
        token_ids: list[int] = []
        subword_indices = list(range(len(self._prefix_ids)))
        segments = batched(subword_ids, self._segment_size or len(subword_ids) or 1)
        for segment in list(segments) or [()]:
            token_ids += self._prefix_ids
            subword_indices += range(len(token_ids), len(token_ids) + len(segment))
            token_ids += [*segment, *self._suffix_ids]
        offsets = [self._get_offsets(start, end) for start, end in spans]
        return AlignedSubwords(token_ids, subword_indices, offsets)

    def _get_offsets(self, start: int, end: int) -> tuple[int, int]:
        if start >= end and self._empty_offsets:
            return self._empty_offsets
        last = max(len(self._prefix_ids) + end - 1, 0)
        return min(len(self._prefix_ids) + start, last), last

    def _tokenize_morphemes(self, surfaces: Sequence[str]) -> tuple[list[int], _Spans]:
        subword_ids = [_encode_surface(self.tokenizer, surface) for surface in surfaces]
        return list(chain.from_iterable(subword_ids)), _compute_spans(subword_ids)

    def _tokenize_text(self, surfaces: Sequence[str]) -> tuple[list[int], _Spans]:
        encoded = self.tokenizer(
            "".join(surfaces), add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        starts = [start for start, _ in encoded["offset_mapping"]]
        ends = [end for _, end in encoded["offset_mapping"]]
        spans = [
            (bisect_right(ends, start), bisect_left(starts, end))
            for start, end in _compute_spans(surfaces)
        ]
        return encoded["input_ids"], spans


def _find_special_ids(tokenizer: Any) -> tuple[list[int], list[int]]:
    """Return the ids that `tokenizer` adds before and after a sequence."""
    encoded = tokenizer("あ", return_special_tokens_mask=True)
    content = [i for i, is_special in enumerate(encoded["special_tokens_mask"]) if not is_special]
    return encoded["input_ids"][: content[0]], encoded["input_ids"][content[-1] + 1 :]


def _compute_spans(parts: Iterable[Sized]) -> _Spans:
    return list(pairwise(accumulate(map(len, parts), initial=0)))


@lru_cache(maxsize=1 << 16)
def _encode_surface(tokenizer: Any, surface: str) -> list[int]:
    return tokenizer.encode(surface, add_special_tokens=False)


def _was_trained_on_spaced_text(tokenizer: Any) -> bool:
    """SentencePiece ids follow frequency, and a particle starts a word only in spaced text."""
    vocabulary = tokenizer.get_vocab()
    absent = len(vocabulary)
    return any(vocabulary.get(f"▁{c}", absent) < vocabulary.get(c, absent) for c in "はがを、。")

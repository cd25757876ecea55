"""Morphemes to embedding row ids, and the padding of rows of different lengths."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Self

import numpy as np

from pas_gan.pas.document.sentence import MORPHEME_FEATURES, Morpheme

PADDING_ID, UNKNOWN_ID = 0, 1


class FeatureLookup:
    """Maps each morpheme to one row id for each embedding table.

    `tables` holds a feature name and a value-to-id mapping for each embedding table.
    """

    def __init__(self, tables: Iterable[tuple[str, Mapping[str, int]]]) -> None:
        self._tables = [
            (MORPHEME_FEATURES[feature], value_to_id) for feature, value_to_id in tables
        ]
        self._get_packed_ids = lru_cache(maxsize=1 << 15)(self._pack_ids)

    @classmethod
    def from_arrays(
        cls, columns: Mapping[str, Mapping[str, str]], arrays: Mapping[str, np.ndarray]
    ) -> Self:
        """Load the lookup from a model file's `columns` metadata and its `arrays`.

        `columns[NAME]` has a `feature` and newline-separated `words`, whose row ids are
        `arrays["rows/NAME"]`.
        """
        tables = []
        for name, column in columns.items():
            words, ids = column["words"].split("\n"), arrays[f"rows/{name}"].tolist()
            tables.append((column["feature"], dict(zip(words, ids))))
        return cls(tables)

    def encode(self, morphemes: Iterable[Morpheme]) -> np.ndarray:
        """Return ids of shape (morpheme_count, table_count)."""
        packed_ids = b"".join(map(self._get_packed_ids, morphemes))
        return np.frombuffer(packed_ids, dtype=np.int32).reshape(-1, len(self._tables))

    def encode_batch(self, sentences: Sequence[Sequence[Morpheme]]) -> np.ndarray:
        """Return padded ids of shape (sentence_count, max_length, table_count)."""
        mask = build_length_mask(list(map(len, sentences)))
        ids = self.encode(morpheme for sentence in sentences for morpheme in sentence)
        return pad_rows(ids.astype(np.int64), mask, PADDING_ID)

    def _pack_ids(self, morpheme: Morpheme) -> bytes:
        ids = [table.get(get_feature(morpheme), UNKNOWN_ID) for get_feature, table in self._tables]
        return np.array(ids, dtype=np.int32).tobytes()


def build_length_mask(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return the padding mask of rows of `lengths`. It has at least one column."""
    return np.arange(np.max(lengths, initial=1)) < np.asarray(lengths)[:, None]


def pad_rows(values: np.ndarray, mask: np.ndarray, padding_value: float) -> np.ndarray:
    """Scatter the concatenated rows in `values` to the true entries of `mask`."""
    rows = np.full((*mask.shape, *values.shape[1:]), padding_value, dtype=values.dtype)
    rows[mask] = values
    return rows


def compute_row_starts(lengths: np.ndarray) -> np.ndarray:
    """Return the start index of each row in the concatenation of rows of `lengths`."""
    return np.cumsum(lengths) - lengths

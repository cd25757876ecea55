"""A general dictionary such as jieba's, as two vectorised indexes that store hashes of its words.

- `CategoryDictionary` gives segmentation models the frequency band and tag of each n-gram. They
  learn a weight for each category, not each word, and so keep their corpus's segmentation standard.
- `HashedDictionary` looks up spans of any length, for search mode, the part-of-speech tagger and
  the scoring of user words.

Both hash functions are part of released model files.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from pas_gan.bundled import BUNDLED
from pas_gan.cws.text.characters import (
    BLANK,
    HASH_MULTIPLIER,
    normalize_character,
    normalize_codes,
    to_codes,
)
from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, get_display_name
from pas_gan.io.model_file import ModelFile
from pas_gan.io.word_lists import Entry, read_entries

HASHED_KIND = "Chinese hashed dictionary"
HASHED_VERSION = 1
BUNDLED_DICTIONARY = BUNDLED / "zh" / "dictionary.model"

# `CategoryDictionary` ignores longer words.
MAX_LOOKUP_LENGTH = 6
# Each (word length, character offset) that a character can have in a dictionary word.
WORD_POSITIONS = [
    (length, offset) for length in range(1, MAX_LOOKUP_LENGTH + 1) for offset in range(length)
]

# The minimum frequency of each band after the first.
_BAND_THRESHOLDS = (4, 8, 32, 128, 512, 2048, 16384)
_BAND_COUNT = len(_BAND_THRESHOLDS) + 1
# jieba's most frequent tags. Index 0 represents all other tags.
_TAGS = ("", "n", "nr", "nrt", "ns", "nt", "nz", "v", "vn", "a", "d", "i", "l", "m", "t", "z")

# A category is a (band, tag) pair, or 0 for an unlisted string. Band and tag are each one-hot.
# Shape: (category, feature)
CATEGORY_FEATURES = np.zeros((1 + _BAND_COUNT * len(_TAGS), _BAND_COUNT + len(_TAGS)))
CATEGORY_FEATURES[1:] = np.hstack(
    [np.eye(_BAND_COUNT).repeat(len(_TAGS), 0), np.tile(np.eye(len(_TAGS)), (_BAND_COUNT, 1))]
)

_INVERSE_MULTIPLIER = np.uint64(pow(int(HASH_MULTIPLIER), -1, 1 << 64))
_SCALAR_MULTIPLIER = int(HASH_MULTIPLIER)
_MAX_CACHED_POWER_BITS = 18
# For fewer keys, binary search is faster than probing or filtering.
_MIN_PROBED_KEYS = 300
_FILTER_SHIFT = np.uint32(10)


def read_dictionary(path: StrPath, encoding: str = "utf-8") -> list[Entry]:
    """Read a word list in which every word has a frequency, such as jieba's `dict.txt`."""
    entries = read_entries(path, encoding)
    for entry in entries:
        if entry.frequency is None:
            message = f"expected a word, its frequency and an optional tag, got {entry.word!r}"
            raise InputError(message, get_display_name(path))
    return entries


def compute_categories(entries: Sequence[Entry]) -> np.ndarray:
    frequencies = [entry.frequency or 0 for entry in entries]
    bands = np.searchsorted(_BAND_THRESHOLDS, frequencies, side="right")
    tag_indices = [_TAGS.index(entry.tag) if entry.tag in _TAGS else 0 for entry in entries]
    return (1 + bands * len(_TAGS) + tag_indices).astype(np.uint8)


def get_min_frequencies(categories: np.ndarray) -> np.ndarray:
    """Return the minimum frequency of each category's band, or 0 for an unlisted string."""
    bands = (categories.astype(np.int16) + len(_TAGS) - 1) // len(_TAGS)
    return np.array([0, 1, *_BAND_THRESHOLDS])[bands]


def has_tag(categories: np.ndarray, *tags: str) -> np.ndarray:
    tag_indices = (categories.astype(np.int16) - 1) % len(_TAGS)
    return (categories > 0) & np.isin(tag_indices, list(map(_TAGS.index, tags)))


def encode_words(words: Iterable[str], length: int) -> np.ndarray:
    """Return the normalised codes of `words`, which all have `length`. Shape: (word, length)"""
    return normalize_codes(to_codes("".join(words)))[0].reshape(-1, length)


def extend_key(key: Any, code: Any) -> Any:
    """Append `code` to a 40-bit word hash that starts at 1. Takes int64 scalars or arrays."""
    return (key * 5_625_173 + code) & ((1 << 40) - 1)


@dataclass
class CategoryDictionary:
    """Sorted word hashes and their categories. The first key is the sentinel -1."""

    keys: np.ndarray
    categories: np.ndarray

    @classmethod
    def from_entries(cls, entries: Iterable[Entry]) -> CategoryDictionary:
        by_frequency = sorted(entries, key=lambda entry: -(entry.frequency or 0))
        keys, categories = [np.array([-1])], [np.zeros(1, np.uint8)]
        for length in range(1, MAX_LOOKUP_LENGTH + 1):
            if selected := [entry for entry in by_frequency if len(entry.word) == length]:
                codes = encode_words((entry.word for entry in selected), length)
                keys.append(_compute_ngram_keys(codes)[:, 0, length - 1])
                categories.append(compute_categories(selected))
        # Of the words with the same normalised form, the most frequent is kept.
        unique_keys, first_indices = np.unique(np.concatenate(keys), return_index=True)
        return cls(unique_keys, np.concatenate(categories)[first_indices])

    def find_categories(self, codes: np.ndarray) -> np.ndarray:
        """Return the category of each n-gram that starts at each of the (batch, length) `codes`.

        Shape: (batch, length, n - 1)
        """
        return self._look_up_keys(_compute_ngram_keys(codes))

    def get_categories(self, codes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return the category of `codes[row, : lengths[row]]` for each row."""
        keys = np.ones(len(codes), np.int64)
        for offset in range(MAX_LOOKUP_LENGTH):
            keys = np.where(offset < lengths, extend_key(keys, codes[:, offset]), keys)
        return self._look_up_keys(keys) * (lengths <= MAX_LOOKUP_LENGTH)

    def _look_up_keys(self, keys: np.ndarray) -> np.ndarray:
        indices = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return self.categories[indices] * (self.keys[indices] == keys)


def _compute_ngram_keys(codes: np.ndarray) -> np.ndarray:
    padded = np.pad(codes.astype(np.int64), [(0, 0), (0, MAX_LOOKUP_LENGTH)], constant_values=BLANK)
    keys = [np.int64(1)]
    for offset in range(MAX_LOOKUP_LENGTH):
        keys.append(extend_key(keys[-1], padded[:, offset : offset + codes.shape[1]]))
    return np.stack(keys[1:], axis=-1)


def hash_spans(codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the high 32 bits of `sum(span[i] * HASH_MULTIPLIER ** (i + 1))` for each span."""
    bits = max(len(codes).bit_length(), 16)
    get_powers = _compute_powers_cached if bits <= _MAX_CACHED_POWER_BITS else _compute_powers
    powers, inverse_powers = get_powers(bits)
    prefix_sums = np.zeros(len(codes) + 1, np.uint64)
    np.cumsum(codes * powers[: len(codes)], out=prefix_sums[1:])
    hashes = (prefix_sums.take(ends) - prefix_sums.take(starts)) * inverse_powers.take(starts)
    return (hashes >> np.uint64(32)).astype(np.uint32)


def hash_word(word: str) -> int:
    """Scalar `hash_spans`, for the normalised codes of `word`."""
    key = 0
    for character in reversed(word):
        key = (key + normalize_character(character)) * _SCALAR_MULTIPLIER & (1 << 64) - 1
    return key >> 32


def _compute_powers(bits: int) -> tuple[np.ndarray, np.ndarray]:
    powers = np.full(1 << bits, HASH_MULTIPLIER).cumprod()
    return powers, np.full(1 << bits, _INVERSE_MULTIPLIER).cumprod() * HASH_MULTIPLIER


_compute_powers_cached = cache(_compute_powers)


def concatenate_words(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the normalised codes of `words` as one array, and each word's start and end."""
    lengths = np.fromiter(map(len, words), np.intp, len(words))
    ends = lengths.cumsum()
    return normalize_codes(to_codes("".join(words)))[0], ends - lengths, ends


class HashTable:
    """A read-only map from uint32 keys to numbers, indexed by arrays. A missing key gives 0.

    If `keys` has duplicates, the first is used.
    """

    def __init__(self, keys: np.ndarray, values: np.ndarray) -> None:
        order = keys.argsort(kind="stable")
        # A maximal sentinel key terminates every search.
        self._keys = np.append(keys[order], np.uint32(0xFFFFFFFF))
        self._values = np.append(values[order], values.dtype.type(0))
        self._bucket_shift = np.uint32(30 - len(keys).bit_length())

    def __getitem__(self, keys: np.ndarray) -> np.ndarray:
        is_small = len(keys) < _MIN_PROBED_KEYS
        indices = self._keys.searchsorted(keys) if is_small else self._probe_keys(keys)
        return self._values.take(indices) * (self._keys.take(indices) == keys)

    @cached_property
    def _bucket_starts(self) -> np.ndarray:
        sizes = np.bincount(self._keys >> self._bucket_shift)
        return (sizes.cumsum() - sizes).astype(np.int32)

    def _probe_keys(self, keys: np.ndarray) -> np.ndarray:
        """`searchsorted` by linear probing, which is several times faster for uniform keys."""
        indices = self._bucket_starts.take(keys >> self._bucket_shift).astype(np.intp)
        pending = (self._keys.take(indices) < keys).nonzero()[0]
        while len(pending):
            indices[pending] += 1
            pending = pending[self._keys.take(indices.take(pending)) < keys.take(pending)]
        return indices


@dataclass
class HashedDictionary:
    """Sorted word hashes, and each word's index in `class_names`.

    A class name is a tag and the number of digits in the frequency, such as `"n 3"`. Class 0 is
    for unlisted strings.
    """

    keys: np.ndarray
    classes: np.ndarray
    class_names: Sequence[str]

    @classmethod
    def from_entries(cls, entries: Iterable[Entry]) -> HashedDictionary:
        by_frequency = sorted(entries, key=lambda entry: -(entry.frequency or 1))
        labels = [f"{tag or ''} {len(str(int(count or 1)))}" for _, count, tag in by_frequency]
        class_names, classes = np.unique(["", *labels], return_inverse=True)
        keys = hash_spans(*concatenate_words([entry.word for entry in by_frequency]))
        unique_keys, first_indices = np.unique(keys, return_index=True)
        return cls(unique_keys, classes[1:][first_indices].astype(np.uint16), class_names.tolist())

    @cached_property
    def table(self) -> HashTable:
        """The map from a span's hash to its class."""
        return HashTable(self.keys, self.classes)

    def get_frequency_digits(self, keys: np.ndarray) -> np.ndarray:
        """Return the digit count of each key's frequency, or 0. Optimised for missing keys."""
        if len(keys) < _MIN_PROBED_KEYS:
            return self._digits_by_class.take(self.table[keys])
        prefixes = keys >> _FILTER_SHIFT
        bits = self._prefix_filter.take(prefixes >> 3) >> (prefixes.astype(np.uint8) & 7) & 1
        candidates = bits.view(bool).nonzero()[0]
        digits = np.zeros(len(keys), np.intp)
        digits[candidates] = self._digits_by_class.take(self.table[keys.take(candidates)])
        return digits

    def get_word_frequency_digits(self, key: int) -> int:
        """Scalar `get_frequency_digits`."""
        keys = self._key_view
        index = bisect_left(keys, key)
        if index == len(keys) or keys[index] != key:
            return 0
        return self._digits_by_class.item(self.classes.item(index))

    @cached_property
    def _key_view(self) -> memoryview:
        return self.keys.data

    @cached_property
    def _digits_by_class(self) -> np.ndarray:
        return np.array([int(name.rpartition(" ")[2] or 0) for name in self.class_names])

    @cached_property
    def _prefix_filter(self) -> np.ndarray:
        """A bitset of the keys' high bits, small enough to fit the CPU cache."""
        is_present = np.zeros(1 << 32 - int(_FILTER_SHIFT), bool)
        is_present[self.keys >> _FILTER_SHIFT] = True
        return np.packbits(is_present, bitorder="little")

    def save(self, path: StrPath) -> None:
        # Delta encoding and byte shuffling improve compression.
        deltas = np.diff(self.keys, prepend=np.uint32(0)).astype("<u4")
        arrays = {"steps": deltas[:, None].view(np.uint8).T.copy(), "classes": self.classes}
        ModelFile(HASHED_KIND, HASHED_VERSION, {"class_names": self.class_names}, arrays).save(path)

    @classmethod
    def load(cls, path: StrPath) -> HashedDictionary:
        stored = ModelFile.load(path, HASHED_KIND, HASHED_VERSION)
        keys = stored.arrays["steps"].T.copy().view("<u4").cumsum(dtype=np.uint32)
        return cls(keys, stored.arrays["classes"], stored.metadata["class_names"])


@cache
def load_hashed_dictionary() -> HashedDictionary:
    """Load the bundled dictionary, once for each process."""
    return HashedDictionary.load(BUNDLED_DICTIONARY)

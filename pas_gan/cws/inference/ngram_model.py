"""The hashed n-gram model: a pointwise linear classifier of word boundaries.

    boundary(i) = [ sum over n and p of weight[n-gram at p][i - p] > 0 ]

An n-gram hashes to an eight-byte entry: int8 weights for seven positions, and a fingerprint that
detects collisions. Each character therefore costs one lookup for each n-gram order.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pas_gan.cws.text.batch import CharacterBatch
from pas_gan.cws.text.characters import HASH_MULTIPLIER, restore_variants
from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath
from pas_gan.io.model_file import ModelFile
from pas_gan.numerics import sigmoid

KIND = "Chinese compact segmenter"
VERSION = 2

MAX_ORDER = 3
# An n-gram at p has WEIGHT_COUNT weights, for the positions from p - LEFT_CONTEXT onwards.
WEIGHT_COUNT = 7
LEFT_CONTEXT = 2
# The sum of one weight of each order fits in an int8.
MAX_WEIGHT = 127 // MAX_ORDER
WEIGHT_PER_LOGIT = 8

_BLOCK_LENGTH = 1 << 14  # the arrays for this many positions fit the CPU cache
_MAX_STRIDED_LENGTH = 200
# 0-d arrays: NumPy converts a scalar operand on every call, which is measurable for short texts.
_MULTIPLIER = np.array(HASH_MULTIPLIER)
_FINGERPRINT_BITS = np.array(8, np.int64)


def hash_ngrams(input_codes: np.ndarray) -> np.ndarray:
    """Hash the n-grams at each position where a trigram fits. Shape: (order, position)"""
    codes = input_codes.astype(np.uint64)
    length = len(codes) - MAX_ORDER + 1
    hashes = np.empty((MAX_ORDER, length), np.uint64)
    np.multiply(codes[:length] + _MULTIPLIER, _MULTIPLIER, out=hashes[0])
    for order in range(1, MAX_ORDER):
        np.multiply(hashes[order - 1] ^ codes[order : order + length], _MULTIPLIER, hashes[order])
    return hashes


def sum_weights(weights: np.ndarray, dtype: type) -> np.ndarray:
    """Sum `weights`, of shape (..., position, weight), into a score for each position.

    Only positions with complete context are scored, starting at `FIRST_POSITION`.
    """
    length = weights.shape[-2] - WEIGHT_COUNT + 1
    scores: np.ndarray = weights[..., :length, WEIGHT_COUNT - 1].astype(dtype)
    for weight_index in range(WEIGHT_COUNT - 1):
        start = WEIGHT_COUNT - 1 - weight_index
        scores += weights[..., start : start + length, weight_index]
    return scores


def _sum_orders_and_weights(weights: np.ndarray) -> np.ndarray:
    """Apply `sum_weights` and sum over orders, for int8 of shape (order, position, byte)."""
    if weights.shape[1] > _MAX_STRIDED_LENGTH:
        return sum_weights(np.add.reduce(weights, dtype=np.int8), np.int16)
    # One reduction over strided diagonals has less call overhead but lower throughput.
    shape = MAX_ORDER, WEIGHT_COUNT, weights.shape[1] - WEIGHT_COUNT + 1
    strides = weights.strides[0], WEIGHT_COUNT, WEIGHT_COUNT + 1
    diagonals = np.ndarray(shape, np.int8, weights, WEIGHT_COUNT - 1, strides)
    return np.add.reduce(diagonals, (0, 1), np.int16)


FIRST_POSITION = WEIGHT_COUNT - 1 - LEFT_CONTEXT
# The number of additional characters that scoring a range of positions requires.
CONTEXT_LENGTH = WEIGHT_COUNT + MAX_ORDER - 2


@dataclass
class HashedNgramModel:
    """The default segmentation model, which `adapt` and `export` train by distillation.

    entries: the hash table, whose length is a power of two.
    forced_words: words that `Segmenter` adds to its user dictionary with `force=True`.
    simplifies: whether Traditional and other variants are looked up in their Simplified form.
    user_entries: (word, frequency, tag) tuples that `Segmenter` adds to its user dictionary.
    """

    entries: np.ndarray
    forced_words: Sequence[str] = ()
    simplifies: bool = True
    user_entries: Sequence[tuple[str, float | None, str | None]] = ()

    @property
    def known_words(self) -> frozenset[str]:
        """Empty: this model can be a `Teacher`, but stores no vocabulary."""
        return frozenset()

    @property
    def hash_shift(self) -> int:
        """The shift that leaves a hash's slot bits and fingerprint bits."""
        return 57 - len(self.entries).bit_length()

    @classmethod
    def create_empty(cls, bits: int = 21) -> HashedNgramModel:
        return cls(np.zeros(1 << bits, "<u8"))

    def predict_boundaries(self, batch: CharacterBatch) -> np.ndarray:
        return batch.apply_constraints(self._compute_scores(batch) > 0)

    def predict_logits(self, batch: CharacterBatch) -> np.ndarray:
        """Return each position's boundary logit, without constraints."""
        return self._compute_scores(batch) * np.float32(1 / WEIGHT_PER_LOGIT)

    def predict_probabilities(self, batch: CharacterBatch) -> np.ndarray:
        return batch.apply_constraints(sigmoid(self.predict_logits(batch)))

    def get_input_codes(self, batch: CharacterBatch) -> np.ndarray:
        """Return the codes from which this model hashes n-grams."""
        if self.simplifies:
            return batch.normalized_codes
        return restore_variants(batch.normalized_codes, batch.codes)

    def _compute_scores(self, batch: CharacterBatch) -> np.ndarray:
        codes = self.get_input_codes(batch)
        scores = np.zeros(len(codes), np.int16)
        for start in range(0, len(codes) - CONTEXT_LENGTH, _BLOCK_LENGTH):
            weights = self.get_weights(
                hash_ngrams(codes[start : start + _BLOCK_LENGTH + CONTEXT_LENGTH])
            )
            sums = _sum_orders_and_weights(weights)
            scores[start + FIRST_POSITION : start + FIRST_POSITION + len(sums)] = sums
        return scores

    def compute_slots(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the slot and the fingerprint of each of `hashes`."""
        high_bits = (hashes >> np.uint64(self.hash_shift)).view(np.int64)
        fingerprints = high_bits.astype(np.int8)
        high_bits >>= _FINGERPRINT_BITS
        return high_bits, fingerprints

    def get_weights(self, hashes: np.ndarray) -> np.ndarray:
        """Return each entry's bytes along a new last axis, or zeros for a missing n-gram."""
        slots, fingerprints = self.compute_slots(hashes)
        entries = self.entries.take(slots, mode="clip")  # faster than bounds checking
        entry_bytes = entries[..., None].view(np.int8)
        # Comparing a contiguous copy is faster than comparing the strided view.
        entries *= entry_bytes[..., WEIGHT_COUNT].copy() == fingerprints
        return entry_bytes

    def save(self, path: StrPath) -> None:
        is_used = self.entries != 0
        arrays = {"used": np.packbits(is_used), "entries": self.entries[is_used]}
        metadata = {
            "words": list(self.forced_words),
            "simplifies": self.simplifies,
            "user_entries": list(self.user_entries),
        }
        ModelFile(KIND, VERSION, metadata, arrays).save(path)

    @classmethod
    def load(cls, path: StrPath) -> HashedNgramModel:
        stored = ModelFile.load(path, KIND, VERSION)
        bitmap, values = stored.arrays["used"], stored.arrays["entries"]
        if bitmap.dtype != np.uint8:
            raise InputError(f"array 'used' has dtype {bitmap.dtype}, expected uint8", path)
        is_used = np.unpackbits(bitmap).view(bool)
        slots = is_used.nonzero()[0]
        if values.shape != slots.shape:
            message = f"array 'entries' has shape {values.shape}, expected {slots.shape}"
            raise InputError(message, path)
        entries = np.zeros(len(is_used), "<u8")
        try:
            entries[slots] = values
            user_entries = list(map(tuple, stored.metadata.get("user_entries", ())))
        except (TypeError, ValueError) as error:
            message = f"array 'entries' or metadata 'user_entries' is invalid: {error}"
            raise InputError(message, path) from None
        simplifies = stored.version > 1 and stored.metadata["simplifies"]
        return cls(entries, stored.metadata["words"], simplifies, user_entries)

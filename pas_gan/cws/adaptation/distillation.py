"""Distil a teacher into the hashed n-gram model: logistic regression on soft labels, by AdaGrad.

During training, the n-grams of dictionary words also share weights by frequency band and tag.
These weights do not depend on the input text, so they are merged into each n-gram's own weights
afterwards, and cost nothing at inference.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, groupby
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit

from pas_gan.cws.dictionary.general import CATEGORY_FEATURES, compute_categories, encode_words
from pas_gan.cws.inference.models import SegmentationModel
from pas_gan.cws.inference.ngram_model import (
    FIRST_POSITION,
    MAX_ORDER,
    MAX_WEIGHT,
    WEIGHT_COUNT,
    WEIGHT_PER_LOGIT,
    HashedNgramModel,
    hash_ngrams,
    sum_weights,
)
from pas_gan.cws.mining.pseudo_labels import ScoredBatch
from pas_gan.cws.text.batch import CharacterBatch, build_labelled_batch
from pas_gan.cws.text.characters import BLANK
from pas_gan.cws.text.rules import UNCONSTRAINED
from pas_gan.io.terminal import show_progress
from pas_gan.io.word_lists import Entry

_WINDOW_LENGTH = 56  # consecutive boundaries that are shuffled as a unit
_MAX_LOGIT = MAX_WEIGHT / WEIGHT_PER_LOGIT
_PRUNING_THRESHOLD = 4  # an n-gram needs a higher importance to get a hash slot
# A dictionary word is more likely to recur than another n-gram with the same count.
_DICTIONARY_PSEUDO_COUNT = 20
# A dictionary word may occur only twice, and must still outweigh the frequent words inside it.
_DICTIONARY_RATE_FACTOR = 3
_SHARED_RATE_FACTOR = 0.3

# An n-gram's role in a dictionary word. Roles below `ORDERS` are whole words of that length + 1;
# a longer word is represented by its trigrams.
_START_OF_4, _END_OF_4, _START_OF_LONGER, _END_OF_LONGER, _INSIDE = range(MAX_ORDER, MAX_ORDER + 5)
_ROLE_COUNT = _INSIDE + 1


class DistillationExample(NamedTuple):
    """A batch of lines, the target probability of each boundary, and a loss weight."""

    batch: CharacterBatch
    targets: np.ndarray
    weight: float = 1.0


def make_examples(batches: Iterable[ScoredBatch], weight: float = 1.0) -> list[DistillationExample]:
    return [DistillationExample(batch, probabilities, weight) for batch, probabilities in batches]


def make_gold_examples(
    sentences: Iterable[list[str]], weight: float = 1.0
) -> list[DistillationExample]:
    return [
        DistillationExample(*build_labelled_batch(chunk), weight)
        for chunk in batched(sentences, 1000)
    ]


def compute_agreement(model: SegmentationModel, examples: Iterable[DistillationExample]) -> float:
    """The word F1 of `model`, with the targets of `examples` as the reference."""
    matched_count = word_count = 0
    for batch, targets, _ in examples:
        expected, predicted = targets > 0.5, model.predict_boundaries(batch)
        is_text = batch.normalized_codes != BLANK
        word_count += int((expected & is_text).sum() + (predicted & is_text).sum())
        # A word matches if two consecutive boundaries of the union are both shared.
        boundaries = np.flatnonzero(expected | predicted)
        is_shared = (expected & predicted)[boundaries]
        matched_count += int((is_shared[:-1] & is_shared[1:] & is_text[boundaries[:-1]]).sum())
    return 2 * matched_count / max(word_count, 1)


@dataclass
class Distiller:
    """The training loop and its hyperparameters.

    batch_size: the number of windows in a step.
    initial_accumulator: the initial value of AdaGrad's sums of squared gradients.
    dropout_count: an n-gram with count c is kept with probability c / (c + dropout_count). New
        text lacks the rare n-grams, so the frequent ones must not depend on them.
    max_entries: the maximum number of n-grams to store, which bounds the file size.
    """

    epochs: int = 6
    learning_rate: float = 0.3
    batch_size: int = 128
    initial_accumulator: float = 0.1
    dropout_count: float = 1.5
    max_entries: int | None = None
    seed: int = 0

    def distil(
        self,
        examples: Sequence[DistillationExample],
        initial_model: HashedNgramModel,
        dictionary: Sequence[Entry] = (),
    ) -> HashedNgramModel:
        """A new model, which keeps the initial weights of the n-grams that `examples` lack."""
        rng = np.random.default_rng(self.seed)
        student = _StudentModel(examples, initial_model, dictionary, self)
        window_starts: np.ndarray = np.arange(0, student.ngram_ids.shape[1], _WINDOW_LENGTH)
        steps_per_epoch = ceil(len(window_starts) / self.batch_size)
        with show_progress(self.epochs * steps_per_epoch, "step", "distilling") as advance:
            for epoch in range(self.epochs):
                if epoch == ceil(self.epochs / 2):
                    student.prune_ngrams()
                learning_rate = self.learning_rate * min(1, 2 * (1 - epoch / self.epochs))
                for starts in np.array_split(rng.permutation(window_starts), steps_per_epoch):
                    student.train_batch(starts, learning_rate, rng)
                    advance(1)
        return student.export_model()


class _AdaGradParameters:
    """Weights of shape (rows, WEIGHT_COUNT), with their sums of squared gradients."""

    def __init__(self, weights: np.ndarray, initial_accumulator: float) -> None:
        self.weights = weights
        self.accumulators = np.full_like(weights, initial_accumulator)

    def apply_gradient(
        self, rows: np.ndarray, gradient: np.ndarray, learning_rate: float | np.ndarray
    ) -> None:
        sums = self.accumulators[rows] = self.accumulators.take(rows, axis=0) + gradient**2
        updated = self.weights.take(rows, axis=0) - learning_rate * gradient / np.sqrt(sums)
        self.weights[rows] = updated.clip(-_MAX_LOGIT, _MAX_LOGIT)


class _StudentModel:
    """The model during training: float weights for each distinct n-gram, without collisions."""

    def __init__(
        self,
        examples: Sequence[DistillationExample],
        initial_model: HashedNgramModel,
        dictionary: Sequence[Entry],
        settings: Distiller,
    ) -> None:
        self.initial_model, self.max_entries = initial_model, settings.max_entries
        dictionary_hashes, features = _build_dictionary_features(dictionary)
        hashes = hash_ngrams(
            np.concatenate([initial_model.get_input_codes(example.batch) for example in examples])
        )
        shape, hashes = hashes.shape, np.append(hashes, dictionary_hashes)
        self.hashes, ids, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        del hashes
        text_ids, dictionary_ids = np.split(
            ids.astype(np.int32), [len(ids) - len(dictionary_hashes)]
        )
        # Shape: (orders, positions)
        self.ngram_ids: np.ndarray = text_ids.reshape(shape)
        cells = features.tocoo()
        self.features = csr_matrix(
            (cells.data, (dictionary_ids[cells.row], cells.col)), (len(counts), features.shape[1])
        )
        counts[dictionary_ids] += _DICTIONARY_PSEUDO_COUNT
        self.counts = counts
        self.keep_probabilities = (counts / (counts + settings.dropout_count)).astype(np.float32)
        self.rate_factors = np.ones(len(counts), np.float32)
        self.rate_factors[dictionary_ids] = _DICTIONARY_RATE_FACTOR
        self.is_active = np.ones(len(counts), bool)

        self.targets = np.concatenate([example.targets for example in examples]).astype(np.float32)
        # Rule-constrained boundaries are masked out of the loss.
        self.loss_weights = np.concatenate(
            [
                (batch.constraints == UNCONSTRAINED) * np.float32(weight)
                for batch, _, weight in examples
            ]
        )
        weights = initial_model.get_weights(self.hashes)[:, :WEIGHT_COUNT] / np.float32(
            WEIGHT_PER_LOGIT
        )
        self.ngram_parameters = _AdaGradParameters(weights, settings.initial_accumulator)
        self.shared_parameters = _AdaGradParameters(
            np.zeros((features.shape[1], WEIGHT_COUNT), np.float32), 1.0
        )

    def train_batch(
        self, window_starts: np.ndarray, learning_rate: float, rng: np.random.Generator
    ) -> None:
        positions = window_starts[:, None] + np.arange(_WINDOW_LENGTH + WEIGHT_COUNT - 1)
        boundaries = positions[:, :_WINDOW_LENGTH] + FIRST_POSITION
        # Shape: (orders, windows, positions)
        ids = self.ngram_ids.take(positions, axis=1, mode="clip")
        is_active = self.is_active.take(ids)
        is_kept = is_active & (
            rng.random(ids.shape, np.float32) < self.keep_probabilities.take(ids)
        )
        unique_ids, columns = np.unique(ids[is_kept], return_inverse=True)
        ngram_incidence = _build_incidence_matrix(is_kept, columns, len(unique_ids))
        # Shape: (windows * positions, WEIGHT_COUNT)
        weights = ngram_incidence @ self.ngram_parameters.weights.take(unique_ids, axis=0)
        if self.features.nnz:
            active_ids = ids[is_active]
            feature_incidence = _build_incidence_matrix(
                is_active, np.arange(len(active_ids)), len(active_ids)
            )
            features = self.features[active_ids]
            weights += feature_incidence @ (features @ self.shared_parameters.weights)

        errors = expit(sum_weights(weights.reshape(*positions.shape, WEIGHT_COUNT), np.float32))
        errors -= self.targets.take(boundaries, mode="clip")
        errors *= self.loss_weights.take(boundaries, mode="clip")
        gradient = _backpropagate_to_weights(errors).reshape(-1, WEIGHT_COUNT)
        self.ngram_parameters.apply_gradient(
            unique_ids,
            ngram_incidence.T @ gradient,
            learning_rate * self.rate_factors[unique_ids, None],
        )
        if self.features.nnz:
            self.shared_parameters.apply_gradient(
                np.arange(features.shape[1]),
                features.T @ (feature_incidence.T @ gradient),
                learning_rate * _SHARED_RATE_FACTOR,
            )

    def prune_ngrams(self) -> None:
        """Deactivate the n-grams that get no hash slot, so that the others learn to compensate."""
        _, selected_ids = self._assign_slots(self._quantize_entries())
        self.is_active[:] = False
        self.is_active[selected_ids] = True

    def export_model(self) -> HashedNgramModel:
        entry_bytes = self._quantize_entries()
        slots, selected_ids = self._assign_slots(entry_bytes)
        entries = self.initial_model.entries.copy()
        entries[slots] = entry_bytes.view("<u8")[selected_ids, 0]
        return replace(self.initial_model, entries=entries)

    def _quantize_entries(self) -> np.ndarray:
        """Each n-gram's int8 weights and its fingerprint. Shape: (n-grams, WEIGHT_COUNT + 1)"""
        weights = self.ngram_parameters.weights + self.features @ self.shared_parameters.weights
        weights = weights.clip(-_MAX_LOGIT, _MAX_LOGIT)
        _, fingerprints = self.initial_model.compute_slots(self.hashes)
        return np.column_stack([np.rint(weights * WEIGHT_PER_LOGIT).astype(np.int8), fingerprints])

    def _assign_slots(self, entry_bytes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Hash slots and the ids of their n-grams. Collisions are resolved by importance."""
        slots, _ = self.initial_model.compute_slots(self.hashes)
        stored_bytes = self.initial_model.entries[slots, None].view(np.int8)
        importance = _compute_squared_norms(entry_bytes) * self.counts
        is_stored = stored_bytes[:, WEIGHT_COUNT] == entry_bytes[:, WEIGHT_COUNT]
        # A stored n-gram that the examples lack is treated as having count 1.
        is_more_important = importance > np.maximum(
            _compute_squared_norms(stored_bytes), _PRUNING_THRESHOLD
        )
        candidate_ids = np.flatnonzero(self.is_active & (is_stored | is_more_important))
        candidate_ids = candidate_ids[np.argsort(-importance[candidate_ids], kind="stable")]
        _, first_indices = np.unique(slots[candidate_ids], return_index=True)
        selected_ids = candidate_ids[np.sort(first_indices)[: self.max_entries]]
        return slots[selected_ids], selected_ids


def _build_incidence_matrix(mask: np.ndarray, columns: np.ndarray, column_count: int) -> csr_matrix:
    """From a mask of shape (orders, windows, positions) to (windows * positions, column_count)."""
    row_count = mask[0].size
    ones = np.ones(len(columns), np.float32)
    rows = np.flatnonzero(mask) % row_count
    return csr_matrix((ones, (rows, columns)), shape=(row_count, column_count))


def _backpropagate_to_weights(errors: np.ndarray) -> np.ndarray:
    """The transpose of `sum_weights`: a boundary's error, at each weight that contributes to it."""
    padded = np.pad(errors, [(0, 0), (WEIGHT_COUNT - 1, WEIGHT_COUNT - 1)])
    return np.lib.stride_tricks.sliding_window_view(padded, WEIGHT_COUNT, axis=1)


def _compute_squared_norms(entry_bytes: np.ndarray) -> np.ndarray:
    return np.square(entry_bytes[:, :WEIGHT_COUNT], dtype=np.int32).sum(axis=1)


def _build_dictionary_features(entries: Sequence[Entry]) -> tuple[np.ndarray, csr_matrix]:
    """The sorted hashes of the dictionary's n-grams, and a row of binary features for each."""
    features_per_role = CATEGORY_FEATURES.shape[1]
    feature_count = _ROLE_COUNT * features_per_role
    if not entries:
        return np.zeros(0, np.uint64), csr_matrix((0, feature_count), dtype=np.float32)
    hashes, roles, categories = map(np.concatenate, zip(*_extract_dictionary_ngrams(entries)))
    unique_hashes, rows = np.unique(hashes, return_inverse=True)
    # If an n-gram has one role in several words, the most frequent word sets its category.
    max_categories = np.zeros((len(unique_hashes), _ROLE_COUNT), np.uint8)
    np.maximum.at(max_categories, (rows, roles), categories)
    rows, roles = max_categories.nonzero()
    indices, features = (CATEGORY_FEATURES > 0)[max_categories[rows, roles]].nonzero()
    cells = rows[indices], roles[indices] * features_per_role + features
    ones = np.ones(len(indices), np.float32)
    return unique_hashes, csr_matrix((ones, cells), shape=(len(unique_hashes), feature_count))


def _extract_dictionary_ngrams(
    entries: Sequence[Entry],
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Arrays of n-gram hashes, of their roles in a word, and of that word's category."""
    for length, group in groupby(sorted(entries, key=_get_word_length), _get_word_length):
        group_entries = list(group)
        codes = encode_words((entry.word for entry in group_entries), length)
        order = min(length, MAX_ORDER)
        hashes = hash_ngrams(np.pad(codes.ravel(), (0, MAX_ORDER - 1)))[order - 1].reshape(
            codes.shape
        )
        categories = compute_categories(group_entries)
        for offset, role in enumerate(_get_roles(length)):
            yield hashes[:, offset], np.full(len(group_entries), role), categories


def _get_roles(word_length: int) -> list[int]:
    if word_length <= MAX_ORDER:
        return [word_length - 1]
    if word_length == MAX_ORDER + 1:
        return [_START_OF_4, _END_OF_4]
    return [_START_OF_LONGER, *[_INSIDE] * (word_length - MAX_ORDER - 1), _END_OF_LONGER]


def _get_word_length(entry: Entry) -> int:
    return len(entry.word)

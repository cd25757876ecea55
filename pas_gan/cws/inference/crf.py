"""A linear-chain CRF over BMES tags: its lattice algorithms, and constrained decoding of a batch.

    score(y) = sum over t of emission[t, y[t]] + transition[y[t - 1], y[t]]

The lattice contains only valid BMES sequences. Each tag then has two possible predecessors, so a
step of any recurrence is one elementwise operation on the whole batch.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pas_gan.cws.text.batch import CharacterBatch, split_into_windows
from pas_gan.cws.text.characters import BLANK, restore_variants
from pas_gan.cws.text.rules import JOIN, SPLIT

TAGS = "BMES"
B, M, E, S = range(4)

# Shape: (2, tag)
_PREDECESSORS = np.array([[E, B, B, E], [S, M, M, S]])
_SUCCESSORS = np.array([[M, M, B, B], [E, E, S, S]])
# Each tag's row in `_PREDECESSORS`.
_PREDECESSOR_ROWS = np.array([0, 1, 0, 1])
_ALL_TAGS = np.arange(4)

# What a constraint adds to the emissions of the following character. Shape: (constraint, tag)
_CONSTRAINT_PENALTIES = np.zeros((3, 4))
_CONSTRAINT_PENALTIES[SPLIT, [M, E]] = _CONSTRAINT_PENALTIES[JOIN, [B, S]] = -np.inf


def boundaries_to_tags(boundaries: np.ndarray) -> np.ndarray:
    """Return the BMES tags of a sequence, given whether a word starts at each character."""
    starts = np.append(True, boundaries[1:])
    ends = np.append(boundaries[1:], True)
    return np.where(starts, np.where(ends, S, B), np.where(ends, E, M))


def tags_to_boundaries(tags: np.ndarray) -> np.ndarray:
    return (tags == B) | (tags == S)


class Lattice:
    """`emissions` is (batch, length, tag) and may contain -inf; `transitions` is (from, to)."""

    def __init__(self, emissions: np.ndarray, transitions: np.ndarray, lengths: np.ndarray) -> None:
        batch_size, length, _ = emissions.shape
        # An S with score 0 after each sequence terminates its last word, and fills the padding.
        # Shape: (length + 1, 1, batch)
        mask = np.arange(length + 1)[:, None, None] < lengths
        scores = np.zeros((length + 1, 4, batch_size))
        scores[:-1] = emissions.transpose(1, 2, 0)
        scores = np.where(mask, scores, np.where(_ALL_TAGS == S, 0, -np.inf)[:, None])
        self._transition_mask = mask[:, None].copy()
        self._transition_mask[0] = False
        # Shape: (length + 1, predecessor, tag, batch)
        self._edge_scores = (
            scores[:, None]
            + self._transition_mask * transitions[_PREDECESSORS, _ALL_TAGS][..., None]
        )

    def decode_tags(self) -> np.ndarray:
        """Return the Viterbi path. Shape: (batch, length). Padding is S."""
        best_scores = self._run_forward(np.maximum)
        incoming_scores = best_scores[:-1, _PREDECESSORS] + self._edge_scores
        # Shape: (length + 1, tag, batch)
        backpointers = np.where(
            incoming_scores[:, 0] >= incoming_scores[:, 1],
            _PREDECESSORS[0, :, None],
            _PREDECESSORS[1, :, None],
        )
        step_count, _, batch_size = backpointers.shape
        batch_indices = np.arange(batch_size)
        tags = np.full((step_count, batch_size), S)
        for step in range(step_count - 1, 0, -1):
            tags[step - 1] = backpointers[step][tags[step], batch_indices]
        return tags[:-1].T

    def compute_log_partition(self) -> np.ndarray:
        """Shape: (batch,)"""
        return self._log_forward[-1, S]

    def compute_tag_marginals(self) -> np.ndarray:
        """Shape: (batch, length, tag). Padding is S."""
        log_marginals = (
            self._log_forward[1:-1] + self._log_backward[:-1] - self.compute_log_partition()
        )
        return np.exp(log_marginals).transpose(2, 0, 1)

    def compute_transition_counts(self) -> np.ndarray:
        """Return the expected count of each transition. Shape: (batch, from, to)"""
        path_scores = (
            self._log_forward[:-1, _PREDECESSORS] + self._edge_scores + self._log_backward[:, None]
        )
        expected = (np.exp(path_scores - self.compute_log_partition()) * self._transition_mask).sum(
            axis=0
        )
        counts = np.zeros((4, 4, expected.shape[-1]))
        counts[_PREDECESSORS, _ALL_TAGS] = expected
        return counts.transpose(2, 0, 1)

    def _run_forward(self, combine: np.ufunc) -> np.ndarray:
        """Row t + 1 combines the paths that end at position t. Row 0 is an S before the start."""
        step_count, _, _, batch_size = self._edge_scores.shape
        totals = np.full((step_count + 1, 4, batch_size), -np.inf)
        totals[0, S] = 0
        for step, edge_scores in enumerate(self._edge_scores):
            incoming_scores = totals[step].take(_PREDECESSORS, axis=0) + edge_scores
            combine(incoming_scores[0], incoming_scores[1], out=totals[step + 1])
        return totals

    @cached_property
    def _log_forward(self) -> np.ndarray:
        return self._run_forward(np.logaddexp)

    @cached_property
    def _log_backward(self) -> np.ndarray:
        """Row t sums the paths that continue from position t."""
        outgoing_edges = self._edge_scores[:, _PREDECESSOR_ROWS, _SUCCESSORS]
        totals = np.zeros_like(self._edge_scores[:, 0])
        for step in range(len(totals) - 1, 0, -1):
            outgoing_scores = totals[step].take(_SUCCESSORS, axis=0) + outgoing_edges[step]
            np.logaddexp(outgoing_scores[0], outgoing_scores[1], out=totals[step - 1])
        return totals


@dataclass
class CrfTagger:
    """Segments with any BMES network, window by window, under the batch's constraints.

    compute_emissions: maps `BLANK`-padded codes, (batch, length), to (batch, length, tag) scores.
    known_words: the half-width vocabulary of the network's labelled training data.
    simplifies: whether the network takes Traditional and other variants in their Simplified form.
    """

    compute_emissions: Callable[[np.ndarray], np.ndarray]
    transitions: np.ndarray
    known_words: Collection[str]
    simplifies: bool = True
    max_batch_characters: int = 4096

    def predict_boundaries(self, batch: CharacterBatch) -> np.ndarray:
        return self._decode_windows(
            batch, bool, lambda lattice: tags_to_boundaries(lattice.decode_tags())
        )

    def predict_probabilities(self, batch: CharacterBatch) -> np.ndarray:
        return self._decode_windows(
            batch,
            np.float32,
            lambda lattice: lattice.compute_tag_marginals()[..., [B, S]].sum(axis=-1),
        )

    def _decode_windows(
        self, batch: CharacterBatch, dtype: type, decode: Callable[[Lattice], np.ndarray]
    ) -> np.ndarray:
        results: np.ndarray = np.ones(len(batch.text), dtype)
        input_codes = batch.normalized_codes
        if not self.simplifies:
            input_codes = restore_variants(input_codes, batch.codes)
        for windows in _bucket_windows(batch, self.max_batch_characters):
            # Shape: (window, 1)
            start, end, output_start, output_end = windows.T[..., None]
            # Shape: (window, length)
            positions = start + np.arange((end - start).max())
            codes = np.where(positions < end, input_codes.take(positions, mode="clip"), BLANK)
            penalties = _CONSTRAINT_PENALTIES[batch.constraints.take(positions, mode="clip")]
            penalties[:, 0] = 0  # a window may start inside a word
            emissions = self.compute_emissions(codes.astype(np.int64)) + penalties
            is_output = (output_start <= positions) & (positions < output_end)
            lattice = Lattice(emissions, self.transitions, (end - start)[:, 0])
            results[positions[is_output]] = decode(lattice)[is_output]
        return batch.apply_constraints(results)


def _bucket_windows(batch: CharacterBatch, max_characters: int) -> Iterator[np.ndarray]:
    """Yield windows of similar length, longest first. Shape: (window, field of `Window`)"""
    windows = sorted(split_into_windows(batch), key=lambda window: window.start - window.end)
    remaining = np.array(windows)
    while len(remaining):
        window_count = max_characters // (remaining[0, 1] - remaining[0, 0])
        yield remaining[:window_count]
        remaining = remaining[window_count:]

"""Make a hashed n-gram model reproduce the sentences that a user has corrected."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pas_gan.cws.adaptation.inputs import LabelledSentence
from pas_gan.cws.inference.ngram_model import (
    LEFT_CONTEXT,
    MAX_WEIGHT,
    WEIGHT_COUNT,
    HashedNgramModel,
    hash_ngrams,
)
from pas_gan.cws.inference.segmenter import Segmenter
from pas_gan.cws.text.batch import build_labelled_batch
from pas_gan.cws.text.characters import BLANK
from pas_gan.cws.text.rules import UNCONSTRAINED
from pas_gan.io.terminal import get_logger

logger = get_logger(__name__)

_MAX_ITERATIONS = 60
_MARGIN = 0.5
# The perceptron step for each weight of an entry: larger if the trigram is nearer the boundary.
_STEP_SIZES = np.array([1, 1, 2, 3, 3, 2, 1], np.int32)
_MAX_QUOTED_LENGTH = 200


def fit_corrections(
    model: HashedNgramModel, sentences: Sequence[Sequence[str]]
) -> HashedNgramModel:
    """A copy of `model` that reproduces `sentences`, except where they conflict.

    A margin perceptron updates only trigram weights, which few other sentences share.
    """
    batch, is_boundary = build_labelled_batch(sentences)
    codes = model.get_input_codes(batch)
    trigrams = hash_ngrams(codes)[-1]
    # A trigram that is mostly line padding occurs in many other lines.
    is_specific = np.convolve(codes != BLANK, np.ones(3), "valid") > 1
    signs = np.where(is_boundary, 1, -1)
    model = replace(model, entries=model.entries.copy())
    for _ in range(_MAX_ITERATIONS):
        is_violation = (signs * model.predict_logits(batch) < _MARGIN) & (
            batch.constraints == UNCONSTRAINED
        )
        if not (violations := np.flatnonzero(is_violation)).size:
            break
        # Shape: (violations, WEIGHT_COUNT)
        positions = violations[:, None] + LEFT_CONTEXT - np.arange(WEIGHT_COUNT)
        steps = signs[violations, None] * _STEP_SIZES * is_specific[positions]
        updated_trigrams, rows = np.unique(trigrams[positions].ravel(), return_inverse=True)
        weights = model.get_weights(updated_trigrams)[:, :WEIGHT_COUNT].astype(np.int32)
        np.add.at(weights, (rows.reshape(-1, WEIGHT_COUNT), np.arange(WEIGHT_COUNT)), steps)
        slots, fingerprints = model.compute_slots(updated_trigrams)
        entry_bytes = np.column_stack(
            [weights.clip(-MAX_WEIGHT, MAX_WEIGHT).astype(np.int8), fingerprints]
        )
        model.entries[slots] = entry_bytes.view("<u8")[:, 0]
    return model


def report_conflicts(segmenter: Segmenter, corrections: Sequence[LabelledSentence]) -> None:
    """Log a warning for each file with sentences that `segmenter` does not reproduce."""
    predictions = segmenter.cut_many(["".join(sentence.words) for sentence in corrections])
    conflicts_by_file: dict[str, list[tuple[int, list[str]]]] = {}
    for (words, file_name, line_number), predicted in zip(corrections, predictions):
        if predicted != words:
            conflicts_by_file.setdefault(file_name, []).append((line_number, predicted))
    for file_name, conflicts in conflicts_by_file.items():
        line_number, predicted = conflicts[0]
        logger.warning(
            f"{len(conflicts)} of {len(corrections)} labelled sentences conflict with a rule, a "
            f"user word or another sentence; {file_name}:{line_number} is segmented as: "
            + " ".join(predicted)[:_MAX_QUOTED_LENGTH]
        )

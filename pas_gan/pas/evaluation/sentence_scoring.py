"""Precision, recall and F1 of the sentence task: case analysis and zero anaphora resolution.

Phrases are compared by character span, so predictions may come from another parse of the text.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from pas_gan.metrics import MatchCounts
from pas_gan.pas.document.schema import CASE_NAMES, CASES, NULL, ArgumentKind, classify_argument
from pas_gan.pas.document.sentence import Sentence, Span
from pas_gan.pas.knp.alignment import CandidateKey, get_candidate_keys
from pas_gan.pas.knp.slots import expand_answers, is_excluded, read_slots

# STRICT counts a wrong prediction under its own kind, in any slot. FILLED_SLOT scores only the
# slots that have a gold answer, under the kind of that answer.
STRICT, FILLED_SLOT = range(2)
CORRECT, PREDICTED, GOLD = range(3)
# Shape: (protocol, kind, case, count)
COUNTS_SHAPE = (2, 3, len(CASES), 3)

_ROW_BY_KIND = {
    ArgumentKind.OVERT: 0,
    ArgumentKind.DEP: 0,
    ArgumentKind.ZERO: 1,
    ArgumentKind.EXOPHORA: 2,
}
# The rows that each metric sums.
GROUPS = {"case": [0], "zero": [1, 2], "in_sentence": [1], "exophora": [2]}


class GoldSlot(NamedTuple):
    accepted: frozenset[CandidateKey]
    kind: ArgumentKind | None


class PredictedArgument(NamedTuple):
    candidate: CandidateKey
    kind: ArgumentKind | None


# Keyed by the predicate's span. A predicate that is excluded from scoring has no gold slots.
type GoldFrames = dict[Span, list[GoldSlot]]
type PredictedFrames = dict[Span, list[PredictedArgument]]

_EMPTY_GOLD_FRAME = [GoldSlot(frozenset([NULL]), None)] * len(CASES)
_EMPTY_PREDICTED_FRAME = [PredictedArgument(NULL, None)] * len(CASES)


def read_gold_frames(sentence: Sentence, start: int = 0) -> GoldFrames:
    """Read the `rel` tags of a sentence that begins at character offset `start`."""
    spans, keys = sentence.get_alignment_spans(start), get_candidate_keys(sentence, start)
    return {
        spans[predicate]: [
            GoldSlot(frozenset(keys[a] for a in expand_answers(sentence, slot.answers)), slot.kind)
            for slot in ([] if is_excluded(slots) else slots)
        ]
        for predicate, slots in read_slots(sentence).items()
    }


def build_predicted_frames(
    sentence: Sentence, choices: Mapping[int, Sequence[int]], start: int = 0
) -> PredictedFrames:
    """`choices` maps each predicate to one candidate index for each of `CASES`."""
    spans, keys = sentence.get_alignment_spans(start), get_candidate_keys(sentence, start)
    return {
        spans[predicate]: [
            PredictedArgument(
                keys[choice],
                None if choice == NULL else classify_argument(sentence, predicate, case, choice),
            )
            for case, choice in zip(CASES, candidates)
        ]
        for predicate, candidates in choices.items()
    }


def count_matches(gold: GoldFrames, predicted: PredictedFrames) -> np.ndarray:
    """Return counts of shape `COUNTS_SHAPE`, which can be summed over sentences."""
    counts = np.zeros(COUNTS_SHAPE, dtype=np.int64)
    for predicate in gold.keys() | predicted.keys():
        slots = gold.get(predicate, _EMPTY_GOLD_FRAME)
        arguments = predicted.get(predicate, _EMPTY_PREDICTED_FRAME)
        for case, (slot, argument) in enumerate(zip(slots, arguments)):
            if slot.kind is ArgumentKind.OVERT:
                continue
            is_correct = slot.kind is not None and argument.candidate in slot.accepted
            if slot.kind is not None:
                row = _ROW_BY_KIND[slot.kind]
                counts[STRICT, row, case] += (is_correct, is_correct, 1)
                counts[FILLED_SLOT, row, case] += (is_correct, argument.kind is not None, 1)
            if argument.kind is not None and not is_correct:
                counts[STRICT, _ROW_BY_KIND[argument.kind], case, PREDICTED] += 1
    return counts


def sum_counts(counts: Iterable[np.ndarray]) -> np.ndarray:
    return sum(counts, np.zeros(COUNTS_SHAPE, dtype=np.int64))


def compute_scores(counts: np.ndarray) -> dict[str, float]:
    """Return metrics with keys such as `zero_f1` and `filled_exophora_nom_precision`."""
    protocols = {"": STRICT, "filled_": FILLED_SLOT}
    cases = {"": slice(None)} | {f"_{name}": slice(i, i + 1) for i, name in enumerate(CASE_NAMES)}
    metrics: dict[str, float] = {}
    for prefix, group, suffix in product(protocols, GROUPS, cases):
        subset = counts[protocols[prefix], GROUPS[group], cases[suffix]]
        metrics |= MatchCounts(*subset.sum((0, 1)).tolist()).get_scores(f"{prefix}{group}{suffix}_")
    return metrics

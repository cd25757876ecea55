"""Metrics that compare a validator with the generator's own confidence as an error detector."""

import numpy as np
import torch
from allennlp.training.metrics import Metric
from overrides import overrides
from sklearn.metrics import roc_auc_score

from pas_gan.pas.components.layers import to_array
from pas_gan.pas.components.slots import Slots
from pas_gan.pas.document.schema import CASE_NAMES, SENTENCE_SCHEMA, Schema
from pas_gan.training.distributed import all_gather

# One record per labelled slot.
_RECORD_COLUMNS = ("case_index", "is_correct", "score", "confidence", "gold_preference")


@Metric.register("validator_agreement")
class ValidatorAgreement(Metric):
    """How well a validator's scores agree with the correctness of the generator's predictions.

    Each metric is given over all labelled slots and for ガ, ヲ and ニ, as in `validator_nom_auc`:

    - `validator_auc`, `generator_auc`: the ROC AUC of the validator's score, and of the generator's
      probability, for separating correct from incorrect predictions.
    - `validator_prefers_right`: the fraction of incorrect predictions that the validator rates
      below a gold candidate. A tie counts as half.
    - `validator_accuracy`, `validator_score`, `generator_accuracy`: the curves of Kurita et al.
      (2018), Figure 3.

    # Parameters

    schema : `Schema`, optional (default = `SENTENCE_SCHEMA`)
        The generator's cases and exophors. `adversarial_pas` supplies it.
    """

    def __init__(self, schema: Schema = SENTENCE_SCHEMA) -> None:
        name_by_case = dict(zip(SENTENCE_SCHEMA.cases, CASE_NAMES))
        self._case_index_by_name = {
            name_by_case[case]: index
            for index, case in enumerate(schema.cases)
            if case in name_by_case
        }
        self.reset()

    def __call__(self, slots: Slots, scores: torch.Tensor, ratings: torch.Tensor) -> None:
        """`scores` is the validator's output for `slots`, and `ratings` is the result of its `rate`
        for `slots.stack_predicted_and_gold()`."""
        confidence, predicted = slots.log_probabilities.max(-1)
        case_indices = torch.arange(predicted.size(1), device=predicted.device).expand_as(predicted)
        gold_preference = ((ratings[..., 1] - ratings[..., 0]).sign() + 1) / 2
        columns = [case_indices, slots.is_correct(predicted), scores, confidence, gold_preference]
        records = torch.stack([column.float() for column in columns], -1)
        self._records.append(to_array(records[slots.is_labelled()]))

    def get_metric(self, reset: bool = False) -> dict[str, float]:
        if not reset:
            return {}
        records = np.concatenate(all_gather(np.concatenate(self._records)))
        self.reset()
        metrics = _compute_metrics(records)
        for name, case_index in self._case_index_by_name.items():
            metrics |= _compute_metrics(records[records[:, 0] == case_index], f"_{name}")
        return metrics

    @overrides
    def reset(self) -> None:
        self._records = [np.zeros((0, len(_RECORD_COLUMNS)), np.float32)]


def _compute_metrics(records: np.ndarray, infix: str = "") -> dict[str, float]:
    if not len(records):
        return {}
    _, is_correct, scores, confidence, gold_preference = records.T
    metrics = {
        f"validator{infix}_accuracy": np.mean((scores > 0.5) == is_correct),
        f"validator{infix}_score": scores.mean(),
        f"generator{infix}_accuracy": is_correct.mean(),
    }
    # AUC is undefined unless both classes occur.
    if is_correct.any() and not is_correct.all():
        metrics[f"validator{infix}_auc"] = roc_auc_score(is_correct, scores)
        metrics[f"generator{infix}_auc"] = roc_auc_score(is_correct, confidence)
        metrics[f"validator{infix}_prefers_right"] = gold_preference[is_correct == 0].mean()
    return {name: float(value) for name, value in metrics.items()}

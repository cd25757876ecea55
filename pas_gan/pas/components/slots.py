"""`Slots`, the interface between a generator and a validator, and the losses over slots.

A slot is one case of one predicate. Each loss is a sum over cases and a mean over predicates.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from pas_gan.pas.document.sentence import Morpheme

# A dependency link is encoded only if both phrases are fewer arcs from their common ancestor.
_MAX_LINK_DEPTH = 4
LINK_TYPE_COUNT = 1 + _MAX_LINK_DEPTH**2

# Keeps log(1 - p) finite where p rounds to 1.
_MAX_PROBABILITY = 1 - 1e-6


class Slots(NamedTuple):
    """A generator's output for a batch, in the same form for the sentence and the document task.

    A row of the batch is a sentence or a document. Word indices refer to the padded, flattened
    rows. The candidates are NULL, the exophors and then the phrases.

    morphemes: the text field's tensors, of shape (rows, padded length)
    rows: the morphemes that those tensors encode
    predicate_words: (predicates,) the index of each predicate's content word
    candidate_words: (predicates, max phrases) the same for candidate phrases; arbitrary in padding
    log_probabilities: (predicates, cases, candidates) with -inf at masked candidates
    answers: (predicates, cases, candidates) true at gold candidates; all false if unlabelled
    links: (predicates, max phrases) from `compute_dependency_links`, if the input is parsed
    """

    morphemes: Mapping[str, Mapping[str, torch.Tensor]]
    rows: Sequence[Sequence[Morpheme]]
    predicate_words: torch.Tensor
    candidate_words: torch.Tensor
    log_probabilities: torch.Tensor
    answers: torch.Tensor | None = None
    links: torch.Tensor | None = None

    def is_correct(self, choices: torch.Tensor) -> torch.Tensor:
        """`choices` and the result have the shape (predicates, cases)."""
        assert self.answers is not None
        return self.answers.gather(-1, choices.unsqueeze(-1)).squeeze(-1)

    def is_labelled(self) -> torch.Tensor:
        assert self.answers is not None
        return self.answers.any(-1)

    def stack_predicted_and_gold(self) -> torch.Tensor:
        """Return the most probable candidate and the most probable gold candidate of each slot,
        in shape (predicates, cases, 2)."""
        assert self.answers is not None
        gold_scores = self.log_probabilities.masked_fill(~self.answers, -torch.inf)
        return torch.stack([self.log_probabilities.argmax(-1), gold_scores.argmax(-1)], -1)

    def select_predicates(self, mask: torch.Tensor) -> Slots:
        values: list[Any] = [value[mask] if torch.is_tensor(value) else value for value in self]
        return Slots(*values)


def compute_dependency_links(
    heads: torch.Tensor, predicates: torch.Tensor, candidates: torch.Tensor
) -> torch.Tensor:
    """Encode each predicate-candidate path as 1 + 4 × arcs up + arcs down, or 0 if it is too long.

    heads: (phrases,) with -1 for a root
    predicates: (predicates,) phrase indices
    candidates: (predicates, max phrases) phrase indices
    """
    # Index -1 reads the appended element, so the ancestors of a root remain -1.
    heads = torch.nn.functional.pad(heads, (0, 1), value=-1)
    predicate_ancestors, candidate_ancestors = [predicates.unsqueeze(1)], [candidates]
    while len(predicate_ancestors) < _MAX_LINK_DEPTH:
        predicate_ancestors.append(heads[predicate_ancestors[-1]])
        candidate_ancestors.append(heads[candidate_ancestors[-1]])
    matches = [
        (ancestor == other) & (ancestor >= 0)
        for ancestor in predicate_ancestors
        for other in candidate_ancestors
    ]
    # The first match is the lowest common ancestor.
    return torch.stack([torch.zeros_like(matches[0]), *matches], -1).byte().argmax(-1)


def compute_marginal_loss(log_probabilities: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    """-log Σ p(a) over a slot's gold candidates a. An unlabelled slot contributes 0."""
    is_gold = answers.bool()
    # Marking every candidate of an unlabelled slot gives a sum of 1, and avoids NaN gradients.
    is_gold = is_gold | ~is_gold.any(-1, keepdim=True)
    log_likelihoods = log_probabilities.masked_fill(~is_gold, -torch.inf).logsumexp(-1)
    return -_average_over_predicates(log_likelihoods)


def compute_soft_target_loss(
    log_probabilities: torch.Tensor, targets: torch.Tensor
) -> torch.Tensor:
    """-Σ q(a) log p(a), the cross-entropy with the distribution q in `targets`."""
    terms = targets * log_probabilities.masked_fill(targets == 0, 0.0)
    return -_average_over_predicates(terms.sum(-1))


def compute_unlikelihood_loss(
    log_probabilities: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """-Σ w(a) log(1 - p(a))."""
    terms = weights * torch.log1p(-_MAX_PROBABILITY * log_probabilities.exp())
    return -_average_over_predicates(terms)


def compute_binary_cross_entropy(
    logits: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """`logits`, `labels` and `weights` have the shape (predicates, cases)."""
    signed_logits = torch.where(labels, logits, -logits)
    return -_average_over_predicates(weights * torch.nn.functional.logsigmoid(signed_logits))


def _average_over_predicates(terms: torch.Tensor) -> torch.Tensor:
    return terms.sum() / max(len(terms), 1)

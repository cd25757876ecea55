"""The document model's training loss, for hard targets and for a teacher's soft targets."""

import numpy as np
import torch
from torch.nn import functional

from pas_gan.pas.components.document.fields import WindowBatch
from pas_gan.pas.components.document.network import RelationScores
from pas_gan.pas.document.schema import NULL
from pas_gan.pas.features.document import PhraseTable
from pas_gan.pas.features.document_targets import ACCEPTED, MASKED, TAGGED
from pas_gan.pas.features.lookup import pad_rows
from pas_gan.pas.features.parser import IGNORE_INDEX

# A candidate with a lower logit was masked by the network.
MIN_VALID_LOGIT = -1e6

# Boundaries and tags are easy, and at full weight they take model capacity from the arguments.
_TOKEN_LOSS_WEIGHT = 0.5
# The weight of the loss term that accepts only the mention in the `rel` tag.
_TAGGED_LOSS_WEIGHT = 0.3


def compute_loss(
    batch: WindowBatch,
    boundary_logits: torch.Tensor,
    tag_logits: torch.Tensor,
    entity_logits: torch.Tensor | None,
    table: PhraseTable,
    scores: RelationScores,
) -> torch.Tensor:
    """Return the sum of the tagging, parsing, predicate and link losses, per phrase."""
    mask = batch.build_phrase_mask(table)

    def compute_cross_entropy(logits: torch.Tensor, labels: np.ndarray) -> torch.Tensor:
        targets = batch.to_tensor(labels.ravel())
        return functional.cross_entropy(logits.flatten(0, -2), targets, reduction="sum")

    tag_ids = np.concatenate([example.tag_ids for example in batch.examples])
    boundary_loss = compute_cross_entropy(boundary_logits, batch.concatenate_targets("boundaries"))
    token_loss = boundary_loss + compute_cross_entropy(tag_logits, tag_ids)
    if entity_logits is not None:
        entity_labels = batch.concatenate_targets("entity_labels")
        token_loss = token_loss + compute_cross_entropy(entity_logits, entity_labels)

    head_offsets = batch.concatenate_targets("head_offsets")
    heads = np.where(head_offsets > 0, np.nonzero(mask)[1] + head_offsets, IGNORE_INDEX)
    dependency_types = pad_rows(batch.concatenate_targets("dependency_types"), mask, IGNORE_INDEX)
    head_loss = compute_cross_entropy(scores.heads, pad_rows(heads, mask, IGNORE_INDEX))
    parse_loss = head_loss + compute_cross_entropy(scores.dependency_types, dependency_types)

    is_predicate = batch.to_tensor(pad_rows(batch.concatenate_targets("is_predicate"), mask, 0))
    predicate_losses = functional.binary_cross_entropy_with_logits(
        scores.is_predicate, is_predicate, reduction="none"
    )
    is_soft = any(targets.is_soft for targets in batch.targets)
    compute_link_losses = compute_distillation_loss if is_soft else compute_marginal_loss
    link_weights = build_link_weights(batch, scores.links)
    link_losses = compute_link_losses(scores.links.log_softmax(-1), link_weights)
    phrase_loss = ((predicate_losses + link_losses) * batch.to_tensor(mask)).sum()
    return (_TOKEN_LOSS_WEIGHT * token_loss + parse_loss + phrase_loss) / max(int(mask.sum()), 1)


def build_link_weights(batch: WindowBatch, link_logits: torch.Tensor) -> torch.Tensor:
    """Scatter the targets' link weights into the shape of `link_logits`, without masked links."""
    link_counts = [len(targets.links) for targets in batch.targets]
    window_indices = np.repeat(np.arange(len(link_counts)), link_counts)
    indices = batch.to_tensor(np.column_stack([window_indices, batch.concatenate_targets("links")]))
    weights = torch.zeros_like(link_logits)
    weights[indices.unbind(-1)] = batch.to_tensor(batch.concatenate_targets("link_weights"))
    return weights * (link_logits > MIN_VALID_LOGIT)


def build_gold_mask(weights: torch.Tensor, min_weight: float = ACCEPTED) -> torch.Tensor:
    """Mark the correct candidates: `NULL` in a slot without links, and none in a masked slot."""
    gold_mask = weights >= min_weight
    gold_mask[..., NULL] |= ~gold_mask.any(-1) & (weights[..., NULL] != MASKED)
    return gold_mask


def compute_marginal_loss(log_probabilities: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Return -log Σ p(a) for each phrase, interpolated over accepted and tagged candidates a."""

    def compute_term(min_weight: float) -> torch.Tensor:
        gold_mask = build_gold_mask(weights, min_weight)
        # A masked slot accepts every candidate, so its loss and gradient are zero.
        gold_mask = gold_mask | ~gold_mask.any(-1, keepdim=True)
        return -log_probabilities.masked_fill(~gold_mask, -torch.inf).logsumexp(-1).sum(-1)

    accepted_loss, tagged_loss = compute_term(ACCEPTED), compute_term(TAGGED)
    return (1 - _TAGGED_LOSS_WEIGHT) * accepted_loss + _TAGGED_LOSS_WEIGHT * tagged_loss


def compute_distillation_loss(
    log_probabilities: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """Return -Σ q(a) log p(a) for each phrase. q is `weights`, with the remainder on `NULL`."""
    null_weights = (1 - weights.sum(-1)).clamp(min=0)
    slot_terms = (weights * log_probabilities).sum(-1) + null_weights * log_probabilities[..., NULL]
    return -slot_terms.sum(-1)

"""The validators' scoring layers. Attribute names are state-dict keys of released archives."""

import torch
from torch import nn
from torch.nn.functional import embedding

from pas_gan.pas.components.slots import LINK_TYPE_COUNT, Slots
from pas_gan.pas.document.schema import Schema

# Word distances are bucketed by powers of √2, with this many buckets in each direction.
_DISTANCE_BUCKET_COUNT = 15


class FrameScorer(nn.Module):
    """A feed-forward network over a predicate's embedding and each case's expected argument."""

    def __init__(self, schema: Schema, word_size: int, hidden_size: int, dropout: float) -> None:
        super().__init__()
        self.special_arguments = nn.Parameter(0.3 * torch.randn(schema.first_phrase, word_size))
        self.layers = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear((1 + len(schema.cases)) * word_size, hidden_size),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden_size, len(schema.cases)),
        )

    def forward(
        self, predicates: torch.Tensor, phrases: torch.Tensor, probabilities: torch.Tensor
    ) -> torch.Tensor:
        """Return logits of shape (predicates, cases).

        predicates: (predicates, word_size)
        phrases: (predicates, max phrases, word_size)
        probabilities: (predicates, cases, candidates)
        """
        special_arguments = self.special_arguments.expand(len(phrases), -1, -1)
        # Shape: (predicates, cases, word_size)
        arguments = probabilities @ torch.cat([special_arguments, phrases], 1)
        return self.layers(torch.cat([predicates, arguments.flatten(1)], -1)).float()


class CandidateScorer(nn.Module):
    """score(p, a) = w_case · relu(P h_p + A h_a + W ((P' h_p) ⊙ (A' h_a)) + pair features)."""

    def __init__(self, schema: Schema, word_size: int, feature_size: int, hidden_size: int) -> None:
        super().__init__()
        case_count = len(schema.cases)
        width = case_count * hidden_size
        self.special_arguments = nn.Parameter(0.1 * torch.randn(schema.first_phrase, word_size))
        self.from_predicate = nn.Linear(word_size, width + hidden_size)
        self.from_argument = nn.Linear(word_size, width + hidden_size)
        self.from_product = nn.Linear(hidden_size, width, bias=False)
        self.from_distance = nn.Parameter(torch.zeros(2 * _DISTANCE_BUCKET_COUNT + 1, width))
        self.from_link = nn.Parameter(torch.zeros(LINK_TYPE_COUNT, width))
        self.from_features = nn.Linear(feature_size, hidden_size) if feature_size else None
        self.output = nn.Parameter(torch.randn(case_count, hidden_size) / hidden_size**0.5)

    def forward(
        self, words: torch.Tensor, slots: Slots, pair_features: torch.Tensor | None
    ) -> torch.Tensor:
        """Return logits of shape (predicates, cases, candidates).

        words: (rows * padded length, word_size)
        pair_features: (predicates, candidates, cases, feature_size)
        """
        special_count = len(self.special_arguments)
        split_sizes = [self.output.numel(), self.output.size(1)]
        # Each word is projected once, regardless of how many predicates have it as a candidate.
        unique_words, phrase_rows = slots.candidate_words.unique(return_inverse=True)
        projections = self.from_argument(torch.cat([self.special_arguments, words[unique_words]]))
        special_rows = torch.arange(special_count, device=words.device).expand(len(phrase_rows), -1)
        candidate_rows = torch.cat([special_rows, special_count + phrase_rows], 1)
        argument_term, argument_factor = embedding(candidate_rows, projections).split(
            split_sizes, -1
        )
        predicate_term, predicate_factor = self.from_predicate(
            words[slots.predicate_words, None]
        ).split(split_sizes, -1)

        position_term = embedding(_compute_distance_buckets(slots), self.from_distance)
        if slots.links is not None:
            position_term = position_term + embedding(slots.links, self.from_link)
        hidden = (
            predicate_term + argument_term + self.from_product(predicate_factor * argument_factor)
        )
        hidden = hidden + nn.functional.pad(position_term, (0, 0, special_count, 0))
        # Shape: (predicates, candidates, cases, hidden_size)
        hidden = hidden.unflatten(-1, self.output.shape)
        if self.from_features is not None:
            hidden = hidden + self.from_features(pair_features)
        return (hidden.relu() * self.output).sum(-1).transpose(1, 2).float()


def _compute_distance_buckets(slots: Slots) -> torch.Tensor:
    distances = slots.candidate_words - slots.predicate_words.unsqueeze(1)
    buckets = (2 * (1 + distances.abs()).log2()).long().clamp_max(_DISTANCE_BUCKET_COUNT)
    return _DISTANCE_BUCKET_COUNT + distances.sign() * buckets

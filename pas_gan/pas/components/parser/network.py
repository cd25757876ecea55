"""Head selection (Zhang et al., 2017): each base phrase scores every phrase to its right."""

import torch
from torch import nn

from pas_gan.pas.components.layers import MASKED_LOGIT, PaddedBiLstmEncoder
from pas_gan.pas.features.parser import DEPENDENCY_TYPES

_MAX_DISTANCE = 12


class HeadScorer(nn.Module):
    """A BiLSTM over phrases, and a pairwise scorer with a distance embedding."""

    def __init__(self, input_size: int, hidden_size: int, dropout: float) -> None:
        super().__init__()
        self.encoder = PaddedBiLstmEncoder(2 * input_size, hidden_size, 1, dropout)
        self.dropout = nn.Dropout(dropout)
        phrase_size = 2 * input_size + 2 * hidden_size
        self.roles = nn.Linear(phrase_size, 4 * hidden_size)
        self.distance = nn.Embedding(_MAX_DISTANCE + 1, hidden_size)
        self.score = nn.Linear(hidden_size, 1, bias=False)
        self.dependency_type = nn.Linear(phrase_size, len(DEPENDENCY_TYPES))
        nn.init.normal_(self.distance.weight, std=0.1)

    def forward(
        self, states: torch.Tensor, spans: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return head logits, (batch_size, phrase_count, phrase_count), and dependency-type logits.

        states: (batch_size, morpheme_count, input_size)
        spans: (batch_size, phrase_count, 2), from `batch_phrase_spans`
        """
        starts, ends = spans[:, :, 0], spans[:, :, 1]
        mask = ends > 0
        row_starts = torch.arange(states.size(0), device=states.device)[:, None] * states.size(1)
        endpoints = torch.stack([starts, (ends - 1).clamp(min=0)], -1) + row_starts[:, :, None]
        # Shape: (batch_size, phrase_count, 2 * input_size)
        phrases = nn.functional.embedding(endpoints, states.flatten(0, 1)).flatten(2)
        phrases = torch.cat([phrases, self.dropout(self.encoder(phrases, mask))], -1)

        hidden_size = self.distance.embedding_dim
        dependent, head, query, key = self.roles(phrases).split([hidden_size] * 4, -1)
        positions = torch.arange(spans.size(1), device=spans.device)
        distances = positions[None, :] - positions[:, None]
        # Shape: (batch_size, phrase_count, phrase_count, hidden_size)
        pairs = dependent[:, :, None] + head[:, None] + query[:, :, None] * key[:, None]
        pairs = pairs + self.distance(distances.clamp(0, _MAX_DISTANCE))
        head_logits = self.score(pairs.relu())[:, :, :, 0].float()
        head_mask = (distances > 0)[None] & mask[:, None, :]
        return head_logits.masked_fill(~head_mask, MASKED_LOGIT), self.dependency_type(phrases)

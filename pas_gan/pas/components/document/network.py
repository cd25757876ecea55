"""Scores every relation between the base phrases of a window, in one forward pass.

Each phrase first selects its head (Zhang et al., 2017). The head distributions form a soft tree,
which drives one round of message passing and supplies features to the link scorer. No parse is
decoded before the arguments, so parsing errors do not cascade.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import torch
from torch import nn

from pas_gan.pas.components.layers import MASKED_LOGIT, PaddedBiLstmEncoder
from pas_gan.pas.document.schema import NULL, Schema
from pas_gan.pas.features.document import UNKNOWN_HEAD_OFFSET
from pas_gan.pas.features.parser import DEPENDENCY_TYPES

# Distances are clipped to these limits.
_MAX_PHRASES_BEFORE, _MAX_PHRASES_AFTER, _MAX_SENTENCES_BEFORE = 24, 12, 3
_PHRASE_DISTANCE_COUNT = _MAX_PHRASES_BEFORE + 1 + _MAX_PHRASES_AFTER
_DISTANCE_EMBEDDING_SIZE = 10
_PAIR_FEATURE_COUNT = 6
# Nearly all slots are empty, so the `NULL` logit has a constant bias.
_NULL_PRIOR = 6.0


class RelationScores(NamedTuple):
    """Logits. The relations of `links` are the schema's cases, followed by coreference."""

    heads: torch.Tensor  # (window_count, phrase_count, phrase_count)
    dependency_types: torch.Tensor  # (window_count, phrase_count, type_count)
    is_predicate: torch.Tensor  # (window_count, phrase_count)
    links: torch.Tensor  # (window_count, phrase_count, relation_count, candidate_count)

    def normalize_links(self) -> Self:
        """Return a copy whose `links` are probabilities."""
        return self._replace(links=self.links.softmax(-1))


class PairScorer(nn.Module):
    """score(i, j) = W relu(source(i) + target(j) + query(i) ⊙ key(j) + F features(i, j))"""

    def __init__(
        self, phrase_size: int, feature_size: int, hidden_size: int, output_size: int
    ) -> None:
        super().__init__()
        self.roles = nn.Linear(phrase_size, 4 * hidden_size)
        self.from_features = nn.Linear(feature_size, hidden_size, bias=False)
        self.output = nn.Linear(hidden_size, output_size, bias=False)

    def forward(self, phrases: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        source, target, query, key = self.roles(phrases).split([self.output.in_features] * 4, -1)
        # Shape: (window_count, phrase_count, phrase_count, hidden_size)
        pairs = query[:, :, None] * key[:, None] + source[:, :, None] + target[:, None]
        return self.output((pairs + self.from_features(features)).relu()).float()


class RelationNetwork(nn.Module):
    """Maps token states to `RelationScores`. The arguments are as in `DocumentAnalyzer`."""

    def __init__(
        self, input_size: int, hidden_size: int, pair_size: int, schema: Schema, dropout: float
    ) -> None:
        super().__init__()
        phrase_size, relation_count = 2 * hidden_size, len(schema.cases) + 1
        # The special candidates, `NULL` and the exophors, precede the phrases.
        special_count = schema.first_phrase
        self._special_shape = relation_count, special_count
        is_null = torch.arange(special_count) == NULL
        self.register_buffer("null_prior", _NULL_PRIOR * is_null, persistent=False)
        self.from_words = nn.Linear(2 * input_size, phrase_size)
        self.before_heads = PaddedBiLstmEncoder(phrase_size, hidden_size, 1, dropout)
        self.after_heads = PaddedBiLstmEncoder(phrase_size, hidden_size, 1, dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(phrase_size) for _ in range(3))
        self.dropout = nn.Dropout(dropout)
        self.distance = nn.Embedding(
            (_MAX_SENTENCES_BEFORE + 1) * _PHRASE_DISTANCE_COUNT, _DISTANCE_EMBEDDING_SIZE
        )
        self.opens_sentence = nn.Parameter(torch.randn(phrase_size) * 0.3)
        self.head_scorer = PairScorer(phrase_size, _DISTANCE_EMBEDDING_SIZE, pair_size // 2, 1)
        self.messages = nn.Linear(phrase_size, hidden_size)
        self.from_neighbours = nn.Linear(hidden_size, phrase_size)
        self.link_scorer = PairScorer(
            phrase_size, _DISTANCE_EMBEDDING_SIZE + _PAIR_FEATURE_COUNT, pair_size, relation_count
        )
        # The unary logits: dependency type, predicate, and the special candidates of each relation.
        self.own_labels = nn.Sequential(
            nn.Linear(phrase_size, hidden_size),
            nn.ReLU(),
            nn.Linear(hidden_size, len(DEPENDENCY_TYPES) + 1 + relation_count * special_count),
        )

    def forward(self, states: torch.Tensor, batch: Mapping[str, torch.Tensor]) -> RelationScores:
        """`states` is (token_count, input_size), and `batch` is from `PhraseTable.build_batch`."""
        sentences = batch["sentences"]
        mask = sentences > 0
        positions = torch.arange(sentences.size(1), device=sentences.device)
        # Shape: (1, phrase_count, phrase_count), the target's position minus the source's
        offsets = (positions[None, :] - positions[:, None])[None]
        sentence_distances = sentences[:, :, None] - sentences[:, None, :]
        distances = self.distance(
            sentence_distances.clamp(0, _MAX_SENTENCES_BEFORE) * _PHRASE_DISTANCE_COUNT
            + (offsets.clamp(-_MAX_PHRASES_BEFORE, _MAX_PHRASES_AFTER) + _MAX_PHRASES_BEFORE)
        )

        endpoints = [
            nn.functional.embedding(batch[name], states) for name in ("first_words", "last_words")
        ]
        is_sentence_start = sentences != nn.functional.pad(sentences[:, :-1], (1, 0))
        # Shape: (window_count, phrase_count, phrase_size)
        phrases = self.from_words(torch.cat(endpoints, -1))
        phrases = self.norms[0](phrases + is_sentence_start[:, :, None] * self.opens_sentence)
        phrases = self.norms[1](phrases + self.dropout(self.before_heads(phrases, mask)))
        head_mask = (sentence_distances == 0) & (offsets > 0)
        heads = self.head_scorer(self.dropout(phrases), distances)[:, :, :, 0]
        heads = heads.masked_fill(~head_mask, MASKED_LOGIT)

        input_offsets = batch["head_offsets"][:, :, None]
        is_input_head = (offsets == input_offsets) & (input_offsets != 0)
        uses_prediction = head_mask & (input_offsets == UNKNOWN_HEAD_OFFSET)
        # Shape: (window_count, phrase_count, phrase_count)
        tree = heads.softmax(-1) * uses_prediction + is_input_head
        phrases = phrases + self._pass_messages(phrases, tree)
        phrases = self.norms[2](phrases + self.dropout(self.after_heads(phrases, mask)))
        phrases = self.dropout(phrases)

        features = torch.cat([distances, _compute_pair_features(tree, batch["keys"])], -1)
        # Shape: (window_count, phrase_count, relation_count, phrase_count)
        links = self.link_scorer(phrases, features).transpose(2, 3)
        link_mask = (sentence_distances >= 0) & (offsets != 0) & mask[:, None, :]
        links = links + ((~link_mask) * MASKED_LOGIT)[:, :, None]
        coreference = links[:, :, -1] + (offsets > 0) * MASKED_LOGIT
        links = torch.cat([links[:, :, :-1], coreference[:, :, None]], 2)

        unary = self.own_labels(phrases).float()
        type_count = len(DEPENDENCY_TYPES)
        special = unary[:, :, type_count + 1 :]
        special = special.reshape(unary.size(0), unary.size(1), *self._special_shape)
        links = torch.cat([special + self.null_prior, links], -1)
        return RelationScores(heads, unary[:, :, :type_count], unary[:, :, type_count], links)

    def _pass_messages(self, phrases: torch.Tensor, tree: torch.Tensor) -> torch.Tensor:
        """Aggregate the messages from each phrase's head and from its dependents."""
        message_size = self.messages.out_features // 2
        messages = self.messages(phrases).relu()
        from_head = tree @ messages[:, :, :message_size]
        from_dependents = tree.transpose(1, 2) @ messages[:, :, message_size:]
        return self.from_neighbours(torch.cat([from_head, from_dependents], -1))


def _compute_pair_features(tree: torch.Tensor, lemma_hashes: torch.Tensor) -> torch.Tensor:
    """Return P(head), P(dependent), P(grandparent), P(grandchild), P(sibling) and lemma match."""
    grandparents = (tree @ tree).float()
    siblings = (tree @ tree.transpose(1, 2)).float()
    has_equal_hash = lemma_hashes[:, :, None] == lemma_hashes[:, None, :]
    is_lemma_match = has_equal_hash & (lemma_hashes != 0)[:, :, None]
    directed = [tree, tree.transpose(1, 2), grandparents, grandparents.transpose(1, 2)]
    # Scaled to the magnitude of the distance embeddings, for faster convergence.
    return 3 * torch.stack([*directed, siblings, is_lemma_match.float()], -1)

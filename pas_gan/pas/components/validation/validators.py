"""The validator interface, and the validator of Kurita et al. (2018), section 3.4."""

from itertools import product
from typing import Any

import torch
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.modules import TextFieldEmbedder
from torch.nn.functional import embedding, gumbel_softmax, one_hot

from pas_gan.pas.components.slots import Slots, compute_binary_cross_entropy
from pas_gan.pas.components.validation.network import FrameScorer
from pas_gan.pas.document.schema import NULL, SENTENCE_SCHEMA, Schema

# A temperature above 1 yields negative examples even where the generator is confident.
_SAMPLING_TEMPERATURE = 3.0


class BaseValidator(Model):
    """Scores a generator's predictions. A subclass implements `rate`, `loss` and `raw_loss`.

    `adversarial_pas` passes the generator's `schema` to a constructor that accepts it.
    """

    def forward(self, slots: Slots) -> torch.Tensor:
        """Return the probability that each prediction is correct, in shape (predicates, cases)."""
        predicted = slots.log_probabilities.argmax(-1, keepdim=True)
        return self.rate(slots, predicted).squeeze(-1)

    def rate(self, slots: Slots, choices: torch.Tensor) -> torch.Tensor:
        """Return the probability that each candidate index in `choices` is correct.

        `choices` and the result have the shape (predicates, cases, choices).
        """
        raise NotImplementedError

    def loss(self, slots: Slots) -> torch.Tensor:
        """Return the validator's training loss on labelled text."""
        raise NotImplementedError

    def raw_loss(self, slots: Slots) -> torch.Tensor:
        """Return the generator's training loss on unlabelled text."""
        raise NotImplementedError

    def split_loss_inputs(self, slots: Slots) -> list[dict[str, Any]]:
        """Return the keyword arguments of `loss` for each row of the batch."""
        rows = slots.predicate_words // max(map(len, slots.rows))
        return [{"slots": slots.select_predicates(rows == row)} for row in range(len(slots.rows))]


@Model.register("validator")
class Validator(BaseValidator):
    """The validator of Kurita et al. (2018), section 3.4: a binary classifier for each slot that
    reads only the word embeddings of the predicate and of its arguments.

    An argument's embedding is the expectation of its candidates' embeddings under the generator's
    distribution, which lets the gradient reach the generator. With `balance_labels`,
    `sample_proposals` and `skip_null` off, the losses are the paper's equations 5 and 6.

    # Parameters

    vocab : `Vocabulary`
    embedder : `TextFieldEmbedder`
        Embeds the morphemes. It shares no parameters with the generator's.
    hidden_size : `int`, optional (default = `1000`)
        The hidden size of the feed-forward network.
    dropout : `float`, optional (default = `0.5`)
        Applied to the network's input and hidden layer.
    balance_labels : `bool`, optional (default = `False`)
        Give correct and incorrect predictions equal total weight in the validator's loss.
    sample_proposals : `bool`, optional (default = `False`)
        Train the validator on candidates sampled at temperature 3 instead of on the distribution.
    skip_null : `bool`, optional (default = `False`)
        Mask slots predicted as NULL out of the raw loss, and detach the probability of NULL, so
        that the generator cannot lower that loss by predicting NULL more often.
    schema : `Schema`, optional (default = `SENTENCE_SCHEMA`)
        The generator's cases and exophors. `adversarial_pas` supplies it.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TextFieldEmbedder,
        hidden_size: int = 1000,
        dropout: float = 0.5,
        balance_labels: bool = False,
        sample_proposals: bool = False,
        skip_null: bool = False,
        schema: Schema = SENTENCE_SCHEMA,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.embedder = embedder
        # `judge` is a state-dict key of released archives.
        self.judge = FrameScorer(schema, embedder.get_output_dim(), hidden_size, dropout)
        self._balance_labels = balance_labels
        self._sample_proposals = sample_proposals
        self._skip_null = skip_null

    def forward(self, slots: Slots) -> torch.Tensor:
        return self.judge(*self._embed_words(slots), slots.log_probabilities.exp()).sigmoid()

    def rate(self, slots: Slots, choices: torch.Tensor) -> torch.Tensor:
        """Score each choice as a one-hot distribution, with the other cases unchanged."""
        embeddings, probabilities = self._embed_words(slots), slots.log_probabilities.exp()
        logits = torch.empty(choices.shape, device=choices.device)
        for case, column in product(range(choices.size(1)), range(choices.size(2))):
            frame = probabilities.clone()
            frame[:, case] = one_hot(choices[:, case, column], frame.size(-1))
            logits[:, case, column] = self.judge(*embeddings, frame)[:, case]
        return logits.sigmoid()

    def loss(self, slots: Slots, weights: torch.Tensor | None = None) -> torch.Tensor:
        if weights is None:
            slots, weights = self._prepare_proposals(slots)
        logits = self.judge(*self._embed_words(slots), slots.log_probabilities.exp())
        is_correct = slots.is_correct(slots.log_probabilities.argmax(-1))
        return compute_binary_cross_entropy(logits, is_correct, weights)

    def raw_loss(self, slots: Slots) -> torch.Tensor:
        probabilities = slots.log_probabilities.exp()
        weights = torch.ones_like(probabilities[:, :, NULL])
        if self._skip_null:
            # The values are unchanged, but the gradient only redistributes the non-NULL mass.
            null_mass = probabilities[:, :, : NULL + 1].detach()
            non_null = (1 - null_mass) * slots.log_probabilities[:, :, NULL + 1 :].softmax(-1)
            probabilities = torch.cat([null_mass, non_null], -1)
            weights = (probabilities.argmax(-1) != NULL).float()
        logits = self.judge(*self._embed_words(slots), probabilities)
        labels = torch.ones_like(logits, dtype=torch.bool)
        return compute_binary_cross_entropy(logits, labels, weights)

    def split_loss_inputs(self, slots: Slots) -> list[dict[str, Any]]:
        # Labels are balanced before the split, since one sentence has too few slots.
        slots, weights = self._prepare_proposals(slots)
        row_inputs = super().split_loss_inputs(slots)
        predicate_counts = [len(inputs["slots"].predicate_words) for inputs in row_inputs]
        return [
            inputs | {"weights": row_weights}
            for inputs, row_weights in zip(row_inputs, weights.split(predicate_counts))
        ]

    def _embed_words(self, slots: Slots) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the embeddings of the predicates and of their candidate phrases."""
        words = self.embedder(slots.morphemes).flatten(0, 1)
        return embedding(slots.predicate_words, words), embedding(slots.candidate_words, words)

    def _prepare_proposals(self, slots: Slots) -> tuple[Slots, torch.Tensor]:
        """Return the distributions to train on, and the loss weight of each slot."""
        if self._sample_proposals:
            sampled = gumbel_softmax(slots.log_probabilities / _SAMPLING_TEMPERATURE, hard=True)
            slots = slots._replace(log_probabilities=sampled.log())
        weights = slots.is_labelled().float()
        if self._balance_labels:
            is_correct = slots.is_correct(slots.log_probabilities.argmax(-1))
            # Add-one smoothing keeps the weights finite.
            accuracy = ((weights * is_correct).sum(0) + 1) / (weights.sum(0) + 2)
            weights = weights / (2 * torch.where(is_correct, accuracy, 1 - accuracy))
        return slots, weights

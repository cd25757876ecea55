"""DAAT: the adversarial cross-domain segmenter, and its domain discriminator."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2SeqEncoder, TokenEmbedder
from torch import Tensor, nn
from torch.nn import functional

from pas_gan.cws.components.segmenter.model import CrfSegmenter
from pas_gan.cws.components.segmenter.readers import get_codes
from pas_gan.cws.inference.crf import TAGS
from pas_gan.cws.text.characters import BLANK
from pas_gan.training.distributed import all_gather

DOMAINS = ("source", "target")


class TextCnn(nn.Module):
    """A binary sentence classifier: convolutions with max-over-time pooling (Kim, 2014)."""

    def __init__(self, input_dim: int, num_filters: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.filters = nn.ModuleList(nn.Conv1d(input_dim, num_filters, width) for width in widths)
        self.output = nn.Linear(num_filters * len(widths), 1)

    def forward(self, features: Tensor, mask: Tensor, frozen: bool = False) -> Tensor:
        """One logit per sentence. If `frozen`, gradients reach `features` but not this network."""

        def get_weights(layer: nn.Module) -> list[Tensor]:
            return [value.detach() if frozen else value for value in layer.parameters()]

        # Shape: (batch_size, channels, length)
        inputs = (features * mask.unsqueeze(-1)).transpose(1, 2)
        pooled = []
        for layer in self.filters:
            weight, bias = get_weights(layer)
            # Right padding allows sentences that are shorter than the filter.
            padded = functional.pad(inputs, (0, weight.size(-1) - 1))
            activations = functional.conv1d(padded, weight, bias).relu() * mask.unsqueeze(1)
            pooled.append(activations.max(dim=-1).values)
        return functional.linear(torch.cat(pooled, dim=-1), *get_weights(self.output)).squeeze(-1)


@Model.register("daat_segmenter")
class DAATSegmenter(CrfSegmenter):
    """Distant annotation and adversarial training for cross-domain CWS (Ding et al., 2020).

    Each domain has a private encoder, and both use a shared encoder, whose features a discriminator
    classifies by domain. Until `start_adaptation`, the model equals `crf_segmenter`.

    | Loss            | Updates                                                                |
    | `source`        | the embedder, the source and shared encoders, the projections, the CRF |
    | `target`        | the embedder, the target and shared encoders, the projections, the CRF |
    | `discriminator` | the discriminator                                                      |
    | `confusion`     | the shared encoder                                                     |

    # Parameters

    vocab : `Vocabulary`
        As for `crf_segmenter`, whose `lexicon_size` is also accepted.
    embedder : `TokenEmbedder`
        Embeds the code points of both domains.
    encoder : `Seq2SeqEncoder`
        The source encoder. The target and shared encoders are copies of it.
    num_filters : `int`, optional (default = `200`)
        The number of discriminator filters of each width.
    filter_widths : `Sequence[int]`, optional (default = `(3, 4, 5)`)
        The widths of the discriminator's filters.
    predict_with : `str`, optional (default = `"target"`)
        The domain whose private encoder is used at inference: `source` or `target`.
    """

    adapting: Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TokenEmbedder,
        encoder: Seq2SeqEncoder,
        num_filters: int = 200,
        filter_widths: Sequence[int] = (3, 4, 5),
        predict_with: str = "target",
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, embedder, encoder, **kwargs)
        if predict_with not in DOMAINS:
            raise ConfigurationError(f"predict_with {predict_with!r} is not one of {DOMAINS}")
        self.predict_with = predict_with
        self.target_encoder = deepcopy(encoder)
        self.shared_encoder = deepcopy(encoder)
        # Together with `projection`, a linear layer over the private and shared features.
        self.shared_projection = nn.Linear(encoder.get_output_dim(), len(TAGS), bias=False)
        self.discriminator = TextCnn(encoder.get_output_dim(), num_filters, filter_widths)
        self.register_buffer("adapting", torch.tensor(0))
        self._prediction_count = self._correct_count = 0

    def start_adaptation(self) -> None:
        """Initialise all encoders from the source encoder, leaving the emissions unchanged."""
        for encoder in (self.target_encoder, self.shared_encoder):
            encoder.load_state_dict(self.encoder.state_dict())
        self.projection.weight.data /= 2
        self.shared_projection.weight.data.copy_(self.projection.weight)
        self.adapting.fill_(1)

    def forward(
        self,
        tokens: TextFieldTensors | None = None,
        tags: Tensor | None = None,
        text: list[str] | None = None,
        gold: list[list[str]] | None = None,
        source: dict[str, Any] | None = None,
        target: dict[str, Any] | None = None,
        losses: Sequence[str] = (),
    ) -> dict[str, Any]:
        if source is None or target is None:
            return super().forward(tokens, tags, text, gold)
        outputs = {}
        domain_logits = []
        for domain, batch in zip(DOMAINS, (source, target)):
            codes = get_codes(batch["tokens"])
            mask = codes != BLANK
            embedded = self.embedder(codes)
            if domain in losses or "discriminator" in losses:
                shared = self.shared_encoder(embedded, mask)
            if domain in losses:
                private = self._get_private_encoder(domain)(embedded, mask)
                emissions = self._project_features(private, shared)
                outputs[f"{domain}_loss"] = self.crf(emissions, batch["tags"], mask).mean()
            logits = {}
            if "discriminator" in losses:
                logits["discriminator"] = self.discriminator(shared.detach(), mask)
            if "confusion" in losses:
                # Encoded again from detached embeddings, so that the embedder gets no gradient.
                features = self.shared_encoder(embedded.detach(), mask)
                logits["confusion"] = self.discriminator(features, mask, frozen=True)
            domain_logits.append(logits)
        return outputs | self._compute_adversarial_losses(*domain_logits)

    def compute_emissions(self, codes: Tensor) -> Tensor:
        if not self.adapting:
            return super().compute_emissions(codes)
        return self._project_features(*self._encode_characters(codes, self.predict_with))

    def compute_sentence_features(self, codes: Tensor, domain: str) -> list[Tensor]:
        """The mean-pooled private and shared features. Shape of each: (batch_size, channels)"""
        mask = (codes != BLANK).unsqueeze(-1)
        return [
            (features * mask).sum(dim=1) / mask.sum(dim=1)
            for features in self._encode_characters(codes, domain)
        ]

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        metrics = super().get_metrics(reset)
        if reset:
            counts = all_gather((self._correct_count, self._prediction_count))
            correct_count, prediction_count = map(sum, zip(*counts))
            self._prediction_count = self._correct_count = 0
            if prediction_count:
                metrics["discriminator_accuracy"] = correct_count / prediction_count
        return metrics

    def _get_private_encoder(self, domain: str) -> Seq2SeqEncoder:
        return self.encoder if domain == "source" else self.target_encoder

    def _encode_characters(self, codes: Tensor, domain: str) -> tuple[Tensor, Tensor]:
        embedded, mask = self.embedder(codes), codes != BLANK
        private = self._get_private_encoder(domain)(embedded, mask)
        return private, self.shared_encoder(embedded, mask)

    def _project_features(self, private: Tensor, shared: Tensor) -> Tensor:
        return self.projection(private) + self.shared_projection(shared)

    def _compute_adversarial_losses(
        self, source_logits: dict[str, Tensor], target_logits: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        """A positive logit predicts the source domain. The confusion loss flips the labels."""
        losses = {}
        for name in source_logits:
            logits = torch.cat([source_logits[name], target_logits[name]]).float()
            is_source = torch.arange(len(logits), device=logits.device) < len(source_logits[name])
            labels = (is_source if name == "discriminator" else ~is_source).float()
            losses[f"{name}_loss"] = functional.binary_cross_entropy_with_logits(logits, labels)
            self._prediction_count += len(logits)
            self._correct_count += int(((logits > 0) == is_source).sum())
        return losses

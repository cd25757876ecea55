"""The AllenNLP model of the parser."""

from typing import Any

import numpy as np
import torch
from allennlp.common import Lazy
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.models.archival import Archive
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from allennlp.nn.util import get_text_field_mask
from overrides import overrides

from pas_gan.io.model_file import ModelFile
from pas_gan.metrics import divide_or_zero
from pas_gan.pas.components.layers import to_array
from pas_gan.pas.components.morphemes import POS_TAG_NAMESPACE, build_retagger
from pas_gan.pas.components.parser.export import export_parser
from pas_gan.pas.components.parser.network import HeadScorer
from pas_gan.pas.components.parser.reader import ParsingExample
from pas_gan.pas.evaluation import parse_scoring
from pas_gan.pas.features.parser import BOUNDARY_LABEL_COUNT, IGNORE_INDEX
from pas_gan.pas.inference.parser import decode_parses
from pas_gan.training.distributed import all_gather


@Model.register("base_phrase_parser")
class BasePhraseParser(Model):
    """Joint chunking, POS tagging and dependency parsing as head selection (Zhang et al., 2017).

    Each morpheme gets a phrase boundary label and a POS tag, and each phrase then selects its head.
    The metric `attachment` is the head accuracy on gold phrases, without roots. The other metrics
    score the predicted parse by character span.

    # Parameters

    vocab : `Vocabulary`
        Includes the POS tags and corrections that `knp_parses` counts.
    embedder : `TextFieldEmbedder`
        Embeds the morphemes.
    encoder : `Lazy[Seq2SeqEncoder]`
        Encodes the embedded morphemes. The model supplies its `input_size`.
    hidden_size : `int`, optional (default = `96`)
        The dimension of the pair scorer, and of each direction of the LSTM over phrases.
    dropout : `float`, optional (default = `0.25`)
        The dropout rate of the embeddings and the encoder states.
    """

    default_predictor = "ja_parser"

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TextFieldEmbedder,
        encoder: Lazy[Seq2SeqEncoder],
        hidden_size: int = 96,
        dropout: float = 0.25,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.embedder = embedder
        self.encoder = encoder.construct(input_size=embedder.get_output_dim())
        state_size = self.encoder.get_output_dim()
        self.dropout = torch.nn.Dropout(dropout)
        self.boundary = torch.nn.Linear(state_size, BOUNDARY_LABEL_COUNT)
        self.tag = torch.nn.Linear(state_size, vocab.get_vocab_size(POS_TAG_NAMESPACE))
        self.attacher = HeadScorer(state_size, hidden_size, dropout)
        self.retagger = build_retagger(vocab)
        self._reset_counts()

    def encode_morphemes(self, morphemes: TextFieldTensors) -> tuple[torch.Tensor, ...]:
        """Return each morpheme's state, boundary logits and tag logits."""
        embedded = self.dropout(self.embedder(morphemes))
        states = self.dropout(self.encoder(embedded, get_text_field_mask(morphemes)))
        return states, self.boundary(states), self.tag(states)

    def forward(
        self,
        morphemes: TextFieldTensors,
        examples: list[ParsingExample],
        labels: dict[str, torch.Tensor] | None = None,
    ) -> dict[str, Any]:
        """Return `loss` if there are `labels`, and in evaluation mode each sentence's `parse`."""
        states, boundary_logits, tag_logits = self.encode_morphemes(morphemes)
        outputs: dict[str, Any] = {}
        if labels is not None:
            head_logits, type_logits = self.attacher(states, labels["phrase_spans"])
            logits = {
                "boundaries": boundary_logits,
                "tags": tag_logits,
                "heads": head_logits,
                "dependency_types": type_logits,
            }
            losses = [
                torch.nn.functional.cross_entropy(
                    logits[name].flatten(0, 1), labels[name].flatten(), reduction="sum"
                )
                for name in logits
            ]
            outputs["loss"] = sum(losses) / len(examples)
            if not self.training:
                correct_count = int((head_logits.argmax(-1) == labels["heads"]).sum())
                total_count = int((labels["heads"] != IGNORE_INDEX).sum())
                self._attachment_counts += (correct_count, total_count)
        if not self.training:

            def score_heads(spans: np.ndarray) -> list[np.ndarray]:
                span_tensor = torch.from_numpy(spans).to(states.device)
                return list(map(to_array, self.attacher(states, span_tensor)))

            outputs["parse"] = decode_parses(
                [example.sentence for example in examples],
                to_array(boundary_logits),
                to_array(tag_logits),
                score_heads,
                self.retagger,
            )
            for example, parse in zip(examples, outputs["parse"]):
                if example.gold is not None:
                    self._parse_counts += parse_scoring.count_matches(example.gold, parse)
        return outputs

    def export(self, archive: Archive) -> ModelFile:
        """The hook that `pas-gan export` calls."""
        return export_parser(archive)

    @overrides
    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        if self.training or not reset:
            return {}
        correct_count, total_count = np.sum(all_gather(self._attachment_counts), axis=0).tolist()
        metrics = parse_scoring.compute_scores(np.sum(all_gather(self._parse_counts), axis=0))
        self._reset_counts()
        return {"attachment": divide_or_zero(correct_count, total_count)} | metrics

    def _reset_counts(self) -> None:
        self._attachment_counts = np.zeros(2, dtype=np.int64)
        self._parse_counts = parse_scoring.sum_counts([])

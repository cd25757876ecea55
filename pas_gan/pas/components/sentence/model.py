"""The generator of Kurita et al. (2018), section 3.3, and its F1 metric."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.models.archival import Archive
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from allennlp.nn.util import get_text_field_mask
from allennlp.training.metrics import Metric
from overrides import overrides

from pas_gan.io.model_file import ModelFile
from pas_gan.pas.components.layers import apply_word_dropout, to_array
from pas_gan.pas.components.sentence.export import export_generator
from pas_gan.pas.components.sentence.network import (
    ArgumentScorer,
    DependentPooler,
    PathEncoder,
    StructureTensors,
)
from pas_gan.pas.components.sentence.readers import SentenceExample
from pas_gan.pas.components.slots import (
    Slots,
    compute_dependency_links,
    compute_marginal_loss,
    compute_soft_target_loss,
)
from pas_gan.pas.document.schema import SENTENCE_SCHEMA
from pas_gan.pas.document.sentence import ROOT
from pas_gan.pas.evaluation import sentence_scoring
from pas_gan.pas.inference.pipeline import build_analysis
from pas_gan.pas.inference.sentence_model import build_predictions, decode_arguments
from pas_gan.training.distributed import all_gather

_PROGRESS_METRICS = ("case_f1", "zero_f1")


@Model.register("head_selection_generator")
class HeadSelectionGenerator(Model):
    """The head-selection model of Kurita, Kawahara and Kurohashi (2018), "Neural Adversarial
    Training for Semi-supervised Japanese Predicate-argument Structure Analysis", section 3.3.

    For each predicate and case, it predicts a distribution over NULL, the author, the reader and
    the base phrases of the sentence. Its losses are `generator` (gold labels), `distillation` (a
    teacher's probabilities) and `self_training` (its own confident predictions).

    # Parameters

    vocab : `Vocabulary`
    embedder : `TextFieldEmbedder`
        Embeds the morphemes.
    encoder : `Lazy[Seq2SeqEncoder]`
        Contextualises the morphemes. The model supplies its `input_size`.
    path_encoder : `Lazy[PathEncoder]`
        Encodes the dependency path from a predicate to a candidate. The model supplies its
        `input_size`.
    hidden_size : `int`, optional (default = `1000`)
        The hidden size of each case's feed-forward scorer.
    dropout : `float`, optional (default = `0.3`)
        Applied to morpheme embeddings and phrase vectors.
    word_dropout : `dict[str, float]`, optional (default = `None`)
        By indexer name, the probability of replacing a token with the unknown token in training.
    dependents_size : `int`, optional (default = `0`)
        If positive, each phrase vector is extended by this many features, max-pooled over the
        phrase's dependents. The paper has no such layer.
    auxiliary_cases : `int`, optional (default = `0`)
        The length of the reader's `auxiliary_cases`. They are trained but never predicted.
    auxiliary_weight : `float`, optional (default = `0.5`)
        The weight of the loss of the auxiliary cases.
    null_penalty : `float`, optional (default = `0.0`)
        Subtracted from the log probability of NULL in decoding, to trade precision for recall.
    confidence : `float`, optional (default = `0.7`)
        The minimum probability at which self-training uses a prediction as a pseudo-label.
    """

    default_predictor = "pas"
    schema = SENTENCE_SCHEMA

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TextFieldEmbedder,
        encoder: Lazy[Seq2SeqEncoder],
        path_encoder: Lazy[PathEncoder],
        hidden_size: int = 1000,
        dropout: float = 0.3,
        word_dropout: dict[str, float] | None = None,
        dependents_size: int = 0,
        auxiliary_cases: int = 0,
        auxiliary_weight: float = 0.5,
        null_penalty: float = 0.0,
        confidence: float = 0.7,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.embedder = embedder
        self.encoder = encoder.construct(input_size=embedder.get_output_dim())
        self.path_encoder = path_encoder.construct(input_size=2 * embedder.get_output_dim())
        self.dependents = None
        if dependents_size:
            self.dependents = DependentPooler(2 * embedder.get_output_dim(), dependents_size)
        self.scorer = ArgumentScorer(
            phrase_size=self.encoder.get_output_dim() + dependents_size,
            path_size=self.path_encoder.output_size,
            hidden_size=hidden_size,
            case_count=len(self.schema.cases) + auxiliary_cases,
            special_count=self.schema.first_phrase,
        )
        self.dropout = torch.nn.Dropout(dropout)
        self._word_dropout = word_dropout or {}
        for name in self._word_dropout:
            if not hasattr(embedder, f"token_embedder_{name}"):
                raise ConfigurationError(
                    f"word_dropout key {name!r} is not a key of embedder.token_embedders"
                )
        self.null_penalty = null_penalty
        self._auxiliary_weight = auxiliary_weight
        self._min_confidence = confidence
        self._f1 = PasF1()

    def forward(
        self,
        morphemes: TextFieldTensors,
        structure: StructureTensors,
        examples: list[SentenceExample],
        answers: torch.Tensor | None = None,
        teacher: torch.Tensor | None = None,
        losses: Collection[str] = (),
    ) -> dict[str, Any]:
        """`answers` (a gold mask) and `teacher` (probabilities) have the shape (predicates, cases,
        candidates). `losses` names the losses that the current training step uses."""
        case_count = len(self.schema.cases)
        all_log_probabilities = self.compute_logits(morphemes, structure).log_softmax(-1)
        log_probabilities = all_log_probabilities[:, :case_count]
        outputs: dict[str, Any] = {"log_probabilities": log_probabilities, "examples": examples}

        if answers is not None:
            loss = compute_marginal_loss(log_probabilities, answers[:, :case_count])
            if self.training and all_log_probabilities.size(1) > case_count:
                auxiliary_loss = compute_marginal_loss(
                    all_log_probabilities[:, case_count:], answers[:, case_count:]
                )
                loss = loss + self._auxiliary_weight * auxiliary_loss
            outputs["loss"] = outputs["generator_loss"] = loss
        if teacher is not None:
            outputs["distillation_loss"] = compute_soft_target_loss(log_probabilities, teacher)
        if "self_training" in losses:
            pseudo_labels = self._predict_pseudo_labels(morphemes, structure)
            outputs["self_training_loss"] = compute_marginal_loss(log_probabilities, pseudo_labels)

        if not self.training:
            outputs["choices"] = decode_arguments(to_array(log_probabilities), self.null_penalty)
            self._update_metrics(examples, outputs["choices"])
        return outputs

    def compute_logits(
        self, morphemes: TextFieldTensors, structure: StructureTensors
    ) -> torch.Tensor:
        """Return logits of shape (predicates, cases + auxiliary cases, candidates)."""
        if self.training:
            embedded = self.embedder(apply_word_dropout(morphemes, self._word_dropout))
        else:
            embedded = self.embedder(morphemes)
        embedded = self.dropout(embedded)
        encoded = self.encoder(embedded, get_text_field_mask(morphemes))
        # Shape: (batch_size * padded length, size)
        embedded, encoded = embedded.flatten(0, 1), encoded.flatten(0, 1)
        # A phrase is represented by its content word and its last word, usually a case particle.
        content_words, last_words = structure["content_words"], structure["last_words"]
        # Shape: (phrases, encoder size)
        phrases = encoded.index_select(0, content_words) + encoded.index_select(0, last_words)
        # Shape: (phrases, 2 * embedding size)
        phrase_embeddings = torch.cat(
            [embedded.index_select(0, content_words), embedded.index_select(0, last_words)], -1
        )
        paths = self.path_encoder(phrase_embeddings, structure)
        if self.dependents is not None:
            phrases = torch.cat([phrases, self.dependents(phrase_embeddings, structure)], -1)
        return self.scorer(self.dropout(phrases), paths, structure)

    def build_slots(
        self,
        outputs: dict[str, Any],
        morphemes: TextFieldTensors,
        structure: StructureTensors,
        examples: list[SentenceExample],
        answers: torch.Tensor | None = None,
        **_: Any,
    ) -> Slots:
        """Convert a batch and the `outputs` of `forward` to a validator's input."""
        content_words, predicates = structure["content_words"], structure["predicates"]
        # Padding maps to phrase 0, and has a probability of zero.
        pair_arguments = torch.nn.functional.pad(structure["pair_arguments"], (1, 0))
        candidates = pair_arguments[structure["candidate_pairs"]]
        rows, columns = structure["dependents"].nonzero(as_tuple=True)
        heads = torch.full_like(content_words, ROOT)
        heads[structure["dependents"][rows, columns] - 1] = rows
        return Slots(
            morphemes=morphemes,
            rows=[example.sentence.morphemes for example in examples],
            predicate_words=content_words[predicates],
            candidate_words=content_words[candidates],
            log_probabilities=outputs["log_probabilities"],
            answers=None if answers is None else answers[:, : len(self.schema.cases)].bool(),
            links=compute_dependency_links(heads, predicates, candidates),
        )

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        examples = output_dict["examples"]
        predictions = build_predictions(
            [example.sentence for example in examples],
            [example.predicates for example in examples],
            output_dict["choices"],
            np.exp(to_array(output_dict["log_probabilities"])),
        )
        validator_scores: list[Any] = [None] * len(examples)
        if "validator_scores" in output_dict:
            rows = output_dict["validator_scores"].tolist()
            frames = (dict(zip(self.schema.cases, row)) for row in rows)
            validator_scores = [
                [{predicate: next(frames) for predicate in example.predicates}]
                for example in examples
            ]
        # The sentences of a batch are independent, so each is analysed as its own document.
        analyses = [
            build_analysis([prediction], scores)[0]
            for prediction, scores in zip(predictions, validator_scores)
        ]
        return {"analysis": analyses}

    def export(
        self, archive: Archive, dev: Path | None = None, encoding: str = "utf-8"
    ) -> ModelFile:
        return export_generator(archive, dev, encoding)

    @overrides
    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return {} if self.training else self._f1.get_metric(reset)

    def _predict_pseudo_labels(
        self, morphemes: TextFieldTensors, structure: StructureTensors
    ) -> torch.Tensor:
        """Mark each slot's best candidate, without dropout, if it reaches `confidence`."""
        was_training = self.training
        with torch.no_grad():
            probabilities = self.eval().compute_logits(morphemes, structure).softmax(-1)
        self.train(was_training)
        probabilities = probabilities[:, : len(self.schema.cases)]
        return probabilities >= probabilities.amax(-1, keepdim=True).clamp_min(self._min_confidence)

    def _update_metrics(self, examples: list[SentenceExample], choices: np.ndarray) -> None:
        rows = iter(choices.tolist())
        for example in examples:
            choices_by_predicate = {predicate: next(rows) for predicate in example.predicates}
            if example.gold is not None:
                self._f1(
                    example.gold,
                    sentence_scoring.build_predicted_frames(example.sentence, choices_by_predicate),
                )


@Metric.register("pas_f1")
class PasF1(Metric):
    """Micro-averaged precision, recall and F1 of case analysis and zero anaphora resolution, the
    measures of Kurita et al. (2018), section 4.1. It has no parameters.

    With `reset`, it sums the counts of all processes and returns every score. Otherwise it returns
    this process's `case_f1` and `zero_f1`, for the progress bar.
    """

    def __init__(self) -> None:
        self.reset()

    def __call__(
        self, gold: sentence_scoring.GoldFrames, predicted: sentence_scoring.PredictedFrames
    ) -> None:
        self._counts += sentence_scoring.count_matches(gold, predicted)

    def get_metric(self, reset: bool = False) -> dict[str, float]:
        counts = sentence_scoring.sum_counts(all_gather(self._counts)) if reset else self._counts
        if not counts.any():
            return dict.fromkeys(_PROGRESS_METRICS, 0.0)
        scores = sentence_scoring.compute_scores(counts)
        if not reset:
            return {name: scores[name] for name in _PROGRESS_METRICS}
        self.reset()
        return scores

    @overrides
    def reset(self) -> None:
        self._counts = sentence_scoring.sum_counts([])

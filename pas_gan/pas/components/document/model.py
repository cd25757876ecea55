"""The AllenNLP model of the document task, and its metric."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from allennlp.common import Lazy
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.models.archival import Archive
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from allennlp.nn import InitializerApplicator
from allennlp.training.metrics import Metric
from overrides import overrides

from pas_gan.io.model_file import ModelFile
from pas_gan.metrics import MatchCounts
from pas_gan.pas.components.document.export import export_analyzer
from pas_gan.pas.components.document.fields import WindowBatch, WindowExample
from pas_gan.pas.components.document.losses import (
    MIN_VALID_LOGIT,
    build_gold_mask,
    build_link_weights,
    compute_loss,
)
from pas_gan.pas.components.document.network import RelationNetwork, RelationScores
from pas_gan.pas.components.layers import apply_word_dropout, to_array
from pas_gan.pas.components.morphemes import POS_TAG_NAMESPACE, build_retagger
from pas_gan.pas.components.slots import Slots
from pas_gan.pas.document.document import Document, Prediction
from pas_gan.pas.document.schema import Schema
from pas_gan.pas.evaluation import document_scoring, entity_scoring, parse_scoring
from pas_gan.pas.features.document import UNKNOWN_HEAD_OFFSET, PhraseTable, count_window_phrases
from pas_gan.pas.features.lookup import build_length_mask, compute_row_starts, pad_rows
from pas_gan.pas.features.named_entities import ENTITY_LABEL_COUNT
from pas_gan.pas.features.parser import BOUNDARY_LABEL_COUNT
from pas_gan.pas.inference.document_constraints import GrammarConstraints
from pas_gan.pas.inference.document_decoding import (
    add_named_entities,
    build_parses,
    build_predictions,
    decode_windows,
)
from pas_gan.training.distributed import all_gather

# Length buckets reduce padding on a CPU. On a GPU, the extra kernel launches cost more.
_CPU_BUCKET_COUNT = 3
_SUMMARY_METRICS = ("all_f1", "zero_f1", "coreference_f1")


class ForwardOutput(NamedTuple):
    """The logits of each token, and the `scores` between the phrases of `table`."""

    batch: WindowBatch
    boundary_logits: torch.Tensor
    tag_logits: torch.Tensor
    entity_logits: torch.Tensor | None
    table: PhraseTable
    scores: RelationScores


@Model.register("document_analyzer")
class DocumentAnalyzer(Model):
    """Joint parsing, predicate-argument analysis and coreference resolution by head selection.

    Each token gets a phrase boundary label and a POS tag. Each phrase then selects its head (Zhang
    et al., 2017), an argument for each case (Kurita et al., 2018), and an antecedent. The only loss
    is `generator`, for gold targets and pseudo-labels alike.

    # Parameters

    vocab : `Vocabulary`
        Includes the POS tags and corrections that `knp_documents` counts.
    embedder : `TextFieldEmbedder`
        Embeds a whole window, so a pretrained transformer attends across its sentences.
    encoder : `Lazy[Seq2SeqEncoder]`
        Encodes each sentence separately. The model supplies its `input_size`.
    cases : `list[str]`
        The `rel` types to predict. ノ adds bridging references, which are decoded as `owners`.
    exophors : `list[str]`
        The referents outside the text, such as 著者.
    hidden_size : `int`, optional (default = `128`)
        The dimension of each direction of the LSTMs over phrases.
    pair_size : `int`, optional (default = `96`)
        The hidden dimension of the link scorer. That of the head scorer is half of it.
    dropout : `float`, optional (default = `0.25`)
        The dropout rate of the embeddings, token states and phrase states.
    word_dropout : `dict[str, float]`, optional (default = `None`)
        For each indexer, the probability that training replaces a token with the unknown word.
    given_heads : `float`, optional (default = `0.25`)
        The probability that a training window's input includes its target heads, as KNP input does.
    threshold : `float`, optional (default = `0.3`)
        The minimum entity probability at which a slot is filled.
    named_entities : `bool`, optional (default = `False`)
        Whether each token also gets a named entity label, trained on the corpus's `NE` tags.
    grammar_constraints : `bool`, optional (default = `True`)
        Whether ungrammatical links are masked in predictions and in pseudo-labels.
    initializer : `InitializerApplicator`, optional (default = `None`)
        Initializes the parameters, for example from another run.
    """

    default_predictor = "pas_document"

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TextFieldEmbedder,
        encoder: Lazy[Seq2SeqEncoder],
        cases: list[str],
        exophors: list[str],
        hidden_size: int = 128,
        pair_size: int = 96,
        dropout: float = 0.25,
        word_dropout: dict[str, float] | None = None,
        given_heads: float = 0.25,
        threshold: float = 0.3,
        named_entities: bool = False,
        grammar_constraints: bool = True,
        initializer: InitializerApplicator | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.schema = Schema(tuple(cases), tuple(exophors))
        self.embedder = embedder
        self.encoder = encoder.construct(input_size=embedder.get_output_dim())
        state_size = self.encoder.get_output_dim()
        self.boundary = torch.nn.Linear(state_size, BOUNDARY_LABEL_COUNT)
        self.tag = torch.nn.Linear(state_size, vocab.get_vocab_size(POS_TAG_NAMESPACE))
        self.entity = torch.nn.Linear(state_size, ENTITY_LABEL_COUNT) if named_entities else None
        self.relations = RelationNetwork(state_size, hidden_size, pair_size, self.schema, dropout)
        self.dropout = torch.nn.Dropout(dropout)
        self.retagger = build_retagger(vocab)
        self.threshold = threshold
        self.grammar_constraints = grammar_constraints
        self._word_dropout = word_dropout or {}
        self._target_head_probability = given_heads
        self._f1 = DocumentF1()
        if initializer is not None:
            initializer(self)

    def forward(
        self,
        morphemes: TextFieldTensors,
        examples: list[WindowExample],
        losses: Collection[str] = (),
    ) -> dict[str, Any]:
        """Score a batch of windows. The trainer passes `losses`, which is unused.

        # Returns

        teacher_forced : `ForwardOutput`
            The scores between the target phrases, if `examples` have targets.
        loss, generator_loss : `torch.Tensor`
            The loss of `teacher_forced`.
        predicted : `ForwardOutput`
            The scores between the predicted phrases, except in a training step with targets.
        """
        batch = WindowBatch(examples, self.boundary.weight.device)
        if self.training:
            morphemes = apply_word_dropout(morphemes, self._word_dropout)
        embedded = self.dropout(self.embedder(morphemes))
        # Shape: (token_count, state_size)
        states = self.dropout(self._encode_sentences(batch, embedded))
        boundary_logits, tag_logits = self.boundary(states).float(), self.tag(states).float()
        entity_logits = self.entity(states).float() if self.entity else None

        def score_relations(table: PhraseTable) -> ForwardOutput:
            arrays = table.build_batch(table.get_window_bounds(batch.windows))
            tensors = {name: batch.to_tensor(array) for name, array in arrays.items()}
            scores = self.relations(states, tensors)
            return ForwardOutput(batch, boundary_logits, tag_logits, entity_logits, table, scores)

        outputs: dict[str, Any] = {}
        if batch.targets:
            outputs["teacher_forced"] = score_relations(self._build_target_table(batch))
            outputs["loss"] = outputs["generator_loss"] = compute_loss(*outputs["teacher_forced"])
        if not (self.training and batch.targets):
            boundaries = boundary_logits.argmax(-1).cpu().numpy()
            outputs["predicted"] = score_relations(batch.inputs.build_phrase_table(boundaries))
            gold_documents = [example.gold for example in examples if example.gold]
            if not self.training and gold_documents:
                predictions = self._decode_predictions(outputs["predicted"])
                for gold, document_predictions in zip(gold_documents, predictions):
                    self._f1(gold, document_predictions)
        return outputs

    def build_slots(
        self, outputs: dict[str, Any], morphemes: TextFieldTensors, **kwargs: Any
    ) -> Slots:
        """Return a validator's input: the case slots of the target or predicted predicates."""
        batch, *_, table, scores = outputs.get("teacher_forced") or outputs["predicted"]
        mask = batch.build_phrase_mask(table)
        gold_mask = None
        if batch.targets:
            is_target_predicate = batch.concatenate_targets("is_predicate") > 0.5
            is_predicate = batch.to_tensor(pad_rows(is_target_predicate, mask, False))
            weights = build_link_weights(batch, scores.links)
            gold_mask = build_gold_mask(weights[is_predicate][:, :-1])
        else:
            is_predicate = (scores.is_predicate > 0) & batch.to_tensor(mask)
        # A phrase is represented by its first content word, or else by its first token.
        content_tokens = np.append(np.flatnonzero(batch.lemma_hashes), len(batch.lemma_hashes))
        next_content = content_tokens[np.searchsorted(content_tokens, table.starts)]
        phrase_tokens = np.where(next_content < table.ends, next_content, table.starts)
        # Shape: (window_count, phrase_count)
        token_indices = batch.to_tensor(pad_rows(batch.padded_indices[phrase_tokens], mask, 0))
        # Shape: (predicate_count, case_count, candidate_count)
        logits = scores.links[is_predicate][:, :-1]
        return Slots(
            morphemes,
            [example.tokens for example in batch.examples],
            token_indices[is_predicate],
            token_indices[is_predicate.nonzero()[:, 0]],
            logits.masked_fill(logits < MIN_VALID_LOGIT, -torch.inf).log_softmax(-1),
            gold_mask,
        )

    def normalize_scores(self, output: ForwardOutput) -> list[np.ndarray]:
        """Return the fields of `output.scores`, with link probabilities after the constraints."""
        batch, table = output.batch, output.table
        scores = list(map(to_array, output.scores.normalize_links()))
        if self.grammar_constraints:
            constraints = GrammarConstraints(batch.inputs.tokens, table, self.schema)
            constraints.mask_links(scores, table.get_window_bounds(batch.windows))
        return scores

    def export(
        self,
        archive: Archive,
        dev: Path | None = None,
        encoding: str = "utf-8",
        dev_documents: int | None = None,
    ) -> ModelFile:
        """The hook that `pas-gan export` calls."""
        return export_analyzer(self, archive, dev, encoding, dev_documents)

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        return {"predictions": self._decode_predictions(output_dict["predicted"])}

    @overrides
    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return {} if self.training else self._f1.get_metric(reset)

    def _encode_sentences(self, batch: WindowBatch, embedded: torch.Tensor) -> torch.Tensor:
        """Regroup `embedded` from windows into sentences, and return unpadded token states."""
        lengths = batch.sentence_lengths
        first_tokens = compute_row_starts(lengths)
        bucket_count = min(len(lengths), _CPU_BUCKET_COUNT if batch.device.type == "cpu" else 1)
        states, token_order = [], []
        for bucket in np.array_split(np.argsort(lengths), bucket_count):
            mask = build_length_mask(lengths[bucket])
            token_indices = (first_tokens[bucket, None] + np.arange(mask.shape[1])) * mask
            # Shape: (bucket_size, max_sentence_length, embedding_size)
            rows = torch.nn.functional.embedding(
                batch.to_tensor(batch.padded_indices[token_indices]), embedded.flatten(0, 1)
            )
            encoded = self.encoder(rows, batch.to_tensor(mask)).flatten(0, 1)
            states.append(encoded.index_select(0, batch.to_tensor(np.flatnonzero(mask))))
            token_order.append(token_indices[mask])
        inverse_order = np.argsort(np.concatenate(token_order))
        return torch.cat(states).index_select(0, batch.to_tensor(inverse_order))

    def _build_target_table(self, batch: WindowBatch) -> PhraseTable:
        boundaries = batch.concatenate_targets("boundaries")
        table = PhraseTable.from_boundaries(batch.sentence_lengths, boundaries, batch.lemma_hashes)
        if self.training:
            phrase_counts = count_window_phrases(table.get_window_bounds(batch.windows))
            has_heads = np.random.random(len(phrase_counts)) < self._target_head_probability
            table.head_offsets[:] = np.where(
                np.repeat(has_heads, phrase_counts),
                batch.concatenate_targets("head_offsets"),
                UNKNOWN_HEAD_OFFSET,
            )
        return table

    def _decode_predictions(self, output: ForwardOutput) -> list[list[Prediction]]:
        batch, table = output.batch, output.table
        scores = self.normalize_scores(output)
        bounds = table.get_window_bounds(batch.windows)
        phrases, links = decode_windows(scores, bounds, self.schema, self.threshold)
        boundaries = output.boundary_logits.argmax(-1).cpu().numpy()
        tag_ids = output.tag_logits.argmax(-1).cpu().numpy()
        parses = build_parses(batch.inputs, table, boundaries, tag_ids, phrases, self.retagger)
        predictions = build_predictions(list(parses), table, phrases, links, self.schema)
        if output.entity_logits is not None:
            entity_labels = output.entity_logits.argmax(-1).cpu().numpy()
            add_named_entities(predictions, batch.inputs, entity_labels)
        return [predictions[window.start : window.end] for window in batch.windows]


@Metric.register("document_f1")
class DocumentF1(Metric):
    """The link, named entity and parse scores of the document task. It takes no arguments.

    On reset, it returns all scores, with counts summed over the processes of a distributed run.
    Otherwise it returns only this process's `all_f1`, `zero_f1` and `coreference_f1`.
    """

    def __init__(self) -> None:
        self.reset()

    def __call__(self, gold: Document, predictions: Sequence[Prediction]) -> None:
        self._link_counts += document_scoring.tally(gold, predictions)
        self._entity_counts += entity_scoring.count_matches(gold, predictions)
        for sentence, prediction in zip(gold.sentences, predictions):
            self._parse_counts += parse_scoring.count_matches(sentence, prediction.sentence)

    def get_metric(self, reset: bool = False) -> dict[str, float]:
        if not reset:
            scores = document_scoring.scores(self._link_counts)
            return {name: scores[name] for name in _SUMMARY_METRICS}
        link_counts = np.sum(all_gather(self._link_counts), axis=0)
        parse_counts = np.sum(all_gather(self._parse_counts), axis=0)
        entity_counts = sum(all_gather(self._entity_counts), MatchCounts())
        self.reset()
        return (
            document_scoring.scores(link_counts)
            | entity_counts.get_scores("entity_")
            | parse_scoring.compute_scores(parse_counts)
        )

    @overrides
    def reset(self) -> None:
        self._link_counts = document_scoring.sum_counts([])
        self._entity_counts = MatchCounts()
        self._parse_counts = parse_scoring.sum_counts([])

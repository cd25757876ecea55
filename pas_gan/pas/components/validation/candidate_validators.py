"""Validators that encode the whole text and score every candidate of every slot."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from allennlp.common import Lazy, Tqdm
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from allennlp.nn.util import get_text_field_mask

from pas_gan.io.cache import get_cached_file
from pas_gan.io.files import read_lines
from pas_gan.pas.components.frozen_encoder import FrozenEncoder
from pas_gan.pas.components.slots import (
    Slots,
    compute_marginal_loss,
    compute_soft_target_loss,
    compute_unlikelihood_loss,
)
from pas_gan.pas.components.validation.network import CandidateScorer
from pas_gan.pas.components.validation.validators import BaseValidator
from pas_gan.pas.document.schema import SENTENCE_SCHEMA, Schema
from pas_gan.pas.document.sentence import Morpheme, normalize_word
from pas_gan.pas.features.overt_pairs import (
    FEATURE_COUNT,
    NO_WORD,
    OvertPair,
    OvertPairCounts,
    find_overt_pairs,
)
from pas_gan.pas.knp.corpus import is_knp_path, list_corpus_files
from pas_gan.pas.knp.reader import read_knp
from pas_gan.pas.text.morphology import analyze_morphemes
from pas_gan.pas.text.splitting import split_sentences


@Model.register("candidate_validator")
class CandidateValidator(BaseValidator):
    """A head-selection model used as a validator: its scores V(a) sum to 1 in each slot.

    With p(a) as the generator's probabilities, the validator's loss is

        -log Σ_gold V(a) - error_weight · Σ_non-gold p(a) log(1 - V(a)),

    and the generator's target on raw text is q(a) ∝ p(a) ^ generator_weight · V(a). With both
    weights at 0, this is knowledge distillation (Hinton et al., 2015).

    A subclass adds features by overriding `word_features` or `pair_features`.

    # Parameters

    vocab : `Vocabulary`
    embedder : `TextFieldEmbedder`
        Embeds the morphemes. It shares no parameters with the generator's.
    encoder : `Lazy[Seq2SeqEncoder]`
        Contextualises the morphemes. The model supplies its `input_size`.
    hidden_size : `int`, optional (default = `128`)
        The hidden size of each case's scorer.
    dropout : `float`, optional (default = `0.3`)
        Applied to the encoder's input and output.
    error_weight : `float`, optional (default = `0.0`)
        The weight of the loss term on the generator's errors.
    generator_weight : `float`, optional (default = `0.5`)
        The exponent of the generator's probabilities in its target on raw text.
    word_feature_size : `int`, optional (default = `0`)
        The last dimension of `word_features`. A subclass supplies it.
    pair_feature_size : `int`, optional (default = `0`)
        The last dimension of `pair_features`. A subclass supplies it.
    schema : `Schema`, optional (default = `SENTENCE_SCHEMA`)
        The generator's cases and exophors. `adversarial_pas` supplies it.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TextFieldEmbedder,
        encoder: Lazy[Seq2SeqEncoder],
        hidden_size: int = 128,
        dropout: float = 0.3,
        error_weight: float = 0.0,
        generator_weight: float = 0.5,
        word_feature_size: int = 0,
        pair_feature_size: int = 0,
        schema: Schema = SENTENCE_SCHEMA,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.schema = schema
        self.embedder = embedder
        self.encoder = encoder.construct(input_size=embedder.get_output_dim() + word_feature_size)
        # `judge` is a state-dict key of released archives.
        self.judge = CandidateScorer(
            schema, self.encoder.get_output_dim(), pair_feature_size, hidden_size
        )
        self.dropout = torch.nn.Dropout(dropout)
        self._error_weight = error_weight
        self._generator_weight = generator_weight

    def word_features(self, slots: Slots) -> torch.Tensor | None:
        """Return extra encoder inputs, of shape (rows, padded length, word_feature_size)."""
        return None

    def pair_features(self, slots: Slots) -> torch.Tensor | None:
        """Return extra scorer inputs, of shape (predicates, candidates, cases, feature size)."""
        return None

    def compute_log_scores(self, slots: Slots) -> torch.Tensor:
        """Return log V, of shape (predicates, cases, candidates)."""
        embedded = self.embedder(slots.morphemes)
        if (features := self.word_features(slots)) is not None:
            embedded = torch.cat([embedded, features], -1)
        encoded = self.encoder(self.dropout(embedded), get_text_field_mask(slots.morphemes))
        logits = self.judge(self.dropout(encoded).flatten(0, 1), slots, self.pair_features(slots))
        return logits.masked_fill(slots.log_probabilities.isneginf(), -torch.inf).log_softmax(-1)

    def rate(self, slots: Slots, choices: torch.Tensor) -> torch.Tensor:
        return self.compute_log_scores(slots).gather(-1, choices).exp()

    def loss(self, slots: Slots) -> torch.Tensor:
        assert slots.answers is not None
        log_scores = self.compute_log_scores(slots)
        # Gold candidates that the generator masks are excluded from the loss.
        is_gold = slots.answers & log_scores.isfinite()
        error_mass = slots.log_probabilities.exp() * ~is_gold * is_gold.any(-1, keepdim=True)
        error_loss = compute_unlikelihood_loss(log_scores, error_mass)
        return compute_marginal_loss(log_scores, is_gold) + self._error_weight * error_loss

    def raw_loss(self, slots: Slots) -> torch.Tensor:
        was_training = self.training
        with torch.no_grad():
            # 0 · -inf is NaN. The validator's scores already mask the same candidates.
            log_prior = self._generator_weight * slots.log_probabilities.nan_to_num(neginf=0.0)
            targets = (self.eval().compute_log_scores(slots) + log_prior).softmax(-1)
        self.train(was_training)
        return compute_soft_target_loss(slots.log_probabilities, targets)


@Model.register("encoder_validator")
class EncoderValidator(CandidateValidator):
    """`candidate_validator` with the hidden states of a frozen pretrained transformer as word
    features. The transformer's weights are not stored in the model or its archive.

    # Parameters

    vocab : `Vocabulary`
    pretrained : `FrozenEncoder`
        The transformer, its layer and the cache of its hidden states.
    projection_size : `int`, optional (default = `192`)
        The size to which the hidden states are projected.
    embedder, encoder, hidden_size, dropout, error_weight, generator_weight, schema
        See `CandidateValidator`.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        pretrained: FrozenEncoder,
        projection_size: int = 192,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, word_feature_size=projection_size, **kwargs)
        self.pretrained = pretrained
        self.projection = torch.nn.Linear(pretrained.get_output_dim(), projection_size)

    def word_features(self, slots: Slots) -> torch.Tensor | None:
        device = slots.predicate_words.device
        states = self.pretrained.get_states(slots.rows, device)
        padded_states = torch.nn.utils.rnn.pad_sequence(states, batch_first=True)
        return self.projection(padded_states.to(device).float())


@Model.register("overt_pair_validator")
class OvertPairValidator(CandidateValidator):
    """`candidate_validator` with selectional preferences as pair features: how often raw text has
    the candidate as an overt argument of the predicate. The counts are not stored in the archive.

    # Parameters

    vocab : `Vocabulary`
    corpus : `str | list[str]`
        The paths of plain text or KNP. Each file is counted once, and the counts are cached.
    encoding : `str`, optional (default = `"utf-8"`)
        The encoding of `corpus`.
    cache_directory : `str`, optional (default = `None`)
        The default is `pas_gan` in the user's cache directory.
    embedder, encoder, hidden_size, dropout, error_weight, generator_weight, schema
        See `CandidateValidator`.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        corpus: str | list[str],
        encoding: str = "utf-8",
        cache_directory: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, pair_feature_size=FEATURE_COUNT, **kwargs)
        self._corpus = corpus
        self._encoding = encoding
        self._cache_directory = cache_directory

    def pair_features(self, slots: Slots) -> torch.Tensor | None:
        padded_length = max(map(len, slots.rows))
        lemma_by_index = {
            row * padded_length + column: normalize_word(morpheme.lemma)
            for row, morphemes in enumerate(slots.rows)
            for column, morpheme in enumerate(morphemes)
        }
        predicate_count, case_count, candidate_count = slots.log_probabilities.shape
        shape = (predicate_count, candidate_count, case_count, FEATURE_COUNT)
        features = np.zeros(shape, np.float32)
        frames = zip(slots.predicate_words.tolist(), slots.candidate_words.tolist())
        for row, (predicate_index, candidate_indices) in enumerate(frames):
            predicate = lemma_by_index[predicate_index]
            nouns = [lemma_by_index.get(index, NO_WORD) for index in candidate_indices]
            features[row] = self._pair_counts.compute_features(self.schema, predicate, nouns)
        return torch.from_numpy(features).to(slots.predicate_words.device)

    @cached_property
    def _pair_counts(self) -> OvertPairCounts:
        file_counts = map(self._load_pair_counts, list_corpus_files(self._corpus))
        return OvertPairCounts(chain.from_iterable(file_counts))

    def _load_pair_counts(self, source: Path) -> list[tuple[OvertPair, int]]:
        def write_counts(path: Path) -> None:
            sentences = Tqdm.tqdm(self._read_morphemes(source), desc="counting", unit=" sentences")
            counts = Counter(chain.from_iterable(map(find_overt_pairs, sentences)))
            path.write_text(json.dumps(list(counts.items()), ensure_ascii=False), "utf-8")

        settings = ["overt pairs", self._encoding]
        cache_path = get_cached_file(
            self._cache_directory, [source], settings, ".json", write_counts
        )
        return json.loads(cache_path.read_text("utf-8"))

    def _read_morphemes(self, source: Path) -> Iterator[Sequence[Morpheme]]:
        if is_knp_path(source):
            return (sentence.morphemes for sentence in read_knp(source, self._encoding))
        sentences = chain.from_iterable(map(split_sentences, read_lines(source, self._encoding)))
        return (analyze_morphemes(sentence.text) for sentence in sentences)

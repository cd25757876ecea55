"""The CRF segmenter, and its word-level metric."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import astuple
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError, check_dimensions_match
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Archive, Model
from allennlp.modules import Seq2SeqEncoder, TokenEmbedder
from allennlp.modules.seq2seq_encoders import PassThroughEncoder
from allennlp.training.metrics import Metric
from torch import Tensor, nn

from pas_gan.cws.adaptation.export import export_segmenter
from pas_gan.cws.components.segmenter.network import BmesCrf
from pas_gan.cws.components.segmenter.readers import (
    SIMPLIFY_NAMESPACE,
    WORD_NAMESPACE,
    get_codes,
    get_tokens,
)
from pas_gan.cws.dictionary.matching import Lexicon
from pas_gan.cws.evaluation import WordCounts
from pas_gan.cws.inference.crf import TAGS, CrfTagger
from pas_gan.cws.inference.models import Teacher, uses_mixed_precision
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.inference.output import build_results
from pas_gan.cws.inference.segmenter import Segmenter
from pas_gan.cws.mining.annotation import DistantAnnotator
from pas_gan.cws.mining.pseudo_labels import Mapper
from pas_gan.cws.text.characters import BLANK, from_codes, to_codes
from pas_gan.training.distributed import all_gather
from pas_gan.training.optimization import autocast

_GPU_BATCH_FACTOR = 8


@Metric.register("word_f1")
class WordF1(Metric):
    """Word precision, recall and F1, the OOV rate, and OOV and in-vocabulary recall.

    It has no parameters. In a distributed run, `get_metric(reset=True)` sums over all processes.
    """

    def __init__(self) -> None:
        self._counts = WordCounts()

    def __call__(
        self,
        predictions: Sequence[Sequence[str]],
        gold_labels: Sequence[Sequence[str]],
        known_words: Container[str] = (),
    ) -> None:
        for predicted, gold in zip(predictions, gold_labels):
            self._counts.add_sentence(gold, predicted, known_words)

    def get_metric(self, reset: bool = False) -> dict[str, float]:
        counts = self._counts
        if reset:
            # Gathering per batch would deadlock: processes may have different numbers of batches.
            counts = WordCounts(*map(sum, zip(*all_gather(astuple(counts)))))
            self.reset()
        return counts.compute_scores() | counts.compute_vocabulary_scores() if counts.gold else {}

    def reset(self) -> None:
        self._counts = WordCounts()


@Model.register("crf_segmenter")
class CrfSegmenter(Model):
    """A BMES character tagger with a CRF. With `gcnn`, the base segmenter of Ding et al. (2020).

    It trains on windows, and segments whole lines with the same code as `pas-gan segment`.

    # Parameters

    vocab : `Vocabulary`
        Its namespace `words` defines which words are out of vocabulary.
    embedder : `TokenEmbedder`
        Embeds code points: `character_bigram` or `character_transformer`.
    encoder : `Seq2SeqEncoder`, optional (default = `None`)
        Applied between the embedder and the CRF.
    lexicon_size : `int`, optional (default = `0`)
        The capacity, in characters, of the buffer that stores mined words in the archive.
    """

    default_predictor = "cws"
    lexicon_codes: Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TokenEmbedder,
        encoder: Seq2SeqEncoder | None = None,
        lexicon_size: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.embedder = embedder
        self.encoder = encoder or PassThroughEncoder(embedder.get_output_dim())
        check_dimensions_match(
            embedder.get_output_dim(), self.encoder.get_input_dim(), "embedder", "encoder input"
        )
        self.projection = nn.Linear(self.encoder.get_output_dim(), len(TAGS))
        self.crf = BmesCrf()
        self.register_buffer("lexicon_codes", torch.zeros(lexicon_size, dtype=torch.int32))
        self._word_f1 = WordF1()

    def forward(
        self,
        tokens: TextFieldTensors | None = None,
        tags: Tensor | None = None,
        text: list[str] | None = None,
        gold: list[list[str]] | None = None,
    ) -> dict[str, Any]:
        if text is not None:
            return self._segment_texts(text, gold)
        if tokens is None or tags is None:
            raise ConfigurationError(
                "the batch has neither `tags` nor `text`; "
                "a reader for evaluation or prediction needs whole_lines=true"
            )
        codes = get_codes(tokens)
        return {"loss": self.crf(self.compute_emissions(codes), tags, codes != BLANK).mean()}

    def compute_emissions(self, codes: Tensor) -> Tensor:
        """Shape: (batch_size, length, tags)"""
        return self.projection(self.encoder(self.embedder(codes), codes != BLANK))

    def start_adaptation(self) -> None:
        """A hook that is called once the base segmenter has been trained or loaded."""

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return self._word_f1.get_metric(reset)

    def as_teacher(self, mixed_precision: bool = False) -> Teacher:
        """Wrap this model for the NumPy inference code. Call `eval()` first."""
        transitions = self.crf.transitions.detach().cpu().numpy()
        predict_emissions = partial(self._predict_emissions, mixed_precision)
        tagger = CrfTagger(predict_emissions, transitions, self.known_words, self.simplifies)
        if self.crf.transitions.is_cuda:
            tagger.max_batch_characters *= _GPU_BATCH_FACTOR
        words = from_codes(self.lexicon_codes.cpu().numpy()).rstrip("\0").split()
        return DistantAnnotator(tagger, Lexicon(words)) if words else tagger

    def export(
        self, archive: Archive, raw: Iterable[str], mapper: Mapper = map
    ) -> HashedNgramModel:
        """For `pas-gan export`: distil this model into a hashed n-gram model on `raw`."""
        teacher = self.eval().as_teacher(uses_mixed_precision(archive))
        return export_segmenter(teacher, raw, mapper)

    @cached_property
    def known_words(self) -> frozenset[str]:
        return frozenset(get_tokens(self.vocab, WORD_NAMESPACE))

    @property
    def simplifies(self) -> bool:
        """Whether the training data was read with `simplify`."""
        return SIMPLIFY_NAMESPACE in self.vocab.get_namespaces()

    def set_lexicon(self, words: Sequence[str]) -> None:
        text, capacity = " ".join(words), len(self.lexicon_codes)
        if len(text) > capacity:
            raise ConfigurationError(
                f"lexicon_size is {capacity}, but the mined words need {len(text)}"
            )
        codes = to_codes(text.ljust(capacity, "\0"))
        self.lexicon_codes.copy_(torch.tensor(codes.astype(np.int32)))

    def _predict_emissions(self, mixed_precision: bool, codes: np.ndarray) -> np.ndarray:
        device = self.crf.transitions.device
        with torch.no_grad(), autocast(device, mixed_precision):
            return self.compute_emissions(torch.from_numpy(codes).to(device)).float().cpu().numpy()

    def _segment_texts(self, texts: list[str], gold: list[list[str]] | None) -> dict[str, Any]:
        results = list(build_results(Segmenter(self.as_teacher()), texts))
        outputs = {key: [result[key] for result in results] for key in results[0]}
        if gold is not None:
            self._word_f1(outputs["words"], gold, self.known_words)
        return outputs

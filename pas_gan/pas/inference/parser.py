"""The exported parser's runtime, and the decoding that it shares with the AllenNLP model."""

from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from typing import Self

import numpy as np

from pas_gan.bundled import BUNDLED
from pas_gan.io.files import StrPath, read_lines
from pas_gan.io.model_file import ModelFile
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.features.lookup import FeatureLookup
from pas_gan.pas.features.parser import (
    Retagger,
    batch_phrase_spans,
    build_phrases,
    find_phrase_spans,
)
from pas_gan.pas.inference.onnx_runtime import OnnxGraph, map_in_batches
from pas_gan.pas.text.morphology import tokenize_sentence, tokenize_text
from pas_gan.pas.text.splitting import TextSpan

KIND = "Japanese parser"
FORMAT_VERSION = 1
BUNDLED_PARSER = BUNDLED / "ja" / "parser.model"

# The number of sentences that are sorted by length together.
CHUNK_SIZE = 1024


class Parser:
    """Adds base phrases and dependencies to tokenized sentences, without torch or AllenNLP."""

    def __init__(self, file: ModelFile) -> None:
        self._lookup = FeatureLookup.from_arrays(file.metadata["columns"], file.arrays)
        self._encoder = OnnxGraph(file.arrays["read"])
        self._head_scorer = OnnxGraph(file.arrays["attach"])
        self._retagger = Retagger(**file.metadata["retagger"])

    @classmethod
    def load(cls, path: StrPath | None = None) -> Self:
        """Load the model file at `path`, or the bundled parser."""
        return cls(load_parser_file(path))

    def parse(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Parse `sentences`, which have morphemes but no phrases."""
        return map_in_batches(self._parse_batch, sentences)

    def reparse(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Tokenize and parse the text of each of `sentences`, without sentence splitting."""
        return self.parse([tokenize_sentence(s.id, TextSpan(s.text, s.offset)) for s in sentences])

    def parse_file(self, path: StrPath, encoding: str = "utf-8") -> Iterator[Sentence]:
        """Split, tokenize and parse each line of a plain-text file."""
        sentences = (
            sentence
            for line_number, line in enumerate(read_lines(path, encoding), start=1)
            for sentence in tokenize_text(line, str(line_number))
        )
        for chunk in batched(sentences, CHUNK_SIZE):
            yield from self.parse(chunk)

    def _parse_batch(self, sentences: list[Sentence]) -> list[Sentence]:
        ids = self._lookup.encode_batch([sentence.morphemes for sentence in sentences])
        states, boundary_logits, tag_logits = self._encoder({"ids": ids})
        return decode_parses(
            sentences,
            boundary_logits,
            tag_logits,
            lambda spans: self._head_scorer({"states": states, "edges": spans}),
            self._retagger,
        )


def load_parser_file(path: StrPath | None) -> ModelFile:
    return ModelFile.load(path or BUNDLED_PARSER, KIND, FORMAT_VERSION)


def decode_parses(
    sentences: Sequence[Sentence],
    boundary_logits: np.ndarray,
    tag_logits: np.ndarray,
    score_heads: Callable[[np.ndarray], Sequence[np.ndarray]],
    retagger: Retagger,
) -> list[Sentence]:
    """Decode the phrase boundaries of a batch, and then the head of each phrase, greedily.

    `score_heads` maps the output of `batch_phrase_spans` to head and dependency-type logits.
    """
    boundaries = [
        labels[: len(sentence.morphemes)]
        for labels, sentence in zip(boundary_logits.argmax(-1).tolist(), sentences)
    ]
    spans = batch_phrase_spans([find_phrase_spans(labels) for labels in boundaries])
    heads, dependency_types, tag_ids = (
        logits.argmax(-1).tolist() for logits in (*score_heads(spans), tag_logits)
    )
    return [
        Sentence(
            sentence.id,
            retagger.retag_morphemes(sentence.morphemes, tag_ids[row]),
            build_phrases(boundaries[row], heads[row], dependency_types[row]),
            offset=sentence.offset,
        )
        for row, sentence in enumerate(sentences)
    ]

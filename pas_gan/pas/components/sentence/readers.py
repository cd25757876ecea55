"""The sentence model's fields, and its dataset readers for annotated KNP."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import Any

import numpy as np
import torch
from allennlp.data import DatasetReader, Instance
from allennlp.data.fields import MetadataField

from pas_gan.pas.components.layers import to_array
from pas_gan.pas.components.morphemes import MorphemeReader, build_morpheme_field
from pas_gan.pas.document.schema import SENTENCE_SCHEMA, find_predicates
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.evaluation.sentence_scoring import GoldFrames, read_gold_frames
from pas_gan.pas.features.augmentation import NeighbourSampler, generate_augmented_sentences
from pas_gan.pas.features.sentence import (
    SentenceStructure,
    batch_structures,
    build_target_mask,
    extract_structure,
)
from pas_gan.pas.inference.parser import BUNDLED_PARSER, CHUNK_SIZE, Parser
from pas_gan.pas.knp.corpus import read_corpus
from pas_gan.training.teacher import Teacher
from pas_gan.training.vocabulary import read_vectors

_HELD_OUT_BATCH_SIZE = 32
# A probability of exactly zero denotes a masked candidate, so underflow is clamped to this.
_MIN_PROBABILITY = 1e-30


@dataclass
class SentenceExample:
    """An instance's metadata, for decoding and scoring. It is not an input of the network."""

    sentence: Sentence
    predicates: list[int]
    gold: GoldFrames | None = None

    def to_json(self) -> dict[str, Any]:
        return {"id": self.sentence.id, "text": self.sentence.text}


class StructureField(MetadataField):
    """Holds a `SentenceStructure`. A batch is the arrays of `batch_structures`, as tensors."""

    def batch_tensors(self, tensor_list: list[SentenceStructure]) -> dict[str, torch.Tensor]:
        arrays = batch_structures(tensor_list)
        return {name: torch.from_numpy(array) for name, array in arrays.items()}


class SlotsField(MetadataField):
    """Holds an array of shape (predicates, cases, candidates).

    A batch concatenates the predicates and pads the candidates.
    """

    def batch_tensors(self, tensor_list: list[np.ndarray]) -> torch.Tensor:
        # `batch_structures` adds one phrase to a batch of empty sentences.
        width = max(SENTENCE_SCHEMA.first_phrase + 1, *[array.shape[2] for array in tensor_list])
        batch = np.zeros((sum(map(len, tensor_list)), tensor_list[0].shape[1], width), np.float32)
        row = 0
        for array in tensor_list:
            batch[row : row + len(array), :, : array.shape[2]] = array
            row += len(array)
        return torch.from_numpy(batch)


class SentenceReader(MorphemeReader):
    """The base class of the sentence readers: converts a parsed sentence to an unlabelled instance.

    # Parameters

    parser : `str`, optional (default = `None`)
        The path of an exported parser for plain text. The default is the bundled parser.
    token_indexers : `dict[str, TokenIndexer]`, optional (default = `None`)
        The default indexes the paper's features: `word`, `pos`, `detailed_pos` and `inflection`.
    encoding : `str`, optional (default = `"utf-8"`)
        The encoding of the corpus files.
    """

    def __init__(self, parser: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.parser_path = parser or BUNDLED_PARSER

    @cached_property
    def parser(self) -> Parser:
        return Parser.load(self.parser_path)

    def text_to_instance(self, sentence: Sentence) -> Instance:
        predicates = find_predicates(sentence)
        return Instance(
            {
                "morphemes": build_morpheme_field(sentence),
                "structure": StructureField(extract_structure(sentence, predicates)),
                "examples": MetadataField(SentenceExample(sentence, predicates)),
            }
        )


@DatasetReader.register("kwdlc_knp")
class KwdlcKnpReader(SentenceReader):
    """Reads annotated KNP, such as KWDLC (Hangyo et al., 2012), as one instance per sentence.

    The path is a KNP file, a directory of them, a split (`.id`) file, or a list of those.

    # Parameters

    reparse : `bool`, optional (default = `False`)
        Replace each sentence's morphemes and phrases with the output of `parser` on its text.
        Labels and scores are then aligned by character span.
    auxiliary_cases : `list[str]`, optional (default = `None`)
        Further `rel` types, such as デ, to train on in addition to ガ, ヲ and ニ.
    parser, token_indexers, encoding
        See `SentenceReader`.
    """

    def __init__(
        self, reparse: bool = False, auxiliary_cases: list[str] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._reparse = reparse
        self._cases = [*SENTENCE_SCHEMA.cases, *(auxiliary_cases or [])]

    def _read(self, file_path: Any) -> Iterator[Instance]:
        for annotated in batched(self._read_sentences(file_path), CHUNK_SIZE):
            parsed = self.parser.reparse(annotated) if self._reparse else annotated
            yield from map(self._build_labelled_instance, annotated, parsed)

    def _read_sentences(self, corpus: Any) -> Iterator[Sentence]:
        return read_corpus(corpus, self.encoding)

    def _build_labelled_instance(self, annotated: Sentence, parsed: Sentence) -> Instance:
        instance = self.text_to_instance(parsed)
        example = instance["examples"].metadata
        example.gold = read_gold_frames(annotated)
        target_mask = build_target_mask(annotated, parsed, example.predicates, self._cases)
        instance.add_field("answers", SlotsField(target_mask))
        return instance


@DatasetReader.register("swapped_arguments")
class SwappedArgumentsReader(KwdlcKnpReader):
    """The data augmentation of Kurita et al. (2018), section 4.3.

    It yields as many sentences as the corpus has, each with one argument's content word replaced
    by a nearest neighbour in embedding space.

    # Parameters

    vectors : `str`
        The path of a word2vec text file.
    neighbours : `int`, optional (default = `20`)
        The number of nearest neighbours to sample from.
    power : `float`, optional (default = `10`)
        A neighbour's probability is proportional to its cosine similarity raised to this power.
    seed : `int`, optional (default = `0`)
        The seed for sampling sentences, arguments and neighbours.
    reparse, auxiliary_cases, parser, token_indexers, encoding
        See `KwdlcKnpReader`.
    """

    def __init__(
        self, vectors: str, neighbours: int = 20, power: float = 10, seed: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._vectors_path = vectors
        self._neighbour_count = neighbours
        self._power = power
        self._seed = seed

    def _read_sentences(self, corpus: Any) -> Iterator[Sentence]:
        words, rows = zip(*read_vectors(self._vectors_path))
        vectors = np.loadtxt(rows, dtype=np.float32, ndmin=2)
        sampler = NeighbourSampler(words, vectors, self._neighbour_count, self._power)
        sentences = list(super()._read_sentences(corpus))
        return generate_augmented_sentences(sentences, sampler, random.Random(self._seed))


@DatasetReader.register("held_out_errors")
class HeldOutErrorsReader(KwdlcKnpReader):
    """Jackknifing: adds the predictions of a generator that was trained without the sentence.

    The path is a list of folds, each `{corpus: ..., generator: ...}`, where `generator` is an
    archive trained without `corpus`. Its probabilities become the field `proposed`, on which
    `adversarial_pas` trains the validator instead of on its own generator's output.

    # Parameters

    reparse, auxiliary_cases, parser, token_indexers, encoding
        See `KwdlcKnpReader`.
    """

    def read(self, file_path: Any) -> Iterator[Instance]:
        for fold in file_path:
            teacher = Teacher(fold["generator"])
            for instances in batched(super().read(fold["corpus"]), _HELD_OUT_BATCH_SIZE):
                _add_proposed_fields(instances, teacher)
                yield from instances


def _add_proposed_fields(instances: Sequence[Instance], teacher: Teacher) -> None:
    sentences = [instance["examples"].metadata.sentence for instance in instances]
    # The teacher sorts the sentences by length.
    instance_by_id = dict(zip(map(id, sentences), instances))
    (outputs,) = teacher.predict_batches(sentences, len(sentences), torch.device("cpu"))
    examples, log_probabilities = outputs["examples"], outputs["log_probabilities"]
    is_candidate = log_probabilities.isfinite()
    probabilities = log_probabilities.exp().clamp_min(_MIN_PROBABILITY) * is_candidate
    predicate_counts = [len(example.predicates) for example in examples]
    for example, padded in zip(examples, probabilities.split(predicate_counts)):
        instance = instance_by_id[id(example.sentence)]
        candidate_count = instance["answers"].metadata.shape[2]
        instance.add_field("proposed", SlotsField(to_array(padded[:, :, :candidate_count]).copy()))

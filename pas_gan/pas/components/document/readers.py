"""The document model's readers: annotated, raw, pseudo-labelled and synthetic documents."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from allennlp.common import Tqdm
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import int_to_device
from allennlp.data import DatasetReader, Instance
from overrides import overrides

from pas_gan.io.errors import InputError
from pas_gan.io.files import read_lines
from pas_gan.numerics import sigmoid
from pas_gan.pas.components.document.fields import (
    WindowExample,
    WindowExampleField,
    WindowField,
    WindowIndexers,
)
from pas_gan.pas.components.document.model import DocumentAnalyzer, ForwardOutput
from pas_gan.pas.components.morphemes import MorphemeReader
from pas_gan.pas.document.document import Document, Prediction, split_into_parts
from pas_gan.pas.document.schema import NULL, Schema
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.features.document import EncoderInput, split_into_windows, strip_annotations
from pas_gan.pas.features.document_targets import (
    DocumentTargets,
    LabelledWindow,
    build_gold_targets,
    read_pseudo_labels,
    write_pseudo_labels,
)
from pas_gan.pas.features.parser import IGNORE_INDEX
from pas_gan.pas.features.synthetic_zeros import Statement, find_statements, generate_zero_pronouns
from pas_gan.pas.inference.analyzer import Analyzer
from pas_gan.pas.inference.parser import CHUNK_SIZE
from pas_gan.pas.knp.corpus import (
    is_knp_path,
    list_corpus_files,
    read_documents,
    validate_corpus_not_empty,
)
from pas_gan.pas.text.morphology import tokenize_text
from pas_gan.training import SeekableReader
from pas_gan.training.teacher import Teacher

_GIVEN_VALUES = ("parse", "phrases", "text")
# An annotated document is one instance, whose memory is quadratic in its phrase count.
_MAX_PHRASE_COUNT = 500
# The number of windows that are sorted by length together, and written as one block.
_PSEUDO_LABEL_BLOCK_SIZE = 4096
_MIN_STORED_PROBABILITY = 0.003


class WindowReader(MorphemeReader):
    """The base class of readers whose instance is a window of consecutive sentences."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._indexers = WindowIndexers(self.token_indexers)

    @overrides
    def apply_token_indexers(self, instance: Instance) -> None:
        instance["morphemes"].indexers = self._indexers

    def text_to_instance(self, sentences: Sequence[Sentence]) -> Instance:
        inputs = EncoderInput(sentences)
        example = WindowExample(inputs.tokens, inputs.sentence_lengths, inputs=inputs)
        return self._build_instance(example)

    def _build_instance(self, example: WindowExample) -> Instance:
        morphemes = WindowField(example.tokens, self._indexers)
        return Instance({"morphemes": morphemes, "examples": WindowExampleField(example)})


@DatasetReader.register("knp_documents")
class KnpDocumentsReader(WindowReader):
    """Reads an annotated KNP corpus, such as KWDLC, with one document per instance.

    # Parameters

    cases : `list[str]`
        The model's `cases`.
    exophors : `list[str]`
        The model's `exophors`.
    given : `str`, optional (default = `"phrases"`)
        The gold annotation in the model's input: the whole `parse`, the morphemes and `phrases`,
        or only the `text`, which MeCab tokenizes.
    token_indexers, encoding :
        As in `MorphemeReader`.
    """

    def __init__(
        self, cases: list[str], exophors: list[str], given: str = "phrases", **kwargs: Any
    ) -> None:
        if given not in _GIVEN_VALUES:
            raise ConfigurationError(f"given {given!r} is not one of {_GIVEN_VALUES}")
        super().__init__(**kwargs)
        self._schema = Schema(tuple(cases), tuple(exophors))
        self._given = given

    def _read(self, file_path: Any) -> Iterator[Instance]:
        for gold in read_documents(file_path, self.encoding):
            phrase_count = sum(len(sentence.phrases) for sentence in gold.sentences)
            if phrase_count > _MAX_PHRASE_COUNT:
                raise InputError(
                    f"document {gold.id!r} has {phrase_count} base phrases; "
                    f"the maximum is {_MAX_PHRASE_COUNT}",
                    gold.sentences[0].path,
                    gold.sentences[0].first_line,
                )
            if phrase_count:
                yield self._build_instance(self._build_gold_example(gold))

    def _build_gold_example(self, gold: Document) -> WindowExample:
        inputs = EncoderInput([strip_annotations(s, self._given) for s in gold.sentences])
        targets = build_gold_targets(gold, inputs, self._schema)
        return WindowExample(inputs.tokens, inputs.sentence_lengths, targets, inputs, gold)


@DatasetReader.register("raw_documents")
class RawDocumentsReader(WindowReader, SeekableReader):
    """Streams unlabelled windows from plain text with one document per line, or from KNP.

    # Parameters

    max_length : `int`, optional (default = `200`)
        A window with more morphemes is skipped.
    token_indexers, encoding :
        As in `MorphemeReader`.
    """

    def __init__(self, max_length: int = 200, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_length = max_length

    def validate_path(self, path: Any) -> None:
        validate_corpus_not_empty(path)

    def read_after(self, path: Any, position: Any) -> Iterator[tuple[Instance, Any]]:
        """A position is a file index and the number of instances read from that file."""
        start_index, skip_count = position or (0, 0)
        for file_index, file in enumerate(list_corpus_files(path)[start_index:], start=start_index):
            instances = enumerate(self._read_instances(file), start=1)
            for instance_count, instance in islice(instances, skip_count, None):
                yield instance, (file_index, instance_count)
            skip_count = 0

    def _read_instances(self, file: Path) -> Iterator[Instance]:
        return map(self.text_to_instance, self._read_windows(file))

    def _read_windows(self, file: Path) -> Iterator[Sequence[Sentence]]:
        documents: Iterable[Iterable[Sentence]]
        if is_knp_path(file):
            documents = (document.sentences for document in read_documents(file, self.encoding))
        else:
            documents = map(tokenize_text, read_lines(file, self.encoding))
        for document in documents:
            for sentences, _ in split_into_parts(document):
                lengths = [len(sentence.morphemes) for sentence in sentences]
                for start, _, end in split_into_windows(lengths):
                    if 0 < sum(lengths[start:end]) <= self.max_length:
                        yield sentences[start:end]


@DatasetReader.register("taught_documents")
class TaughtDocumentsReader(RawDocumentsReader):
    """`raw_documents` with pseudo-labels, for knowledge distillation (Hinton et al., 2015).

    The targets are the teacher's parse and link probabilities. Each file is labelled on first use,
    and cached.

    # Parameters

    teacher : `str`
        An archive or a serialization directory. It must have the student's cases and exophors.
    batch_size : `int`, optional (default = `32`)
        The number of windows in each of the teacher's batches.
    cuda_device : `int`, optional (default = `None`)
        The teacher's device, or -1 for the CPU. The default is a GPU if one is available. It is not
        the trainer's device, since building the vocabulary labels the data before a trainer exists.
    mixed_precision : `bool`, optional (default = `False`)
        Whether the teacher runs in mixed precision.
    cache_directory : `str`, optional (default = `None`)
        The default is `pas_gan` in the user's cache directory.
    cases : `list[str]`, optional (default = `None`)
        The student's `cases`. A teacher with other cases is rejected.
    max_length, token_indexers, encoding :
        As in `raw_documents`.
    """

    def __init__(
        self,
        teacher: str,
        batch_size: int = 32,
        cuda_device: int | None = None,
        mixed_precision: bool = False,
        cache_directory: str | None = None,
        cases: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._teacher = Teacher(teacher, cache_directory, mixed_precision, submodule="generator")
        self._batch_size = batch_size
        self._cuda_device = cuda_device
        self._cases = cases

    def _read_instances(self, file: Path) -> Iterator[Instance]:
        with open(self.get_label_file(file), "rb") as label_file:
            for window in read_pseudo_labels(label_file):
                yield self._build_instance(WindowExample(*window))

    def get_label_file(self, file: Path) -> Path:
        """Return the path of the cached pseudo-labels of `file`, which are written if missing."""

        def write_labels(path: Path) -> None:
            teacher_cases = list(self._teacher.model.schema.cases)
            if self._cases not in (None, teacher_cases):
                raise ConfigurationError(
                    f"the teacher has cases {teacher_cases}, but the student has {self._cases}"
                )
            windows = Tqdm.tqdm(self._read_windows(file), desc=f"labelling {file.name}")
            with open(path, "wb") as output:
                for block in batched(windows, _PSEUDO_LABEL_BLOCK_SIZE):
                    write_pseudo_labels(list(self._label_windows(block)), output)

        settings = [self.encoding, self.max_length, self._cases]
        return self._teacher.get_label_file(file, settings, ".labels", write_labels)

    def _label_windows(self, windows: Iterable[Sequence[Sentence]]) -> Iterator[LabelledWindow]:
        """The results are sorted by length. The data stream shuffles them."""
        device_index = self._cuda_device
        if device_index is None:
            device_index = 0 if torch.cuda.is_available() else -1
        device, teacher = int_to_device(device_index), self._teacher
        for outputs in teacher.predict_batches(windows, self._batch_size, device):
            yield from _build_pseudo_labels(outputs["predicted"], teacher.model)


def _build_pseudo_labels(
    output: ForwardOutput, teacher: DocumentAnalyzer
) -> Iterator[LabelledWindow]:
    batch, table, tags = output.batch, output.table, teacher.retagger.tags
    head_logits, type_logits, predicate_logits, probabilities = teacher.normalize_scores(output)
    phrase_mask = batch.build_phrase_mask(table)
    is_stored = (probabilities >= _MIN_STORED_PROBABILITY) & phrase_mask[..., None, None]
    is_stored[..., NULL] = False
    # Shape: (link_count, 4), as (window, phrase, relation, candidate)
    links, link_weights = np.argwhere(is_stored), probabilities[is_stored]
    link_edges = np.searchsorted(links[:, 0], np.arange(len(batch.examples) + 1))
    boundaries = output.boundary_logits.argmax(-1).cpu().numpy()
    tag_ids = output.tag_logits.argmax(-1).cpu().numpy()
    heads, dependency_types = head_logits.argmax(-1), type_logits.argmax(-1)
    is_predicate = sigmoid(predicate_logits)
    is_root = table.get_root_mask()
    entity_labels = np.full(len(boundaries), IGNORE_INDEX)
    if output.entity_logits is not None:
        entity_labels = output.entity_logits.argmax(-1).cpu().numpy()

    token_start = 0
    bounds = table.get_window_bounds(batch.windows)
    for row, (example, (start, _, end)) in enumerate(zip(batch.examples, bounds)):
        token_slice = slice(token_start, token_start := token_start + len(example.tokens))
        phrases, link_slice = np.arange(end - start), slice(*link_edges[row : row + 2])
        targets = DocumentTargets(
            boundaries[token_slice].astype(np.int8),
            [tags[tag_id] for tag_id in tag_ids[token_slice].tolist()],
            entity_labels[token_slice].astype(np.int8),
            np.where(is_root[start:end], 0, heads[row, phrases] - phrases).astype(np.int16),
            dependency_types[row, phrases].astype(np.int8),
            is_predicate[row, phrases].astype(np.float16),
            links[link_slice, 1:].astype(np.int16),
            link_weights[link_slice].astype(np.float16),
            is_soft=True,
        )
        yield LabelledWindow(example.tokens, example.sentence_lengths, targets)


@DatasetReader.register("made_zeros")
class MadeZerosReader(WindowReader):
    """Data augmentation with synthetic zero pronouns, by deleting overt subjects from plain text.

    An instance is a few sentences with the same subject, which only the first sentence retains.

    # Parameters

    analyzer : `str`, optional (default = `None`)
        The exported document model that finds the overt subjects. The default is the bundled one.
    seed : `int`, optional (default = `0`)
        The random seed for sampling sentences.
    cases, exophors : `list[str]`, optional (default = `None`)
        Those of the model in training. The defaults are those of `analyzer`.
    token_indexers, encoding :
        As in `MorphemeReader`.
    """

    def __init__(
        self,
        analyzer: str | None = None,
        seed: int = 0,
        cases: list[str] | None = None,
        exophors: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._analyzer_path = analyzer
        self._seed = seed
        self._cases = cases
        self._exophors = exophors

    def _read(self, file_path: Any) -> Iterator[Instance]:
        files = list_corpus_files(file_path)
        lines = (line for file in files for line in read_lines(file, self.encoding))
        analyzer = Analyzer.load(self._analyzer_path)
        default = analyzer.model.schema
        schema = Schema(
            tuple(self._cases or default.cases), tuple(self._exophors or default.exophors)
        )
        predictions = self._analyze_statements(analyzer, find_statements(lines))
        for window in generate_zero_pronouns(predictions, schema, random.Random(self._seed)):
            yield self._build_instance(WindowExample(*window))

    def _analyze_statements(
        self, analyzer: Analyzer, statements: list[Statement]
    ) -> Iterator[tuple[Statement, Prediction]]:
        for chunk in batched(statements, CHUNK_SIZE):
            analyses = analyzer.analyze_many(statement.text for statement in chunk)
            for statement, analysis in zip(chunk, analyses):
                if len(analysis) == 1:
                    yield statement, analysis[0].prediction

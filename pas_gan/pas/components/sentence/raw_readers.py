"""The sentence model's streaming dataset readers for unlabelled text."""

from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

from allennlp.common import Tqdm
from allennlp.data import DatasetReader, Instance

from pas_gan.io.cache import get_cached_file
from pas_gan.io.lines import START_POSITION, open_lines
from pas_gan.pas.components.layers import to_array
from pas_gan.pas.components.sentence.readers import SentenceReader, SlotsField
from pas_gan.pas.document.schema import find_predicates
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.knp.corpus import is_knp_path, list_corpus_files, validate_corpus_not_empty
from pas_gan.pas.knp.reader import parse_block, read_knp, split_blocks
from pas_gan.pas.knp.slots import format_teacher_tag, read_teacher_tags
from pas_gan.pas.knp.writer import format_sentence
from pas_gan.training import SeekableReader
from pas_gan.training.teacher import Teacher

# This many sentences are sorted by length before batching, to reduce padding.
_SORT_BUFFER_SIZE = 2048
_TEACHER_BATCH_SIZE = 48


@DatasetReader.register("raw_corpus")
class RawCorpusReader(SentenceReader, SeekableReader):
    """Streams the raw corpus for the semi-supervised training of Kurita et al. (2018).

    A `.knp` file is read without its labels. Any other file is plain text, which is parsed once
    and cached as KNP. Sentences without a predicate are skipped.

    # Parameters

    max_phrases : `int`, optional (default = `30`)
        Sentences with more base phrases are skipped, since their cost is quadratic in the length.
    cache_directory : `str`, optional (default = `None`)
        The default is `pas_gan` in the user's cache directory.
    parser, token_indexers, encoding
        See `SentenceReader`.
    """

    def __init__(
        self, max_phrases: int = 30, cache_directory: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.max_phrases = max_phrases
        self.cache_directory = cache_directory

    def validate_path(self, path: Any) -> None:
        validate_corpus_not_empty(path)

    def read_after(self, path: Any, position: Any) -> Iterator[tuple[Instance, Any]]:
        """`position` is (index of the corpus file, path of its KNP, offset in that KNP)."""
        first_index, knp_path, offset = position or (0, None, START_POSITION)
        sources = list_corpus_files(path)
        for file_index, source in enumerate(sources[first_index:], start=first_index):
            # The stored path avoids a cache lookup, which would hash the whole source file.
            if not (knp_path and Path(knp_path).exists()):
                knp_path = str(self._prepare_knp_file(source))
            with open_lines(knp_path, self._get_encoding(Path(knp_path), source), offset) as lines:
                for block in split_blocks(lines, knp_path, lines.next_line_number):
                    if self._is_trainable(sentence := parse_block(block)):
                        next_position = file_index, knp_path, lines.get_position()
                        yield self._build_instance(sentence), next_position
            knp_path, offset = None, START_POSITION

    def _get_encoding(self, knp_path: Path, source: Path) -> str:
        return self.encoding if knp_path == source else "utf-8"

    def _is_trainable(self, sentence: Sentence) -> bool:
        return len(sentence.phrases) <= self.max_phrases and bool(find_predicates(sentence))

    def _build_instance(self, sentence: Sentence) -> Instance:
        return self.text_to_instance(sentence)

    def _prepare_knp_file(self, source: Path) -> Path:
        """Return `source` if it is KNP, or else the path of its cached parse."""
        if is_knp_path(source):
            return source

        def write_parses(path: Path) -> None:
            sentences = self.parser.parse_file(source, self.encoding)
            progress = Tqdm.tqdm(sentences, desc="parsing", unit=" sentences")
            _write_knp(path, map(format_sentence, progress))

        inputs = [source, self.parser_path]
        return get_cached_file(self.cache_directory, inputs, self.encoding, ".knp", write_parses)


@DatasetReader.register("teacher_labelled")
class TeacherLabelledReader(RawCorpusReader):
    """`raw_corpus` with a teacher's probabilities, for distillation (Hinton et al., 2015).

    Each file is labelled when it is first read, on the trainer's device, and cached.

    # Parameters

    teacher : `str`
        The path of the teacher's archive or serialization directory.
    use_amp : `bool`, optional (default = `False`)
        Run the teacher in mixed precision.
    max_phrases, cache_directory, parser, token_indexers, encoding
        See `RawCorpusReader`.
    """

    def __init__(self, teacher: str, use_amp: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._teacher = Teacher(teacher, self.cache_directory, mixed_precision=use_amp)

    def _build_instance(self, sentence: Sentence) -> Instance:
        instance = self.text_to_instance(sentence)
        predicates = instance["examples"].metadata.predicates
        instance.add_field("teacher", SlotsField(read_teacher_tags(sentence, predicates)))
        return instance

    def _prepare_knp_file(self, source: Path) -> Path:
        parsed_path = super()._prepare_knp_file(source)

        def write_labels(path: Path) -> None:
            sentences = read_knp(parsed_path, self._get_encoding(parsed_path, source))
            progress = Tqdm.tqdm(filter(self._is_trainable, sentences), desc="labelling")
            _write_knp(path, self._label_sentences(progress))

        return self._teacher.get_label_file(parsed_path, self.max_phrases, ".knp", write_labels)

    def _label_sentences(self, sentences: Iterable[Sentence]) -> Iterator[str]:
        """Yield KNP with teacher tags, sorted by length. The data stream shuffles it again."""
        for buffer in batched(sentences, _SORT_BUFFER_SIZE):
            for outputs in self._teacher.predict_batches(buffer, _TEACHER_BATCH_SIZE, self.device):
                tags = map(format_teacher_tag, to_array(outputs["log_probabilities"].exp()))
                for example in outputs["examples"]:
                    tag_by_predicate = {predicate: next(tags) for predicate in example.predicates}
                    yield format_sentence(example.sentence, tag_by_predicate)


def _write_knp(path: Path, blocks: Iterable[str]) -> None:
    with open(path, "w", encoding="utf-8", newline="") as output:
        output.writelines(blocks)

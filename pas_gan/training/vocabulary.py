"""The `recoverable` vocabulary, and the reader of word2vec, fastText and GloVe text files."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import multimode
from tempfile import TemporaryDirectory
from typing import Any

from allennlp.data import Instance, Vocabulary
from allennlp.modules.token_embedders.embedding import EmbeddingsTextFile
from overrides import overrides

from pas_gan.io.errors import InputError

_NOT_TEXT_MESSAGE = (
    "is not UTF-8 text in word2vec's format; convert a binary file with gensim: "
    "KeyedVectors.load_word2vec_format(OLD, binary=True).save_word2vec_format(NEW)"
)
_SAMPLE_LINE_COUNT = 100


@Vocabulary.register("recoverable", constructor="from_instances")
class RecoverableVocabulary(Vocabulary):
    """A vocabulary that `--recover` loads from disk. AllenNLP's default recounts every corpus.

    It also validates the files of `pretrained_files`.

    # Parameters

    instances : `Iterable[Instance]`
        The instances to count. AllenNLP passes them.
    serialization_dir : `str`, optional (default = `None`)
        The run's directory. AllenNLP passes it.
    **kwargs
        The other arguments of AllenNLP's `Vocabulary.from_instances`.
    """

    _recovered_directory: Path | None = None

    @classmethod
    def from_instances(
        cls, instances: Iterable[Instance], serialization_dir: str | None = None, **kwargs: Any
    ) -> Vocabulary:
        # Only a checkpoint proves that the vocabulary was written completely.
        if serialization_dir is None or not any(Path(serialization_dir).glob("model_state_*.th")):
            with TemporaryDirectory() as temporary_directory:
                vector_files = kwargs.pop("pretrained_files", None) or {}
                word_lists = _write_word_lists(vector_files, temporary_directory)
                return super().from_instances(instances, pretrained_files=word_lists, **kwargs)
        directory = Path(serialization_dir, "vocabulary")
        vocabulary = cls.from_files(directory, kwargs.get("padding_token"), kwargs.get("oov_token"))
        vocabulary._recovered_directory = directory
        return vocabulary

    @overrides
    def save_to_files(self, directory: str) -> None:
        # A run that is killed while rewriting these files could not be recovered.
        if Path(directory) != self._recovered_directory:
            super().save_to_files(directory)


def _write_word_lists(vector_files: dict[str, str], directory: str) -> dict[str, str]:
    """Write replacements for `pretrained_files`: AllenNLP would read `New York` as `New`."""
    word_lists = {}
    for index, (namespace, path) in enumerate(vector_files.items()):
        word_list = Path(directory, f"{index}.txt")
        word_list.write_text("".join(f"{word} -\n" for word, _ in read_vectors(path)), "utf-8")
        word_lists[namespace] = str(word_list)
    return word_lists


def read_vectors(path: str) -> Iterator[tuple[str, str]]:
    """Yield each word with its unparsed vector. Keys that contain a space are skipped."""
    dimension = _infer_dimension(path)
    for line_number, line in _read_numbered_lines(path):
        word, _, vector = line.partition(" ")
        if (value_count := line.count(" ")) == dimension:
            yield word, vector
        elif value_count < dimension:
            raise InputError(
                f"has dimension {value_count}; expected {dimension}", path, line_number
            )


def _read_numbered_lines(path: str) -> Iterator[tuple[int, str]]:
    try:
        with EmbeddingsTextFile(path) as lines:
            first_line_number = 1 if lines.num_tokens is None else 2
            for line_number, line in enumerate(lines, start=first_line_number):
                if line := line.rstrip(" \r\n"):
                    yield line_number, line
    except UnicodeDecodeError:
        raise InputError(_NOT_TEXT_MESSAGE, path) from None
    except StopIteration:  # AllenNLP reads the header of an empty file with `next`
        return


def _infer_dimension(path: str) -> int:
    lines = [line for _, line in islice(_read_numbered_lines(path), _SAMPLE_LINE_COUNT)]
    if not lines:
        raise InputError("contains no word vectors", path)
    if lines[0].startswith("\ufeff"):
        raise InputError("begins with a byte-order mark, which AllenNLP does not strip", path)
    if not re.search(r" [-+.\deE]+$", lines[0]):
        raise InputError(_NOT_TEXT_MESSAGE, path)
    return min(multimode(line.count(" ") for line in lines))

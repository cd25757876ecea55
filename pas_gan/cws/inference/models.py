"""The interfaces of segmentation models, and loading from files, directories and archives."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from pas_gan.bundled import BUNDLED
from pas_gan.cws.dictionary.general import CategoryDictionary
from pas_gan.cws.inference import gcnn_model
from pas_gan.cws.inference.gcnn_model import GcnnModel
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.text.batch import CharacterBatch
from pas_gan.io.archives import load_archive
from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, open_binary
from pas_gan.io.model_file import read_model_kind

if TYPE_CHECKING:
    from allennlp.models.archival import Archive

BUNDLED_NGRAM_MODEL = BUNDLED / "zh" / "segmenter.model"
BUNDLED_BASE_MODEL = BUNDLED / "zh" / "base.model"

# The model's name in an output directory of `pas-gan adapt`, and in one of `allennlp train`.
MODEL_FILE_NAME = "segmenter.model"
ARCHIVE_FILE_NAME = "model.tar.gz"

_GZIP_MAGIC = b"\x1f\x8b"


class SegmentationModel(Protocol):
    def predict_boundaries(self, batch: CharacterBatch) -> np.ndarray:
        """Return whether each position is a word boundary, under the batch's constraints."""


class Teacher(SegmentationModel, Protocol):
    """A model that also predicts probabilities, which word mining and distillation require."""

    @property
    def known_words(self) -> Collection[str]:
        """The half-width vocabulary of its labelled training data."""

    @property
    def simplifies(self) -> bool:
        """Whether it looks up Traditional characters in their Simplified form."""

    def predict_probabilities(self, batch: CharacterBatch) -> np.ndarray:
        """Return each position's boundary probability, under the batch's constraints."""


@dataclass
class Ensemble:
    """A weighted mean of `teachers`. The first has `first_weight`; the others share the rest."""

    teachers: Sequence[Teacher]
    first_weight: float = 0.7

    @property
    def known_words(self) -> Collection[str]:
        return {word for teacher in self.teachers for word in teacher.known_words}

    @property
    def simplifies(self) -> bool:
        return all(teacher.simplifies for teacher in self.teachers)

    def predict_boundaries(self, batch: CharacterBatch) -> np.ndarray:
        return self.predict_probabilities(batch) > 0.5

    def predict_probabilities(self, batch: CharacterBatch) -> np.ndarray:
        first, *others = (teacher.predict_probabilities(batch) for teacher in self.teachers)
        if not others:
            return first
        return self.first_weight * first + (1 - self.first_weight) * np.mean(others, axis=0)


def load_model(path: StrPath | None) -> SegmentationModel:
    """Load any segmentation model. The default is the bundled hashed n-gram model."""
    file = find_model_file(path)
    if _is_archive(file):
        return extract_teacher(load_archive(file), file, allow_mixed_precision=False)
    if read_model_kind(file) == gcnn_model.KIND:
        return load_teacher(file)
    return HashedNgramModel.load(file)


def load_teacher(path: StrPath | None) -> Teacher:
    """Load a neural model. The default is an ensemble of the two bundled models."""
    if path is None:
        # The n-gram model had far more training text, and the network has a wider context.
        teachers = [HashedNgramModel.load(BUNDLED_NGRAM_MODEL), load_teacher(BUNDLED_BASE_MODEL)]
        return Ensemble(teachers, first_weight=0.6)
    file = find_model_file(path)
    if _is_archive(file):
        return extract_teacher(load_archive(file), file)
    return GcnnModel.load(file).to_tagger()


def load_category_dictionary() -> CategoryDictionary:
    """Load the general dictionary that is stored in the bundled base model."""
    embedding = GcnnModel.load(BUNDLED_BASE_MODEL).dictionary_embedding
    assert embedding is not None
    return embedding.dictionary


def find_model_file(path: StrPath | None) -> Path:
    """Return `path`, the model in it if it is a directory, or the bundled model for `None`."""
    file = Path(path or BUNDLED_NGRAM_MODEL)
    if not file.is_dir():
        return file
    for name in (MODEL_FILE_NAME, ARCHIVE_FILE_NAME):
        if (file / name).is_file():
            return file / name
    raise InputError(f"is a directory with neither {MODEL_FILE_NAME} nor {ARCHIVE_FILE_NAME}", path)


def extract_teacher(archive: Archive, path: Path, allow_mixed_precision: bool = True) -> Teacher:
    """Return the model of `archive`, which was loaded from `path`.

    allow_mixed_precision: whether a model that was trained in mixed precision also runs in it.
    """
    if not hasattr(archive.model, "as_teacher"):
        model_type = archive.config.as_dict(quiet=True)["model"]["type"]
        raise InputError(f"its model is {model_type}, not a Chinese segmenter", path)
    return archive.model.eval().as_teacher(allow_mixed_precision and uses_mixed_precision(archive))


def uses_mixed_precision(archive: Archive) -> bool:
    return archive.config.as_dict(quiet=True)["trainer"].get("use_amp", False)


def _is_archive(file: Path) -> bool:
    with open_binary(file) as stream:
        return stream.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC

"""The file format of exported models, and pickling a loaded model by its file's path.

A model file is a ZIP archive of one JSON header and plain `.npy` arrays. Loading one unpickles
nothing and extracts nothing to disk.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np

from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, open_binary
from pas_gan.io.output import write_atomically

_HEADER_NAME = "header.json"
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class ModelFile:
    kind: str
    version: int
    metadata: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray]

    def save(self, path: StrPath) -> None:
        header = {"kind": self.kind, "version": self.version, "metadata": self.metadata}
        with write_atomically(path) as partial_path, zipfile.ZipFile(partial_path, "w") as archive:
            archive.writestr(_create_entry(_HEADER_NAME), json.dumps(header, ensure_ascii=False))
            for name, array in self.arrays.items():
                with archive.open(_create_entry(f"{name}.npy"), "w") as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)

    @classmethod
    def load(cls, path: StrPath, kind: str, newest_version: int) -> ModelFile:
        """Read a model of `kind`, whose format version must be at most `newest_version`."""
        with _open_zip(path) as archive:
            header = json.loads(archive.read(_HEADER_NAME))
            version = int(header["version"])
            # Checked before the arrays are read, since a newer format may store them differently.
            if header["kind"] != kind:
                raise InputError(f"holds a {header['kind']} model, not a {kind} model", path)
            if version > newest_version:
                raise InputError(
                    f"has format version {version}, and this program reads up to "
                    f"{newest_version}; upgrade pas_gan",
                    path,
                )
            arrays = {
                # `zipfile` verifies a member's CRC only when it is read to the end.
                name.removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
                if name != _HEADER_NAME
            }
            metadata = _RequiredKeys(header["metadata"], path, "metadata key")
            return cls(kind, version, metadata, _RequiredKeys(arrays, path, "array"))


def read_model_kind(path: StrPath) -> str | None:
    """Return the `kind` in a model file's header, or `None` if `path` is not a model file."""
    try:
        with _open_zip(path) as archive:
            return json.loads(archive.read(_HEADER_NAME))["kind"]
    except InputError:
        return None


class _RequiredKeys(dict):
    """A model file's metadata or arrays, in which a missing key raises `InputError`."""

    def __init__(self, items: Mapping[str, Any], path: StrPath, item_type: str) -> None:
        super().__init__(items)
        self.path = path
        self.item_type = item_type

    def __missing__(self, key: str) -> NoReturn:
        raise InputError(f"the model file lacks the {self.item_type} {key!r}", self.path)


@contextmanager
def _open_zip(path: StrPath) -> Iterator[zipfile.ZipFile]:
    try:
        with open_binary(path) as file, zipfile.ZipFile(file) as archive:
            yield archive
    except InputError:
        raise
    except _CORRUPTION_ERRORS:
        raise InputError(
            "truncated, or not a pas-gan model file (`pas-gan export` converts an archive to one)",
            path,
        ) from None


def _create_entry(name: str) -> zipfile.ZipInfo:
    """Create an entry with a fixed timestamp, so that saving is reproducible."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


class _FileVersion(NamedTuple):
    path: str
    size: int
    modified_ns: int

    @classmethod
    def from_path(cls, path: StrPath) -> _FileVersion:
        if not os.path.isfile(path):
            return cls("", 0, 0)  # a pipe cannot be read again
        status = os.stat(path)
        return cls(os.path.realpath(path), status.st_size, status.st_mtime_ns)

    def is_current(self) -> bool:
        return bool(self.path) and self == self.from_path(self.path)


@dataclass(frozen=True)
class ModelPaths:
    """The model files that an object was loaded from. `None` means a bundled model."""

    versions: tuple[_FileVersion | None, ...]

    def is_bundled(self) -> bool:
        return not any(self.versions)

    def find_changed_paths(self) -> list[str]:
        return [version.path for version in self.versions if version and not version.is_current()]

    def get_paths(self) -> list[str | None]:
        if changed := self.find_changed_paths():
            raise InputError("has changed since its path was sent to another process", changed[0])
        return [version.path if version else None for version in self.versions]


class PicklableByPath:
    """A mixin that chooses between pickling an object's models by path and by value.

    `multiprocessing` pickles an object again for each task, so a local worker receives the paths
    of the model files and loads them once. Any other pickle may outlive the files or leave the
    machine, so it contains every model except the bundled ones.
    """

    _model_paths: ModelPaths | None = None

    def _set_model_paths(self, *paths: StrPath | None) -> None:
        versions = tuple(_FileVersion.from_path(path) if path else None for path in paths)
        self._model_paths = ModelPaths(versions)
        if not self._model_paths.is_bundled():
            from multiprocessing.reduction import ForkingPickler  # slow to import

            ForkingPickler.register(type(self), PicklableByPath._reduce_for_local_process)

    def _reduce(self, by_path: bool) -> tuple[Any, ...]:
        """Return the value of `__reduce__`, with the models by path or by value."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduce(bool(self._model_paths and self._model_paths.is_bundled()))

    def _reduce_for_local_process(self) -> tuple[Any, ...]:
        return self._reduce(bool(self._model_paths and not self._model_paths.find_changed_paths()))

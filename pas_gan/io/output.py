"""Write output files atomically, so that an incomplete file never has its final name.

A result is written to a hidden temporary file, `.NAME.N.partial`, and then renamed. The writer
holds a lock on that file, which the kernel releases when the writer dies, even by SIGKILL or on a
shared file system. An unlocked partial file is therefore stale.

Streams (open descriptors, pipes and devices) are written directly, and never replaced.
"""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, is_gzip
from pas_gan.io.protection import (
    copy_permissions,
    get_denied_bits,
    get_file_id,
    raise_suppressed_error,
)

STDOUT_DESCRIPTOR = 1

_DESCRIPTORS_BY_NAME = {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}
_DESCRIPTOR_PATH = re.compile(r"(?:/dev|/proc/(?:self|thread-self))/fd/(\d+)")
_MAX_SYMLINK_DEPTH = 40
# Keeps the name of a partial file within 255 bytes, at 4 bytes a character.
_MAX_NAME_LENGTH = 56


@contextmanager
def open_output(path: StrPath | None, source_paths: Sequence[StrPath] = ()) -> Iterator[TextIO]:
    """Open a UTF-8 stream to standard output (`None` or `-`), or atomically to a file or `.gz`."""
    if path is None or get_descriptor(path) == STDOUT_DESCRIPTOR:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        yield sys.stdout
        sys.stdout.flush()
        return
    with ExitStack() as stack:
        data: Any
        if _is_stream(path):
            data = stack.enter_context(_open_stream(path))
        else:
            partial_path = stack.enter_context(write_atomically(path, source_paths))
            data = stack.enter_context(open(partial_path, "wb"))
        if is_gzip(path):
            # Without a name or a timestamp in the header, the output is reproducible.
            data = gzip.GzipFile("", "wb", compresslevel=6, fileobj=data, mtime=0)
        yield stack.enter_context(io.TextIOWrapper(data, "utf-8", newline="\n"))


@contextmanager
def write_atomically(path: StrPath, source_paths: Sequence[StrPath] = ()) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` if the block raises no exception.

    The file keeps the mode of the one that it replaces, but gets no more permissions than
    `source_paths`, the inputs that it is derived from.
    """
    if _is_stream(path):
        import shutil  # slow to import, and seldom needed
        import tempfile

        with _open_stream(path) as stream, tempfile.TemporaryDirectory() as directory:
            yield (temporary_path := Path(directory, "output"))
            with open(temporary_path, "rb") as content:
                shutil.copyfileobj(content, stream)
        return
    final_path = validate_output_path(path)
    replaced = final_path.stat() if final_path.exists() else None
    denied_bits = get_denied_bits(source_paths, final_path)
    mode = 0o600 if replaced else 0o666 & ~denied_bits
    with _create_partial_file(final_path, mode) as partial_path:
        yield partial_path
        raise_suppressed_error()
        if replaced:
            copy_permissions(replaced, partial_path, denied_bits)
        os.replace(partial_path, final_path)


def validate_output_path(path: StrPath) -> Path:
    """Return `path` with symlinks resolved, or raise `InputError` if it cannot be written."""
    final_path = Path(os.path.realpath(path))
    if _is_stream(path):
        return final_path
    if final_path.is_dir():
        raise InputError("is a directory; expected a file", path)
    if not final_path.parent.is_dir():
        raise InputError(f"the directory {final_path.parent} does not exist", path)
    if not os.access(final_path.parent, os.W_OK):
        raise InputError(f"the directory {final_path.parent} is write-protected", path)
    if final_path.exists() and not os.access(final_path, os.W_OK):
        raise InputError("is write-protected", path)
    return final_path


def get_descriptor(path: StrPath | None) -> int | None:
    """Return the open descriptor that the output `path` refers to, if any.

    Replacing the file behind a descriptor would lose the content that `>>` appends to.
    """
    if path is None:
        return STDOUT_DESCRIPTOR
    name = os.fspath(path)
    for _ in range(_MAX_SYMLINK_DEPTH):
        if (descriptor := _DESCRIPTORS_BY_NAME.get(name.replace(os.sep, "/"))) is not None:
            return descriptor
        directory = os.path.realpath(os.path.dirname(name)).replace(f"/{os.getpid()}/", "/self/")
        if match := _DESCRIPTOR_PATH.fullmatch(f"{directory}/{os.path.basename(name)}"):
            return int(match[1])
        if not os.path.islink(name):
            break
        name = os.path.join(os.path.dirname(name), os.readlink(name))
    file_id = get_file_id(path)
    return next((number for number in (1, 2) if file_id and get_file_id(number) == file_id), None)


def _is_stream(path: StrPath) -> bool:
    is_special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return is_special or get_descriptor(path) is not None


def _open_stream(path: StrPath) -> BinaryIO:
    descriptor = get_descriptor(path)
    return open(path, "wb") if descriptor is None else open(descriptor, "wb", closefd=False)


@contextmanager
def _create_partial_file(final_path: Path, mode: int) -> Iterator[Path]:
    """Yield an empty, locked file next to `final_path`. It is removed unless it was renamed."""
    for index in count():
        path = final_path.with_name(f".{final_path.name[:_MAX_NAME_LENGTH]}.{index}.partial")
        _remove_if_stale(path)
        with suppress(FileExistsError):
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
            file_id = get_file_id(descriptor)
            with suppress(OSError):  # a file system without locks
                _lock_file(descriptor, blocking=True)
            if get_file_id(path) == file_id:  # else another writer removed it before the lock
                break
            os.close(descriptor)
    if sys.platform == "win32":
        os.close(descriptor)  # Windows cannot rename an open file
    try:
        yield path
    finally:
        if get_file_id(path) == file_id:
            path.unlink()
        if sys.platform != "win32":
            os.close(descriptor)


def remove_stale_partials(directory: StrPath) -> None:
    """Remove the partial files of killed writers from `directory`, recursively."""
    for path in Path(directory).rglob(".*.[0-9]*.partial"):
        _remove_if_stale(path)


def _remove_if_stale(path: Path) -> None:
    if get_file_id(path) is None:
        return
    with suppress(OSError), open(os.open(path, os.O_WRONLY), "wb") as file:
        _lock_file(file.fileno(), blocking=False)
        if sys.platform == "win32":
            file.close()  # on Windows, `unlink` fails while the writer has the file open
        if file.closed or get_file_id(path) == get_file_id(file.fileno()):
            path.unlink()


def _lock_file(descriptor: int, blocking: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))

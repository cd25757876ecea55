"""Protect a command's inputs from being overwritten, and from being disclosed by its outputs.

Overwriting: Python raises an audit event for every `open`. An audit hook therefore checks each
file that is actually read, by any library, whether it was an argument, was listed in a split or
was found in a directory.

Disclosure: users who cannot read an input get no access to the files derived from it.
"""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pas_gan.io.errors import InputError
from pas_gan.io.files import STANDARD_STREAM, StrPath, get_display_name

type PathOrDescriptor = StrPath | int
type FileId = tuple[int, int]

_STDIN_DESCRIPTOR = 0


@dataclass
class _ProtectedOutputs:
    """The existing outputs of one `protect_outputs` block, and the error raised for them."""

    by_file_id: dict[FileId, PathOrDescriptor]
    error: InputError | None = None


_protected_stack: list[_ProtectedOutputs] = []

# The permission bits that the inputs of the current command deny.
_command_denied_bits = 0


def get_file_id(file: PathOrDescriptor) -> FileId | None:
    """Return the device and inode of a regular file, or `None` for anything else."""
    try:
        status = os.stat(file)
    except OSError, ValueError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def protect_outputs(*outputs: PathOrDescriptor) -> Iterator[None]:
    """Inside the block, reading the current content of any of `outputs` raises `InputError`."""
    by_file_id = {file_id: output for output in outputs if (file_id := get_file_id(output))}
    if by_file_id:
        _install_audit_hook()
    _protected_stack.append(_ProtectedOutputs(by_file_id))
    try:
        yield
    finally:
        _protected_stack.pop()


def validate_inputs(*inputs: PathOrDescriptor | None) -> None:
    """Raise `InputError` if one of `inputs` is a protected output.

    The audit hook calls this for each file that is opened. Call it directly to fail early.
    """
    for file in inputs:
        is_stdin = file == _STDIN_DESCRIPTOR or str(file) == STANDARD_STREAM
        if file is None or not (file_id := get_file_id(_STDIN_DESCRIPTOR if is_stdin else file)):
            continue
        for outputs in _protected_stack:
            output = outputs.by_file_id.get(file_id)
            # Once an output has been replaced, another file may reuse its inode.
            if output is not None and get_file_id(output) == file_id:
                name = get_display_name(STANDARD_STREAM if is_stdin else str(file))
                message = "is both an input and the output; choose another output"
                outputs.error = InputError(message, name)
                raise outputs.error


def raise_suppressed_error() -> None:
    """Raise the audit hook's error again, in case a library caught it. Call before a rename."""
    for outputs in _protected_stack:
        if outputs.error:
            raise outputs.error


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_audit_open)


def _audit_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _protected_stack and not arguments[2] & os.O_WRONLY:
        validate_inputs(arguments[0])


def get_denied_bits(inputs: Iterable[StrPath | None] = (), output: StrPath | None = None) -> int:
    """Return the permission bits of users who cannot read one of `inputs` or the command's inputs.

    A file is also unreadable below a directory without search permission. Such a directory is
    ignored if it contains `output` too, since it then protects both: a home directory, typically.
    """
    denied_bits = _command_denied_bits
    directories: set[Path] = set()
    for path in filter(None, inputs if os.name == "posix" else ()):
        is_stdin = str(path) == STANDARD_STREAM
        try:
            status = os.stat(_STDIN_DESCRIPTOR if is_stdin else path)
        except OSError:
            continue  # the reader of `path` reports the error
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            denied_bits |= _get_bits_without(status, stat.S_IRGRP, stat.S_IROTH)
            directories.add(Path(os.path.realpath("/dev/stdin" if is_stdin else path)).parent)
    ancestors = {path for directory in directories for path in (directory, *directory.parents)}
    if output is not None:
        real_output = Path(os.path.realpath(output))
        ancestors -= {real_output, *real_output.parents}
    for directory in filter(os.path.isdir, ancestors):
        denied_bits |= _get_bits_without(directory.stat(), stat.S_IXGRP, stat.S_IXOTH)
    return denied_bits


def _get_bits_without(status: os.stat_result, group_bit: int, other_bit: int) -> int:
    """Return all permission bits of the user classes that lack a permission in `status`."""
    if status.st_mode & other_bit:
        return 0
    # New files belong to the process's group, which need not be the input's.
    is_group_allowed = status.st_mode & group_bit and status.st_gid == os.getegid()
    return stat.S_IRWXO | (0 if is_group_allowed else stat.S_IRWXG)


def restrict_permissions(inputs: Iterable[StrPath | None], output: StrPath | None = None) -> None:
    """From now on, create no file with more permissions than `inputs`; see `get_denied_bits`.

    This changes the umask, so call it inside a `preserve_permissions` block.
    """
    global _command_denied_bits
    _command_denied_bits = get_denied_bits(inputs, output)
    os.umask(get_umask() | _command_denied_bits)


@contextmanager
def preserve_permissions() -> Iterator[None]:
    """Undo the block's calls of `restrict_permissions` when it exits."""
    global _command_denied_bits
    denied_bits, umask = _command_denied_bits, get_umask()
    try:
        yield
    finally:
        _command_denied_bits = denied_bits
        os.umask(umask)


def get_umask() -> int:
    umask = os.umask(0o077)
    os.umask(umask)
    return umask


def copy_permissions(replaced: os.stat_result, path: StrPath, denied_bits: int) -> None:
    """Give `path` the owner and the mode of the file that it replaces, minus `denied_bits`."""
    current = os.stat(path)
    if (current.st_uid, current.st_gid) != (replaced.st_uid, replaced.st_gid):
        try:
            os.chown(path, replaced.st_uid if os.geteuid() == 0 else -1, replaced.st_gid)
        except OSError:
            # The process's group gets no more permissions than other users had.
            denied_bits |= stat.S_IRWXG & ~(replaced.st_mode << 3)
    mode = replaced.st_mode & 0o777 & ~denied_bits
    if mode != current.st_mode & 0o777:  # a file system without modes rejects any `chmod`
        os.chmod(path, mode)

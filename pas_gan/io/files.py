"""Open input files: plain, gzipped, or `-` for standard input."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TextIO

from pas_gan.io.errors import EncodingError, InputError

type StrPath = str | os.PathLike[str]

STANDARD_STREAM = "-"
BYTE_ORDER_MARK = "\ufeff"

# The escape sequences with which ISO-2022-JP switches to JIS X 0208.
_JIS_ESCAPE = re.compile(r"\x1b\$[@B]")


def get_display_name(path: StrPath) -> str:
    """Return the name of `path` for messages and output records."""
    return "<stdin>" if str(path) == STANDARD_STREAM else decode_argument(str(path))


def decode_argument(argument: str) -> str:
    """Decode as UTF-8 the bytes that an ASCII locale leaves escaped in an argument or a path."""
    return argument.encode(errors="surrogateescape").decode(errors="backslashreplace")


def is_gzip(path: StrPath) -> bool:
    return str(path).lower().endswith(".gz")


def open_binary(path: StrPath) -> BinaryIO:
    if str(path) == STANDARD_STREAM:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    try:
        return open(path, "rb")
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None


@contextmanager
def open_decompressed(path: StrPath) -> Iterator[Any]:
    """Open a file, a `.gz` file or `-` as a binary stream."""
    with open_binary(path) as file:
        try:
            yield gzip.GzipFile(fileobj=file) if is_gzip(path) else file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"invalid gzip file ({error})", get_display_name(path)) from None


@contextmanager
def open_text(path: StrPath, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Open a file, a `.gz` file or `-` as text, with universal newlines.

    A `UnicodeError` inside the `with` block becomes an `EncodingError` that names the file.
    """
    with open_decompressed(path) as data:
        try:
            codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            text = io.TextIOWrapper(data, codec)
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}") from None
        try:
            with text:
                yield text
        except UnicodeError:
            raise EncodingError(get_display_name(path), encoding) from None


def reject_jis_escapes(text: str, name: str, encoding: str) -> None:
    """Raise an `InputError` for ISO-2022-JP, which `encoding` decodes without error as ASCII."""
    if "\x1b" in text and text.isascii() and _JIS_ESCAPE.search(text):
        message = f"not {encoding} text: it contains ISO-2022-JP escape sequences"
        raise InputError(f"{message}; specify --encoding iso-2022-jp", name)


def read_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[str]:
    """Yield each line of a file, without its newline or a byte-order mark."""
    with open_text(path, encoding) as stream:
        for line in stream:
            yield line.removesuffix("\n").lstrip(BYTE_ORDER_MARK)

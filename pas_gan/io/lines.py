"""Read the lines of a text file: in blocks for throughput, or one by one from a saved position."""

import codecs
import io
import os
import re
import select
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TextIO

from pas_gan.io.errors import EncodingError
from pas_gan.io.files import BYTE_ORDER_MARK, StrPath, open_text, reject_jis_escapes
from pas_gan.io.records import Source

READ_BYTES = 1 << 17

# Receives the number of bytes read since its last call.
type ProgressCallback = Callable[[int], object]
# A stream offset and the number of the line at that offset. Checkpoints store it.
type FilePosition = Sequence[int]

START_POSITION: FilePosition = (0, 1)

# Concatenated files keep their byte-order marks, at the starts of lines.
_LEADING_MARKS = re.compile(f"(?<![^\r\n]){BYTE_ORDER_MARK}+")


class Block(NamedTuple):
    """Consecutive complete lines. Only the first can be longer than `READ_BYTES`.

    text: the lines, without the terminator of the last one, which is `terminator`.
    is_input_idle: a pipe or terminal has no more data yet; its writer may be awaiting output.
    """

    text: str
    first_line: int
    last_line: int
    is_input_idle: bool = False
    terminator: str = "\n"


def ignore_progress(byte_count: int) -> None:
    pass


def read_blocks(
    source: Source, on_progress: ProgressCallback = ignore_progress, translate_newlines: bool = True
) -> Iterator[Block]:
    """Yield lines as soon as they are available, without creating an object for each line.

    With `translate_newlines`, CRLF and CR become LF.
    """
    with open_text(source.path, source.encoding) as stream:
        assert isinstance(stream.buffer, io.BufferedIOBase)
        decoder = codecs.getincrementaldecoder(stream.encoding)()
        decode = io.IncrementalNewlineDecoder(decoder, translate_newlines).decode
        is_file, offset, last_line = source.is_file, 0, 0
        can_be_idle = not is_file and os.name == "posix"
        pending: list[str] = []

        def build_block(terminator: str, is_input_idle: bool = False) -> Block:
            nonlocal last_line
            text = "".join(pending)
            pending.clear()
            if last_line == 0:
                reject_jis_escapes(text, source.name, source.encoding)
            if BYTE_ORDER_MARK in text:
                text = _LEADING_MARKS.sub("", text)
            first_line = last_line + 1
            last_line = first_line + _count_line_breaks(text)
            return Block(text, first_line, last_line, is_input_idle, terminator)

        while data := stream.buffer.read1(READ_BYTES):
            try:
                lines, terminator, remainder = _split_at_last_break(decode(data))
            except UnicodeDecodeError as error:
                valid_prefix = error.object[: error.start].decode(source.encoding, "ignore")
                line = last_line + 1 + _count_line_breaks(valid_prefix)
                raise EncodingError(source.name, source.encoding, line) from None
            if terminator:
                pending.append(lines)
                is_input_idle = can_be_idle and not select.select([stream], [], [], 0)[0]
                yield build_block(terminator, is_input_idle)
            pending.append(remainder)
            # The descriptor's offset counts the compressed bytes of a gzip file.
            step = os.lseek(stream.fileno(), 0, os.SEEK_CUR) - offset if is_file else len(data)
            offset += step
            on_progress(step)
        lines, terminator, remainder = _split_at_last_break(decode(b"", final=True))
        pending.append(lines + remainder)
        if terminator or any(piece.strip(BYTE_ORDER_MARK) for piece in pending):
            yield build_block(terminator or "\n")


def _split_at_last_break(text: str) -> tuple[str, str, str]:
    """Like `rpartition`, for a separator that is LF, CRLF or CR."""
    end = max(text.rfind("\n"), text.rfind("\r")) + 1
    start = end - 2 if text.endswith("\r\n", 0, end) else max(end - 1, 0)
    return text[:start], text[start:end], text[end:]


def _count_line_breaks(text: str) -> int:
    if "\r" not in text:
        return text.count("\n")
    return text.count("\n") + text.count("\r") - text.count("\r\n")


@dataclass
class LineReader:
    """Iterates over lines, without their terminators, and reports a resumable position."""

    stream: TextIO
    next_line_number: int

    def __iter__(self) -> Iterator[str]:
        # `tell` works after `readline`, but not inside a `for` loop over the stream.
        for line in iter(self.stream.readline, ""):
            self.next_line_number += 1
            yield line.removesuffix("\n").lstrip(BYTE_ORDER_MARK)

    def get_position(self) -> FilePosition:
        return (self.stream.tell() if self.stream.seekable() else 0), self.next_line_number


@contextmanager
def open_lines(path: StrPath, encoding: str, position: FilePosition) -> Iterator[LineReader]:
    """Open `path` at a `position` that `LineReader.get_position` returned."""
    offset, line_number = position
    with open_text(path, encoding) as stream:
        if line_number > 1:
            stream.seek(offset)
        yield LineReader(stream, line_number)

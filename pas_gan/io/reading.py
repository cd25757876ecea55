"""The entry point for reading users' text: converts sources of any format to batches of records."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain

from pas_gan.io.errors import InputError
from pas_gan.io.json_lines import read_objects
from pas_gan.io.lines import ProgressCallback, ignore_progress, read_blocks
from pas_gan.io.records import Batch, PlainLines, Source
from pas_gan.io.sources import COLUMN_FORMATS, validate_plain_text
from pas_gan.io.tables import CSV_FORMATS, build_batches, parse_csv
from pas_gan.io.terminal import show_progress


def read_source(source: Source, on_progress: ProgressCallback = ignore_progress) -> Iterator[Batch]:
    """Yield the records of `source`. A table starts with an empty batch that has its columns."""
    # The workbook, mail and HTML readers are imported on demand to keep start-up fast.
    if source.format in CSV_FORMATS:
        blocks = read_blocks(source, on_progress, translate_newlines=False)
        yield from build_batches(source, parse_csv(source, blocks, source.requested_columns))
    elif source.format == "xlsx":
        from pas_gan.io.workbooks import open_worksheet

        with open_worksheet(source, source.requested_columns, on_progress) as table:
            yield from build_batches(source, table)
    elif source.format == "jsonl":
        yield from read_objects(source, read_blocks(source, on_progress))
    elif source.format == "eml":
        from pas_gan.io.mail import read_mail

        yield from read_mail(source, on_progress)
    elif source.format == "html":
        from pas_gan.io.html_text import read_page

        yield from read_page(source, on_progress)
    else:
        yield from _read_plain_lines(source, on_progress)


def _read_plain_lines(source: Source, on_progress: ProgressCallback) -> Iterator[PlainLines]:
    for block in read_blocks(source, on_progress):
        if block.first_line == 1 and source.format == "text" and not source.is_format_explicit:
            validate_plain_text(source, block.text)
        line_numbers = range(block.first_line, block.last_line + 1)
        yield PlainLines(source, block.is_input_idle, line_numbers, block.text)


def read_batches(sources: Sequence[Source], progress: bool = True) -> Iterator[Batch]:
    """Yield the non-empty batches of all `sources` in order. `progress` shows a progress bar."""
    validate_columns(sources)
    with show_progress(get_total_size(sources), "B", enabled=progress) as on_progress:
        for source in sources:
            yield from (batch for batch in read_source(source, on_progress) if batch.line_numbers)


def read_text_lines(sources: Sequence[Source], progress: bool = True) -> Iterator[str]:
    """Yield the stripped, non-blank lines of every text, as training data.

    A file or directory argument that contains no text is an error.
    """
    empty_inputs = dict.fromkeys(source.directory or source.name for source in sources)
    for batch in read_batches(sources, progress):
        texts = batch.get_texts()
        lines = chain.from_iterable(text.replace("\r", "\n").split("\n") for text in texts)
        if non_blank_lines := list(filter(None, map(str.strip, lines))):
            empty_inputs.pop(batch.source.directory or batch.source.name, None)
            yield from non_blank_lines
    if empty_inputs:
        raise InputError("contains no text", next(iter(empty_inputs)))


def validate_columns(sources: Sequence[Source]) -> None:
    """Check every table's header now, so that a missing column fails before any processing."""
    for source in sources[1:]:
        if source.format in COLUMN_FORMATS and source.is_file:
            next(read_source(source), None)


def get_total_size(sources: Sequence[Source]) -> int | None:
    """Return the total size in bytes, or `None` if a source is a pipe."""
    if all(source.is_file for source in sources):
        return sum(os.path.getsize(source.path) for source in sources)
    return None

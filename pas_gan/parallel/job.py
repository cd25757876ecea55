"""The streaming job: it maps input records to output text, in order and in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import batched, chain, islice
from typing import TextIO

from pas_gan.io.files import STANDARD_STREAM, StrPath
from pas_gan.io.json_lines import KeyCounter
from pas_gan.io.output import open_output, write_atomically
from pas_gan.io.reading import get_total_size, read_source, validate_columns
from pas_gan.io.records import Batch, Source
from pas_gan.io.table_output import open_workbook_stream
from pas_gan.io.terminal import show_progress
from pas_gan.parallel.workers import map_in_processes


class Job[Unit](ABC):
    """The language-specific part of a command. Each worker receives it, with its model, once."""

    # Increase this if a unit takes only a millisecond or two, to reduce the messaging overhead.
    units_per_message = 1

    @property
    def keeps_columns(self) -> bool:
        """Whether the output is a table that includes the columns of the input."""
        return False

    def format_header(self, columns: Sequence[str]) -> str:
        """`columns` is the union of the inputs' columns, if `keeps_columns` is true."""
        return ""

    def format_footer(self) -> str:
        return ""

    @abstractmethod
    def create_units(self, batches: Iterator[Batch]) -> Iterable[Unit]:
        """Group the records of all files into picklable units of work.

        This runs in the parent process, so slow work belongs in `process_unit`.
        """

    @abstractmethod
    def process_unit(self, unit: Unit) -> str:
        """Return the output text for `unit`."""

    def reduce_results(self, results: Iterator[bytes]) -> Iterator[bytes]:
        """Map the encoded results, in input order, to the output. This runs in the parent."""
        return results


@contextmanager
def open_job_output(
    path: StrPath | None, is_workbook: bool, source_paths: Sequence[StrPath] = ()
) -> Iterator[TextIO]:
    """Like `open_output`, but with `is_workbook` the job's rows are written to an .xlsx file."""
    if not is_workbook:
        with open_output(path, source_paths) as output:
            yield output
        return
    with (
        write_atomically(path or STANDARD_STREAM, source_paths) as partial_path,
        open(partial_path, "wb") as file,
        open_workbook_stream(file) as output,
    ):
        yield output


def run_job(
    job: Job,
    sources: Sequence[Source],
    output: TextIO,
    worker_count: int = 1,
    progress: bool = True,
) -> None:
    """Write each result as soon as the earlier ones are written. Empty input gives empty output."""

    def write_bytes(data: bytes) -> None:
        output.buffer.write(data)
        output.flush()

    validate_columns(sources)
    # A progress bar would be interleaved with results that go to the terminal.
    enabled = progress and not output.isatty()
    with show_progress(get_total_size(sources), "B", enabled=enabled) as advance:
        readers = [read_source(source, advance) for source in sources]
        columns = _collect_columns(sources, readers) if job.keeps_columns else []
        units = job.create_units(_assign_output_columns(chain.from_iterable(readers), columns))
        messages = batched(units, 1 if worker_count == 1 else job.units_per_message)
        is_header_written = bool(columns)
        if is_header_written:
            write_bytes(encode_text(job.format_header(columns)))
        process_message = partial(_process_message, job)
        with closing(map_in_processes(process_message, messages, worker_count)) as results:
            for result in job.reduce_results(results):
                if result and not is_header_written:
                    write_bytes(encode_text(job.format_header(columns)))
                    is_header_written = True
                write_bytes(result)
        if is_header_written:
            write_bytes(encode_text(job.format_footer()))


def _collect_columns(sources: Sequence[Source], readers: list[Iterator[Batch]]) -> list[str]:
    """Return the union of the columns of `sources`.

    Any JSON Lines object may add a key, so such a file is read twice. A pipe contributes only its
    first batch, which is then put back into `readers`.
    """
    columns: dict[str, None] = {}
    validate_batch = KeyCounter().validate_batch
    for index, source in enumerate(sources):
        batches: Iterable[Batch]
        if source.is_file:
            batches = islice(read_source(source), None if source.format == "jsonl" else 1)
        else:
            batches = list(islice(readers[index], 1))
            readers[index] = chain(batches, map(validate_batch, readers[index]))
        for batch in map(validate_batch, batches):
            columns.update(dict.fromkeys(batch.get_columns()))
    return list(columns)


def _assign_output_columns(batches: Iterable[Batch], columns: Sequence[str]) -> Iterator[Batch]:
    for batch in batches:
        if batch.line_numbers:
            batch.output_columns = columns
            yield batch


def _process_message[Unit](job: Job[Unit], units: Sequence[Unit]) -> bytes:
    """Encode in the worker too, since UTF-8 encoding takes about as long as segmentation."""
    return b"".join(encode_text(job.process_unit(unit)) for unit in units)


def encode_text(text: str) -> bytes:
    """A lone surrogate from a JSON field is written as the escape sequence that it was read as."""
    return text.encode(errors="backslashreplace")

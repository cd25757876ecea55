"""Group the lines of a plain-text file into documents."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from pas_gan.io.errors import InputError
from pas_gan.io.records import Batch, Source
from pas_gan.io.terminal import get_logger
from pas_gan.pas.document.symbols import MAX_SENTENCE_LENGTH, TERMINATORS
from pas_gan.pas.knp import reader
from pas_gan.pas.text import wrapping

logger = get_logger(__name__)

DOCUMENT_UNITS = ("line", "paragraph", "file")

# Bounds memory for a file that never ends a sentence.
_MAX_JOINED_LINES = 500


class FileLines:
    """Iterates over the line numbers and lines of one plain-text or KNP file.

    is_input_idle: the source is a pipe that has no data after the line last yielded.
    wrap_width: the length of a full line, once `iter_documents` has detected wrapping.
    """

    def __init__(self, source: Source, batches: Iterator[Batch]) -> None:
        self.source = source
        self._first_batch = next(batches)
        self._batches = chain([self._first_batch], batches)
        self.is_input_idle = False
        self.wrap_width: int | None = None

    @property
    def output_columns(self) -> Sequence[str]:
        return self._first_batch.output_columns

    def __iter__(self) -> Iterator[tuple[int, str]]:
        may_be_knp = self.source.format == "text" and not self.source.is_format_explicit
        for batch in self._batches:
            for line_number, line in zip(batch.line_numbers, batch.get_texts()):
                if may_be_knp and line[:2] == "+ " and reader.UNIT_LINE.fullmatch(line):
                    message = "this looks like KNP; pass --input-format knp or --input-format text"
                    raise InputError(message, self.source.name, line_number)
                self.is_input_idle = batch.is_input_idle and line_number == batch.line_numbers[-1]
                yield line_number, line

    def iter_documents(self, unit: str | None) -> Iterator[tuple[int, Iterator[str]]]:
        """Yield each document's first line number, and its logical lines with their terminators.

        A logical line consists of physical lines that soft breaks connect.
        unit: one of `DOCUMENT_UNITS`. With `None`, a document is a line, or a logical line if the
            file is clearly wrapped at a fixed width.
        """
        logical_lines = self._iter_logical_lines(unit)

        def iter_document(text: str) -> Iterator[str]:
            yield f"{text}\n"
            while unit == "file" or (unit == "paragraph" and text.strip()):
                if (next_line := next(logical_lines, None)) is None:
                    return
                _, text = next_line
                yield f"{text}\n"

        for line_number, text in logical_lines:
            yield line_number, iter_document(text)

    def _iter_logical_lines(self, unit: str | None) -> Iterator[tuple[int, str]]:
        if unit == "line":
            return iter(self)
        sample = self._first_batch.get_texts()[: wrapping.SAMPLE_LINE_COUNT]
        detected = wrapping.detect_wrapping(sample)
        if unit is not None:
            self.wrap_width = detected.width if detected else None
            is_soft_break = partial(wrapping.is_soft_break, width=self.wrap_width)
            return self._join_lines(is_soft_break, joins_quotations=True)
        if detected is None:
            return iter(self)
        if detected.is_certain:
            self.wrap_width = detected.width
            return self._join_lines(partial(wrapping.is_fixed_width_break, width=detected.width))
        logger.warning(
            "%s: some lines may be wrapped at %d characters, but each line is analyzed as a "
            "separate document; pass --document paragraph to join them, or --document line to "
            "suppress this warning",
            self.source.name,
            detected.width,
        )
        return iter(self)

    def _join_lines(
        self, should_join: Callable[[str, str], bool], joins_quotations: bool = False
    ) -> Iterator[tuple[int, str]]:
        first_line_number, lines = 0, list[str]()
        suffix, is_quoted = "", False
        for line_number, line in self:
            is_input_idle, self.is_input_idle = self.is_input_idle, False
            # Sentence splitting separates the lines again if the quotation is never closed.
            if lines and (
                len(lines) == _MAX_JOINED_LINES
                or not ((is_quoted and line.strip()) or should_join(lines[-1], line))
            ):
                yield first_line_number, "\n".join(lines)
                lines = []
            if not lines:
                first_line_number = line_number
            lines.append(line)
            if joins_quotations:
                suffix = f"{suffix}\n{line}"[-MAX_SENTENCE_LENGTH:] if line.strip() else ""
                is_quoted = bool(wrapping.find_open_quotes(suffix, len(suffix)))
            # A pipe's writer may be awaiting output, but not in the middle of a sentence.
            if is_input_idle and not is_quoted and line.rstrip()[-1:] in TERMINATORS:
                self.is_input_idle = True
                yield first_line_number, "\n".join(lines)
                lines = []
        if lines:
            yield first_line_number, "\n".join(lines)

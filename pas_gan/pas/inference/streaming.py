"""The streaming job of `pas-gan analyze`: input files to chunks, and chunks to formatted output."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, repeat

from pas_gan.io.records import Batch, Source, group_by_source
from pas_gan.io.sources import FIELD_FORMATS
from pas_gan.io.table_output import format_header, format_rows
from pas_gan.parallel.job import Job, encode_text
from pas_gan.pas.document.document import CONTEXT_SENTENCES, split_into_parts
from pas_gan.pas.inference.analyzer import Analyzer
from pas_gan.pas.inference.lines import FileLines
from pas_gan.pas.inference.pipeline import DocumentPart, group_parts, split_text
from pas_gan.pas.knp.corpus import group_documents
from pas_gan.pas.knp.reader import SentenceBlock, split_blocks
from pas_gan.pas.output import summary
from pas_gan.pas.output.analysis import Analysis
from pas_gan.pas.output.formats import FORMATS, RecordContext
from pas_gan.pas.output.restoring import restore_text
from pas_gan.pas.semantics.participants import Participants
from pas_gan.pas.text.user_dictionary import UserDictionary

_SUMMARY_ROWS_PER_WRITE = 1000

# `None` flushes the chunk: a pipe has no more data yet, and its writer may be waiting for output.
type PartStream = Iterator[DocumentPart | None]


@dataclass
class AnalysisJob(Job[list[DocumentPart]]):
    """Runs `analyzer` on input of any size.

    output_format: a key of `FORMATS`.
    document_unit: the extent of one document of plain text (`--document`). A record is always one
        document, and KNP is grouped by sentence id.
    min_probability: `None` selects the default of the format.
    has_record_input: at least one input has columns, which a tabular format repeats.
    inserts_all: restored text has every omitted argument (`--insert all`).
    """

    analyzer: Analyzer
    output_format: str = "table"
    document_unit: str | None = None
    min_probability: float | None = None
    has_record_input: bool = False
    participants: Participants = field(default_factory=Participants)
    inserts_all: bool = False

    @property
    def keeps_columns(self) -> bool:
        return self.has_record_input and FORMATS[self.output_format].keeps_columns

    def format_header(self, columns: Sequence[str]) -> str:
        return FORMATS[self.output_format].format_header(columns, self.analyzer.model.schema)

    def format_footer(self) -> str:
        return FORMATS[self.output_format].format_footer()

    def create_units(self, batches: Iterator[Batch]) -> Iterator[list[DocumentPart]]:
        return group_parts(
            part
            for source, source_batches in group_by_source(batches)
            for part in self._read_parts(source, source_batches)
        )

    def process_unit(self, unit: list[DocumentPart]) -> str:
        output_format, schema = FORMATS[self.output_format], self.analyzer.model.schema
        results = self._analyze_unit(unit, output_format.min_probability)
        if self.inserts_all:
            return "".join([restore_text(analysis, inserts_all=True) for analysis, _ in results])
        return "".join([output_format.format_analysis(*result, schema) for result in results])

    def _analyze_unit(
        self, unit: list[DocumentPart], default_probability: float
    ) -> Iterator[tuple[Analysis, RecordContext]]:
        min_probability = self.min_probability
        if min_probability is None:
            min_probability = default_probability
        parts = [part._replace(participants=self.participants) for part in unit]
        for part, analysis in zip(parts, self.analyzer.analyze_parts(parts)):
            assert part.record is not None
            yield analysis.filter(min_probability), part.record

    def _read_parts(self, source: Source, batches: Iterator[Batch]) -> PartStream:
        if source.format in FIELD_FORMATS:
            return _read_record_parts(
                source, batches, self.keeps_columns, self.analyzer.user_dictionary
            )
        lines = FileLines(source, batches)
        if source.format == "knp":
            return _read_knp_parts(lines)
        return _read_text_parts(lines, self.document_unit, self.analyzer.user_dictionary)


class SummaryJob(AnalysisJob):
    """Workers extract events, and the parent counts them. `output_format` is table, csv or xlsx."""

    def format_header(self, columns: Sequence[str]) -> str:
        if self.output_format == "table":
            return ""
        return format_header(summary.SummaryRow._fields, table_format=self.output_format)

    def process_unit(self, unit: list[DocumentPart]) -> str:
        """Return a line of JSON for each part."""
        lines = []
        for analysis, record in self._analyze_unit(unit, summary.DEFAULT_MIN_PROBABILITY):
            events = list(summary.extract_events(analysis))
            part = [record.is_continuation, record.file, record.line, events]
            lines.append(json.dumps(part) + "\n")
        return "".join(lines)

    def reduce_results(self, results: Iterator[bytes]) -> Iterator[bytes]:
        counter, record_count = summary.EventCounter(), 0
        for result in results:
            for is_continuation, file, line, events in map(json.loads, result.splitlines()):
                record_count += not is_continuation
                keyed_events = [(summary.EventKey(*key), example) for key, example in events]
                counter.add_events(record_count, file, line, keyed_events)
        rows = counter.build_rows()
        if self.output_format == "table":
            yield encode_text(summary.format_summary_table(rows))
            return
        for batch in batched(rows, _SUMMARY_ROWS_PER_WRITE):
            yield encode_text(format_rows(batch, self.output_format))


def _read_record_parts(
    source: Source,
    batches: Iterator[Batch],
    keeps_columns: bool,
    user_dictionary: UserDictionary | None,
) -> PartStream:
    for batch in batches:
        for record, cells in zip(
            batch.iter_records(), batch.get_rows() if keeps_columns else repeat(())
        ):
            parts = split_text(
                f"{source.id_prefix}{record.line}", [record.text, "\n"], None, user_dictionary
            )
            context = RecordContext(record.file, record.line, record.fields, cells)
            yield from _attach_record(parts, context)
        if batch.is_input_idle:
            yield None


def _read_text_parts(
    lines: FileLines, document_unit: str | None, user_dictionary: UserDictionary | None
) -> PartStream:
    source, empty_cells = lines.source, [None] * len(lines.output_columns)
    for line_number, document_lines in lines.iter_documents(document_unit):
        parts = split_text(
            f"{source.id_prefix}{line_number}", document_lines, lines.wrap_width, user_dictionary
        )
        yield from _attach_record(parts, RecordContext(source.name, line_number, None, empty_cells))
        if lines.is_input_idle:
            yield None


def _attach_record(parts: Iterable[DocumentPart], record: RecordContext) -> PartStream:
    """Give only the first part the full `record`, so that it is pickled and written once."""
    for index, part in enumerate(parts):
        if index == 1:
            record = record.abridge_record()
        yield part._replace(record=record)


def _read_knp_parts(lines: FileLines) -> PartStream:
    """If a pipe blocks after a sentence, the sentences that were read so far form a part."""

    def read_available_blocks(
        first: SentenceBlock, remaining: Iterator[SentenceBlock]
    ) -> Iterator[SentenceBlock]:
        yield first
        while not lines.is_input_idle and (block := next(remaining, None)):
            yield block

    file_name, empty_cells = lines.source.name, [None] * len(lines.output_columns)
    blocks = split_blocks((line for _, line in lines), file_name)
    for document_id, document in group_documents(blocks):
        context: list[SentenceBlock] = []
        for first in document:
            for sentences, _ in split_into_parts(read_available_blocks(first, document)):
                record = RecordContext(
                    file_name, sentences[0].first_line, None, empty_cells, bool(context)
                )
                yield DocumentPart(document_id, sentences, context, record=record)
                context = [*context, *sentences][-CONTEXT_SENTENCES:]
            if lines.is_input_idle:
                yield None

"""The output formats of `pas-gan segment`, as streaming jobs: text, JSON Lines, CSV and .xlsx.

Each input record gives one output record, so the output is linear in the input.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from pas_gan.cws.inference.segmenter import (
    DEFAULT_MODE,
    POS_MODE,
    Extractor,
    Segmenter,
    group_texts,
)
from pas_gan.cws.text.batch import CHUNK_LENGTH, LINE_PADDING, WordSpans
from pas_gan.io.files import BYTE_ORDER_MARK
from pas_gan.io.json_lines import encode_json, format_output
from pas_gan.io.records import Batch, PlainLines, Record
from pas_gan.io.table_output import format_header, format_rows
from pas_gan.parallel.job import Job


def get_result_fields(mode: str) -> dict[str, Extractor[Any]]:
    """Return the keys of a JSON result in `mode`, and the function that computes each list."""
    fields: dict[str, Extractor[Any]]
    fields = {"words": WordSpans.get_words, "offsets": WordSpans.get_offsets}
    return fields | {"tags": WordSpans.get_tags} if mode == POS_MODE else fields


def build_results(
    segmenter: Segmenter, texts: Iterable[str], mode: str = DEFAULT_MODE
) -> Iterator[dict[str, Any]]:
    """Yield the JSON result of each of `texts`."""
    fields = get_result_fields(mode)
    for group, long_text in group_texts(texts):
        spans = segmenter.compute_word_spans(group, mode)
        for values in zip(*(spans.group_by_line(extract(spans)) for extract in fields.values())):
            yield dict(zip(fields, values))
        if long_text:
            yield {
                key: segmenter.extract_items(long_text, mode, extract)
                for key, extract in fields.items()
            }


class Chunk(NamedTuple):
    """A chunk of a long text. `key` names the JSON field to compute from it."""

    offset: int
    text: str
    key: str = "words"


# A unit of work: input records, a chunk of a long record, or output that is already formatted.
type Unit = Batch | list[Record] | Chunk | str


@dataclass
class TextJob(Job[Unit]):
    """Writes one line of space-separated words for each record.

    A record longer than `CHUNK_LENGTH` is segmented and written chunk by chunk, so that its result
    is never in memory at once.
    """

    segmenter: Segmenter
    mode: str = DEFAULT_MODE

    suffix = ".words.txt"
    units_per_message = 8

    def create_units(self, batches: Iterator[Batch]) -> Iterator[Unit]:
        for batch in batches:
            if not _has_long_text(batch):
                yield batch
                continue
            for is_long, records in groupby(batch.iter_records(), _is_long_record):
                if is_long:
                    for record in records:
                        yield from self._split_record(record)
                else:
                    yield list(records)

    def process_unit(self, unit: Unit) -> str:
        match unit:
            case str():
                return unit
            case Chunk():
                spans = self.segmenter.compute_word_spans([unit.text], self.mode, unit.offset)
                return self._format_chunk(spans, unit.key)
            case list():
                return self._format_records(unit, [record.text for record in unit])
            case _:
                return self._format_records(unit.iter_records(), unit.get_texts())

    def _format_records(self, records: Iterable[Record], texts: list[str]) -> str:
        return _format_texts(self.segmenter, texts, self.mode)

    def _format_chunk(self, spans: WordSpans, key: str) -> str:
        return spans.format_lines().removesuffix("\n")

    def _split_record(self, record: Record) -> Iterator[Unit]:
        yield from _intersperse_separator(self._split_text(record.text), " ")
        yield "\n"

    def _split_text(self, text: str) -> list[Chunk]:
        # A chunk without words would add a redundant separator.
        return [
            Chunk(offset, chunk)
            for offset, chunk in self.segmenter.split_text(text)
            if chunk.replace(BYTE_ORDER_MARK, "").strip()
        ]


class JsonLinesJob(TextJob):
    """Writes one JSON object for each record: its origin, and the fields of `get_result_fields`."""

    suffix = ".jsonl"

    def _format_records(self, records: Iterable[Record], texts: list[str]) -> str:
        results = zip(records, build_results(self.segmenter, texts, self.mode))
        return "".join(format_output(record.get_origin() | result) for record, result in results)

    def _format_chunk(self, spans: WordSpans, key: str) -> str:
        return encode_array_items(get_result_fields(self.mode)[key](spans))

    def _split_record(self, record: Record) -> Iterator[Unit]:
        chunks = self._split_text(record.text)
        arrays = {
            key: ChunkedArray([chunk._replace(key=key) for chunk in chunks])
            for key in get_result_fields(self.mode)
        }
        yield from encode_object_incrementally(record.get_origin() | arrays)
        yield "\n"


@dataclass
class CsvJob(Job[Batch]):
    """Writes each input row with an additional `words` column."""

    segmenter: Segmenter
    mode: str = DEFAULT_MODE

    suffix = ".words.csv"
    table_format = "csv"
    units_per_message = 8

    @property
    def keeps_columns(self) -> bool:
        return True

    def format_header(self, columns: Sequence[str]) -> str:
        return format_header(columns, ["words"], self.table_format)

    def create_units(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        return batches

    def process_unit(self, unit: Batch) -> str:
        lines = _format_texts(self.segmenter, unit.get_texts(), self.mode).split("\n")
        rows = ([*row, words] for row, words in zip(unit.get_rows(), lines))
        return format_rows(rows, self.table_format)


class WorkbookJob(CsvJob):
    """Writes the rows of `CsvJob` in the format that `open_workbook_stream` takes."""

    suffix = ".words.xlsx"
    table_format = "xlsx"


JOBS_BY_FORMAT: dict[str, type[TextJob | CsvJob]] = {
    "text": TextJob,
    "jsonl": JsonLinesJob,
    "csv": CsvJob,
    "xlsx": WorkbookJob,
}


@dataclass
class ChunkedArray:
    """A JSON array whose items are computed later, at least one from each of `chunks`."""

    chunks: Sequence[Chunk]


def encode_object_incrementally(fields: Mapping[str, Any]) -> Iterator[str | Chunk]:
    """Like `JSONEncoder.iterencode`, but yield the chunks of a `ChunkedArray` value unencoded.

    The caller replaces each chunk with `encode_array_items` of its items.
    """
    yield "{"
    for index, (key, value) in enumerate(fields.items()):
        yield f"{', ' if index else ''}{encode_json(key)}: "
        if isinstance(value, ChunkedArray):
            yield from ("[", *_intersperse_separator(value.chunks, ", "), "]")
        else:
            yield encode_json(value)
    yield "}"


def encode_array_items(items: list[Any]) -> str:
    """Encode `items` as a JSON array without its brackets."""
    return encode_json(items)[1:-1]


def _intersperse_separator(chunks: Iterable[Chunk], separator: str) -> Iterator[str | Chunk]:
    for index, chunk in enumerate(chunks):
        if index:
            yield separator
        yield chunk


def _format_texts(segmenter: Segmenter, texts: list[str], mode: str) -> str:
    # A typical input block fits one batch, which avoids the per-line cost of regrouping it.
    if sum(map(len, texts)) + LINE_PADDING * len(texts) <= CHUNK_LENGTH // 2:
        return segmenter.compute_word_spans(texts, mode).format_lines()
    return segmenter.cut_to_text(texts, mode=mode)


def _has_long_text(batch: Batch) -> bool:
    # The first test avoids splitting every batch into lines in the main process.
    if isinstance(batch, PlainLines) and len(batch.text) <= CHUNK_LENGTH:
        return False
    return any(len(text) > CHUNK_LENGTH for text in batch.get_texts())


def _is_long_record(record: Record) -> bool:
    return len(record.text) > CHUNK_LENGTH

"""The input data model: sources, records, batches of records, and texts passed from Python.

A record is one text with its origin: a line, a table row, a JSON object, a mail or an HTML page.
A batch creates `Record` objects only on request.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, repeat
from operator import attrgetter
from typing import Any, NamedTuple

from pas_gan.io.errors import InputError
from pas_gan.io.files import STANDARD_STREAM, get_display_name

# The columns that tabular output gives to a line of plain text.
PLAIN_COLUMNS = ("file", "line", "text")


@dataclass(frozen=True)
class Source:
    """One input file, and how to read it.

    format: `knp`, or one of `sources.INPUT_FORMATS`.
    column: the column or JSON key that contains the text.
    is_format_explicit: the user specified `format`, so the content is not checked against it.
    directory: the directory argument under which this file was found, if any.
    id_prefix: empty for a single input; otherwise `f1-`, `f2-` and so on, to keep ids unique.
    label: the name in results and messages, if it differs from `path`.
    sheet: the worksheet to read from a workbook.
    """

    path: str
    format: str = "text"
    encoding: str = "utf-8"
    column: str | None = None
    has_header: bool = True
    is_format_explicit: bool = False
    directory: str | None = None
    id_prefix: str = ""
    label: str | None = None
    sheet: str | None = None

    @property
    def name(self) -> str:
        return self.label or get_display_name(self.path)

    @property
    def requested_columns(self) -> tuple[str, ...]:
        return () if self.column is None else (self.column,)

    @property
    def is_file(self) -> bool:
        """Whether this is a regular file, which has a size and can be read twice."""
        return self.path != STANDARD_STREAM and os.path.isfile(self.path)


class Record(NamedTuple):
    """One text with its origin.

    line: the number of the record's first line, or of its worksheet row.
    fields: every field except the text, or `None` for a line of plain text.
    """

    file: str
    line: int
    text: str
    fields: dict[str, Any] | None = None

    def get_origin(self) -> dict[str, Any]:
        """Return the keys that identify this record in JSON Lines output."""
        origin: dict[str, Any] = {"file": self.file, "line": self.line}
        if self.fields is not None:
            origin["record"] = self.fields
        return origin


@dataclass
class Batch(ABC):
    """Consecutive records of one source. Picklable.

    is_input_idle: a pipe has no more data yet, so buffered results must be flushed.
    output_columns: the union of all sources' columns, set by a job whose output repeats them.
    """

    source: Source
    is_input_idle: bool
    line_numbers: Sequence[int]
    output_columns: Sequence[str] = field(default=(), kw_only=True)

    @abstractmethod
    def get_texts(self) -> list[str]:
        """Return each record's text. Any but a line of plain text can contain line breaks."""

    @abstractmethod
    def get_columns(self) -> Sequence[str]:
        """Return the field names, including that of the text."""

    @abstractmethod
    def _iter_fields(self) -> Iterable[dict[str, Any] | None]: ...

    @abstractmethod
    def _get_source_rows(self) -> Sequence[Sequence[Any]]: ...

    def iter_records(self) -> Iterator[Record]:
        names = repeat(self.source.name)
        return map(Record, names, self.line_numbers, self.get_texts(), self._iter_fields())

    def get_rows(self) -> Sequence[Sequence[Any]]:
        """Return each record's cells, aligned with `output_columns`."""
        columns = list(self.get_columns())
        if columns == list(self.output_columns):
            return self._get_source_rows()
        index_by_name = {name: index for index, name in enumerate(columns)}
        indices = [index_by_name.pop(name, None) for name in self.output_columns]
        if index_by_name:
            raise InputError(
                f"the field {next(iter(index_by_name))!r} first appears after the output header "
                "was written; pass a file instead of a pipe",
                self.source.name,
            )
        return [
            ["" if index is None else row[index] for index in indices]
            for row in self._get_source_rows()
        ]


@dataclass
class PlainLines(Batch):
    """Lines of plain text, joined by LF in `text`. Only the first can be longer than one read."""

    text: str

    def get_texts(self) -> list[str]:
        return self.text.split("\n")

    def get_columns(self) -> Sequence[str]:
        return PLAIN_COLUMNS

    def _iter_fields(self) -> Iterable[None]:
        return repeat(None)

    def _get_source_rows(self) -> Sequence[Sequence[Any]]:
        return list(zip(repeat(self.source.name), self.line_numbers, self.get_texts()))


@dataclass
class TableRows(Batch):
    """Rows of the same width as `header`, with the text at `text_index`."""

    header: list[str]
    text_index: int
    cells: list[list[str]]

    def get_texts(self) -> list[str]:
        text_index = self.text_index
        return [row[text_index] for row in self.cells]

    def get_columns(self) -> Sequence[str]:
        return self.header

    def _iter_fields(self) -> Iterator[dict[str, Any]]:
        for row in self.cells:
            fields = dict(zip(self.header, row))
            del fields[self.header[self.text_index]]
            yield fields

    def _get_source_rows(self) -> Sequence[Sequence[Any]]:
        return self.cells


@dataclass
class JsonObjects(Batch):
    """JSON objects. `text_keys` has the key of each object's text, a string or `None`."""

    objects: list[dict[str, Any]]
    text_keys: list[str]

    def get_texts(self) -> list[str]:
        return [item[key] or "" for item, key in zip(self.objects, self.text_keys)]

    def get_columns(self) -> Sequence[str]:
        return list(dict.fromkeys(key for item in self.objects for key in item))

    def _iter_fields(self) -> Iterator[dict[str, Any]]:
        for item, key in zip(self.objects, self.text_keys):
            fields = dict(item)
            del fields[key]
            yield fields

    def _get_source_rows(self) -> Sequence[Sequence[Any]]:
        columns = self.get_columns()
        return [[item.get(name) for name in columns] for item in self.objects]


def group_by_source(batches: Iterable[Batch]) -> Iterator[tuple[Source, Iterator[Batch]]]:
    return groupby(batches, attrgetter("source"))


def validate_text(text: Any, method: str) -> str:
    """Return `text`, or raise a `TypeError` that names `method` if it is not a string."""
    if not isinstance(text, str):
        raise TypeError(f"{method} takes a string, not {_describe_value(text)}")
    return text


def validate_texts(texts: Iterable[Any], method: str, single_text_method: str) -> Iterator[str]:
    """Iterate over a list, pandas Series or other iterable, and check that each item is a string.

    The error for a single string recommends `single_text_method`.
    """
    if isinstance(texts, str):
        raise TypeError(f"{method} takes several texts; for one, use {single_text_method}")
    # Iteration over a mapping or a DataFrame would yield its keys or column names.
    if isinstance(texts, Mapping) or getattr(texts, "ndim", 1) > 1:
        raise TypeError(f"{method} takes one column of texts, not a {type(texts).__name__}")
    if isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise TypeError(f"{method} takes several texts, not {_describe_value(texts)}")
    return _validate_items(texts, method)


def _validate_items(texts: Any, method: str) -> Iterator[str]:
    is_series = hasattr(texts, "iloc")
    # Iterating over a list is several times faster than over a Series.
    for index, text in enumerate(texts.tolist() if is_series else texts):
        if not isinstance(text, str):
            label = f" (index {texts.index[index]})" if is_series else ""
            hint = '; fill missing values with .fillna("")' if is_series else ""
            raise TypeError(
                f"{method} takes strings, and item {index}{label} is {_describe_value(text)}{hint}"
            )
        yield text


def _describe_value(value: Any) -> str:
    return "None" if value is None else f"{value!r:.40} ({type(value).__name__})"

"""The table reader: header detection, CSV and TSV parsing, and row validation.

`parse_csv` and `workbooks.open_worksheet` produce a `Table`; `build_batches` makes records of it.
"""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from pas_gan.io.errors import InputError
from pas_gan.io.lines import Block
from pas_gan.io.records import Source, TableRows

# Bounds the memory that an unclosed quotation mark can consume.
MAX_CELL_LENGTH = 20_000_000
# The header must be among this many non-empty rows.
HEADER_SEARCH_ROWS = 30
_HEADER_SEARCH_LINES = 10_000
_MAX_LISTED_NAMES = 30
_MAX_LISTED_NAME_LENGTH = 40

_COMMA, _SEMICOLON, _TAB = ({"delimiter": delimiter} for delimiter in ",;\t")
# The `csv.reader` arguments that each format allows, in order of preference.
_DIALECTS: dict[str, list[dict[str, Any]]] = {
    "csv": [_COMMA, _SEMICOLON, _TAB],
    "tsv": [_TAB, _COMMA, _SEMICOLON],
    "unquoted-tsv": [_TAB | {"quoting": csv.QUOTE_NONE}],
}
CSV_FORMATS = tuple(_DIALECTS)

_NUMERIC_CELL = re.compile(r"(?=\D*\d)[ -~年月日時时分秒]+")
_UNQUOTED_HINT = "pass --input-format unquoted-tsv if cells are not quoted in this file"


class Row(NamedTuple):
    """A header candidate with stripped `cells`. `dialect` has the arguments of `csv.reader`."""

    cells: list[str]
    first_line: int
    last_line: int
    dialect: dict[str, Any]

    @property
    def filled_count(self) -> int:
        return sum(map(bool, self.cells))


class RowChunk(NamedTuple):
    line_numbers: list[int]
    rows: list[list[str]]
    is_input_idle: bool = False


class Table(NamedTuple):
    """A header, and the unvalidated rows below it."""

    header: Row
    chunks: Iterator[RowChunk]


def normalize_name(name: str) -> str:
    """Remove differences of letter case, character width and whitespace."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def match_columns(names: Sequence[str], columns: Collection[str]) -> list[int]:
    """Return the indices of `names` that are in `columns`: exactly, or else after normalization."""
    if exact := [index for index, name in enumerate(names) if name in columns]:
        return exact
    normalized = set(map(normalize_name, columns))
    return [index for index, name in enumerate(names) if normalize_name(name) in normalized]


def find_column_index(names: Sequence[str], source: Source, line: int) -> int:
    """Return the index of `source.column`, or raise an `InputError` that lists `names`."""
    indices = match_columns(names, source.requested_columns)
    if len(indices) == 1:
        return indices[0]
    noun = "key" if source.format == "jsonl" else "column"
    listed = format_names(names)
    if source.column is None:
        message = f"name the {noun} that holds the text with --column; the {noun}s are {listed}"
    elif indices:
        message = f"{len(indices)} {noun}s are named {source.column!r}; rename all but one"
    else:
        message = f"there is no {noun} {source.column!r}; the {noun}s are {listed}"
    raise InputError(message, source.name, line)


def format_names(names: Sequence[str]) -> str:
    listed = [repr(name[:_MAX_LISTED_NAME_LENGTH]) for name in names[:_MAX_LISTED_NAMES]]
    return ", ".join(listed + ["..."] * (len(names) > _MAX_LISTED_NAMES)) or "none"


def is_numeric(cell: str) -> bool:
    """Whether `cell` is a number, a date or an identifier with a digit."""
    return _NUMERIC_CELL.fullmatch(cell) is not None


def find_named_header(rows: Sequence[Row], columns: Collection[str]) -> Row | None:
    """Return the row that contains one of `columns` and has only title rows above it.

    A data cell can equal a column name too. A row below an equally wide one is therefore accepted
    only if it has no numeric cell, while an adjacent row has one.
    """
    header = None
    max_filled_count = 0
    for index, row in enumerate(rows):
        if match_columns(row.cells, columns):
            neighbors = [*rows[index - 1 : index], *rows[index + 1 : index + 2]]
            if max_filled_count < max(row.filled_count, 2) or (
                not _has_numeric_cell(row) and any(map(_has_numeric_cell, neighbors))
            ):
                if row.filled_count > 1:
                    return row
                # A single cell can be a title that repeats the column name.
                header = header or row
        max_filled_count = max(max_filled_count, row.filled_count)
    return header


def guess_header(rows: Sequence[Row]) -> Row:
    """Return the first row of the most frequent width. Only error messages depend on it."""
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    return max(
        (row for row in rows if len(row.cells) == width),
        key=lambda row: (row.filled_count > 1, not _has_numeric_cell(row)),
    )


def build_numbered_header(first_row: Row) -> Row:
    """Name the columns of a table without a header `1`, `2` and so on."""
    names = [str(number) for number in range(1, len(first_row.cells) + 1)]
    return Row(names, first_row.first_line, 0, first_row.dialect | {"skipinitialspace": False})


def _has_numeric_cell(row: Row) -> bool:
    return any(map(is_numeric, row.cells))


def parse_csv(source: Source, blocks: Iterator[Block], columns: Collection[str]) -> Table | None:
    """Select the delimiter and header with which one of `columns` is found. `None` if empty."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    head: list[Block] = []
    text = ""
    header = None
    samples: list[list[Row]] = []
    for block in blocks:
        head.append(block)
        text += block.text + block.terminator
        parses = (_parse_first_rows(text, dialect) for dialect in _DIALECTS[source.format])
        samples = list(filter(None, parses))
        if samples and not source.has_header:
            delimited = (rows for rows in samples if all(len(row.cells) > 1 for row in rows))
            header = build_numbered_header(next(delimited, samples[0])[0])
        else:
            candidates = filter(None, (find_named_header(rows, columns) for rows in samples))
            header = min(candidates, key=_rank_header, default=None)
        may_be_title = header is not None and header.filled_count == 1 < len(header.cells)
        line_limit = HEADER_SEARCH_ROWS if samples else _HEADER_SEARCH_LINES
        if (header and not may_be_title) or block.last_line >= line_limit:
            break
    if header is None and samples:
        header = max(map(guess_header, samples), key=lambda row: row.filled_count)
    if header is not None:
        return Table(header, _parse_chunks(source, chain(head, blocks), header))
    if text.strip() or any(block.text.strip() for block in blocks):
        raise InputError("no header row was found at the start of this table", source.name)
    return None


def _rank_header(row: Row) -> tuple[bool, int, int]:
    return row.filled_count == 1, row.first_line, -row.filled_count


def _parse_first_rows(text: str, dialect: dict[str, Any]) -> list[Row]:
    """Parse up to `HEADER_SEARCH_ROWS` non-empty rows leniently."""
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, skipinitialspace=True, **dialect)
    rows: list[Row] = []
    last_line = 0
    try:
        for cells in reader:
            first_line, last_line = last_line + 1, reader.line_num
            if "".join(cells).strip():
                has_spaces = f"{dialect['delimiter']} " in lines[first_line - 1]
                row_dialect = dialect | {"skipinitialspace": has_spaces}
                rows.append(Row(list(map(str.strip, cells)), first_line, last_line, row_dialect))
            if len(rows) == HEADER_SEARCH_ROWS:
                break
    except csv.Error:
        pass  # `_parse_chunks` reports it, with its line
    return rows


def _parse_chunks(source: Source, blocks: Iterator[Block], header: Row) -> Iterator[RowChunk]:
    """Parse the rows below `header` strictly, in one chunk for each block."""
    width = len(header.cells)
    may_be_unquoted = source.format == "tsv" and not source.is_format_explicit and width > 1
    block = Block("", 0, 0)

    def split_block(next_block: Block) -> Iterable[str]:
        nonlocal block
        block = next_block
        return io.StringIO(block.text + block.terminator, newline="")

    lines = islice(chain.from_iterable(map(split_block, blocks)), header.last_line, None)
    reader = csv.reader(lines, strict=True, **header.dialect)
    offset = last_line = header.last_line
    line_numbers: list[int] = []
    rows: list[list[str]] = []
    try:
        for row in reader:
            first_line, last_line = last_line + 1, offset + reader.line_num
            if may_be_unquoted and last_line > first_line and _contains_tsv_row(row, width):
                message = f'a cell that starts with " includes the following rows; {_UNQUOTED_HINT}'
                raise InputError(f"{message}, or tsv if they are", source.name, first_line)
            line_numbers.append(first_line)
            rows.append(row)
            # The second condition bounds memory if every block ends inside a quoted cell.
            if last_line == block.last_line or line_numbers[0] < block.first_line:
                yield RowChunk(line_numbers, rows, block.is_input_idle)
                line_numbers, rows = [], []
    except csv.Error as error:
        raise InputError(_describe_csv_error(error, source), source.name, last_line + 1) from None


def _contains_tsv_row(row: list[str], width: int) -> bool:
    return any(line.count("\t") >= width - 1 for cell in row for line in cell.splitlines()[1:])


def _describe_csv_error(error: csv.Error, source: Source) -> str:
    if "limit" in str(error):
        return (
            f"a cell exceeds {MAX_CELL_LENGTH:,} characters; check for an unclosed quotation mark"
        )
    hint = 'enclose the whole cell in quotation marks, and write each " inside it as ""'
    cause = 'a cell of this row starts with " and does not end with one'
    return f"{cause}; {_UNQUOTED_HINT if source.format == 'tsv' else hint}"


def build_batches(source: Source, table: Table | None) -> Iterator[TableRows]:
    """Validate the rows of `table`, and skip empty rows and repeated headers.

    The first batch is empty, so that a table without rows still reports its columns.
    """
    if table is None:
        return
    names, width = table.header.cells, len(table.header.cells)
    text_index = find_column_index(names, source, table.header.first_line)
    unique_names = _deduplicate_names(names)
    # In a single column, a repeated header cannot be distinguished from data.
    text_name = names[text_index] if source.has_header and width > 1 else None
    yield TableRows(source, False, [], unique_names, text_index, [])
    for chunk in table.chunks:
        line_numbers, rows = [], []
        for line, row in zip(chunk.line_numbers, chunk.rows):
            if text_name in row and _is_repeated_header(row, table.header, source, line):
                continue
            if len(row) != width or not row[text_index].strip():
                if not "".join(row).strip() and not len(row) == width == 1:
                    continue
                row = _resize_row(row, width, source, line)
            line_numbers.append(line)
            rows.append(row)
        if rows:
            yield TableRows(
                source, chunk.is_input_idle, line_numbers, unique_names, text_index, rows
            )


def _is_repeated_header(row: list[str], header: Row, source: Source, line: int) -> bool:
    """Detect the header of a concatenated file. One that differs from `header` is an error."""
    cells = list(map(str.strip, row))
    if _trim_row(cells) == _trim_row(header.cells):
        return True
    if len(set(filter(None, cells)) & set(header.cells)) > 1:
        raise InputError(
            f"this row is a second header, with the columns {format_names(cells)}, but line "
            f"{header.first_line} has {format_names(header.cells)}; pass the tables as separate "
            "files",
            source.name,
            line,
        )
    return False


def _trim_row(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _resize_row(row: list[str], width: int, source: Source, line: int) -> list[str]:
    """Pad `row` to `width`, or remove its trailing empty cells."""
    if "".join(row[width:]).strip():
        hint = "enclose a cell that contains the delimiter in quotation marks"
        if source.format not in CSV_FORMATS:
            hint = "give every column a name"
        message = f"this row has {len(row)} cells, but the header has {width}; {hint}"
        raise InputError(message, source.name, line)
    return row[:width] + [""] * (width - len(row))


def _deduplicate_names(names: list[str]) -> list[str]:
    """Append `.1`, `.2` and so on to repeated names, as pandas does."""
    original_names, unique_names = set(names), dict[str, None]()
    repeat_counts = Counter[str]()
    for name in names:
        candidate = name
        while candidate in unique_names or (candidate != name and candidate in original_names):
            repeat_counts[name] += 1
            candidate = f"{name}.{repeat_counts[name]}"
        unique_names[candidate] = None
    return list(unique_names)

"""Read a worksheet of an .xlsx workbook as a table, in memory independent of its row count.

openpyxl parses the workbook structure, the styles and the cells. Its read-only mode still retains
all shared strings and an XML element for each row, so this module iterates over both itself.
"""

import datetime
import os
import re
import sqlite3
import warnings
import zlib
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError, iterparse
from zipfile import BadZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from pas_gan.io.errors import InputError
from pas_gan.io.files import open_decompressed
from pas_gan.io.lines import ProgressCallback, ignore_progress
from pas_gan.io.records import Source
from pas_gan.io.tables import (
    HEADER_SEARCH_ROWS,
    Row,
    RowChunk,
    Table,
    build_numbered_header,
    find_named_header,
    format_names,
    guess_header,
    match_columns,
)

# A chunk ends once its cell count plus its character count reaches this.
CHUNK_SIZE = 1 << 15

_NAMESPACE = f"{{{SHEET_MAIN_NS}}}"
_STRICT_NAMESPACE = b"http://purl.oclc.org/ooxml/spreadsheetml/main"
_CHARACTER_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_PARSE_ERRORS = (BadZipFile, EOFError, LookupError, ParseError, TypeError, ValueError, zlib.error)

type _NumberedRow = tuple[int, list[str]]


@contextmanager
def open_worksheet(
    source: Source, columns: Collection[str], on_progress: ProgressCallback = ignore_progress
) -> Iterator[Table | None]:
    """Open `source.sheet`, or else the only visible worksheet that has one of `columns`.

    Yields `None` for an empty workbook.
    """
    with ExitStack() as stack:
        file = stack.enter_context(open_decompressed(source.path))
        if not source.is_file or source.path.lower().endswith(".gz"):
            # The ZIP format needs random access.
            compressed, file = file, stack.enter_context(TemporaryFile())
            copyfileobj(compressed, file)
        with _report_parse_errors(source):
            workbook = stack.enter_context(closing(_Workbook(file, source)))
        headers = {
            name: header
            for name in workbook.get_sheet_names()
            if (header := _find_header(workbook.iter_rows(name), source, columns))
        }
        matching = [name for name, row in headers.items() if match_columns(row.cells, columns)]
        if len(matching) > 1:
            # A word list has no `column`, and --sheet does not apply to it.
            hint = "select one with --sheet" if source.column else "save each as a separate file"
            message = f"the worksheets {format_names(matching)} all have the requested column"
            raise InputError(f"{message}; {hint}", source.name)
        name = next(chain(matching, headers), None)
        if name is None:
            yield None
            return
        rows = stack.enter_context(closing(workbook.iter_rows(name, on_progress)))
        yield Table(headers[name], _build_chunks(rows, headers[name]))


def _find_header(
    rows: Iterator[_NumberedRow], source: Source, columns: Collection[str]
) -> Row | None:
    sample = list(islice(rows, HEADER_SEARCH_ROWS))
    if not sample:
        return None
    width = max(len(cells) for _, cells in sample)
    candidates = [
        Row([cell.strip() for cell in cells] + [""] * (width - len(cells)), number, number, {})
        for number, cells in sample
    ]
    if not source.has_header:
        return build_numbered_header(candidates[0])
    return find_named_header(candidates, columns) or guess_header(candidates)


def _build_chunks(rows: Iterator[_NumberedRow], header: Row) -> Iterator[RowChunk]:
    chunk, size = RowChunk([], []), 0
    for number, cells in rows:
        if number > header.last_line:
            chunk.line_numbers.append(number)
            chunk.rows.append(cells)
            size += len(header.cells) + sum(map(len, cells))
        if size >= CHUNK_SIZE:
            yield chunk
            chunk, size = RowChunk([], []), 0
    yield chunk


@contextmanager
def _report_parse_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _PARSE_ERRORS as error:
        raise InputError(
            f"not a valid .xlsx workbook ({error}); if Excel opens it, save it again as .xlsx, "
            "without a password",
            source.name,
        ) from None


class _Workbook:
    def __init__(self, file: IO[bytes], source: Source) -> None:
        self._source = source
        self._file = file
        self._reader = reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        # openpyxl warns about formatting that it could not write back.
        with warnings.catch_warnings(action="ignore"):
            reader.read_manifest()
            try:
                reader.read_workbook()
            except OSError as error:  # another kind of Office document
                raise ValueError(error) from None
            # openpyxl finds no cells in this namespace, and reports no error.
            if _STRICT_NAMESPACE in reader.archive.read(reader.parser.workbook_part_name):
                message = 'Strict Open XML is not supported; save it as "Excel Workbook (.xlsx)"'
                raise InputError(message, source.name)
            apply_stylesheet(reader.archive, reader.wb)
            self._sheets = {
                sheet.name: (relation.target, sheet.state == "visible")
                for sheet, relation in reader.parser.find_sheets()
            }
        part = reader.package.find(SHARED_STRINGS)
        self._strings = _SharedStrings(part and reader.archive.open(part.PartName[1:]))

    def close(self) -> None:
        self._strings.close()
        self._reader.archive.close()

    def get_sheet_names(self) -> list[str]:
        """Return the name that matches `source.sheet` if it is set, or else all visible names."""
        names, sheet = list(self._sheets), self._source.sheet
        if sheet is None:
            return [name for name, (_, is_visible) in self._sheets.items() if is_visible]
        if indices := match_columns(names, [sheet]):
            return [names[index] for index in indices]
        message = f"there is no worksheet {sheet!r}; the worksheets are {format_names(names)}"
        raise InputError(message, self._source.name)

    def iter_rows(
        self, sheet_name: str, on_progress: ProgressCallback = ignore_progress
    ) -> Generator[_NumberedRow]:
        """Yield the number and the cells of each non-empty row."""
        workbook, archive = self._reader.wb, self._reader.archive
        parser = WorkSheetParser(
            None,
            self._strings,
            data_only=True,
            epoch=workbook.epoch,
            date_formats=workbook._date_formats,
            timedelta_formats=workbook._timedelta_formats,
        )
        path, _ = self._sheets[sheet_name]
        file_size, reported_size = self._file.seek(0, os.SEEK_END), 0
        with _report_parse_errors(self._source), archive.open(path) as xml:
            xml_size = archive.getinfo(path).file_size
            for element in _iter_elements(xml, "sheetData", "row"):
                number, cells = parser.parse_row(element)
                parser.row_dimensions.clear()  # it would keep the height of every row
                row: list[str] = []
                for cell, cell_element in zip(cells, element):
                    if text := _format_cell(cell, cell_element):
                        row += [""] * (cell["column"] - len(row))
                        row[cell["column"] - 1] = text
                read_size = file_size * xml.tell() // xml_size
                on_progress(read_size - reported_size)
                reported_size = read_size
                if "".join(row).strip():
                    yield number, row


class _SharedStrings:
    """The shared string table, parsed on demand into a temporary on-disk database."""

    def __init__(self, xml: IO[bytes] | None) -> None:
        self._elements = _iter_elements(xml, "sst", "si") if xml else iter(())
        self._count = 0
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE strings (id INTEGER PRIMARY KEY, text TEXT)")

    def close(self) -> None:
        self._database.close()

    def __getitem__(self, index: int) -> str:
        for element in islice(self._elements, max(index + 1 - self._count, 0)):
            # `rPh` elements, the phonetic readings that Japanese Excel stores, are excluded.
            runs = [element, *element.findall(f"{_NAMESPACE}r")]
            text = "".join([run.findtext(f"{_NAMESPACE}t", "") for run in runs])
            self._database.execute("INSERT INTO strings VALUES (?, ?)", (self._count, text))
            self._count += 1
        if not 0 <= index < self._count:
            raise IndexError(f"shared string {index} is missing")
        return self._database.execute("SELECT text FROM strings WHERE id=?", (index,)).fetchone()[0]


def _iter_elements(xml: IO[bytes], parent_tag: str, tag: str) -> Iterator[Element]:
    """Yield each `tag` child of the `parent_tag` element, and then remove it from the tree."""
    parent_tag, tag = _NAMESPACE + parent_tag, _NAMESPACE + tag
    parent = None
    for event, element in iterparse(xml, ("start", "end")):
        if element.tag == parent_tag:
            if event == "end":
                return
            parent = element
        elif element.tag == tag and event == "end" and parent is not None:
            yield element
            parent.remove(element)


def _format_cell(cell: dict[str, Any], element: Element) -> str:
    """Convert a cell's value to text. Dates become ISO 8601; other number formats are ignored."""
    match value := cell["value"]:
        case str():
            return _unescape_text(value) if "_x" in value else value
        case None:
            # Without a cached result, this is usually text that a script stored as a formula.
            formula = element.get("t") != "str" and element.findtext(f"{_NAMESPACE}f")
            return f"={formula}" if formula else ""
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"  # Excel's precision
        case datetime.datetime() if value.time() == datetime.time():
            return str(value.date())
        case _:
            return str(value)


def _unescape_text(text: str) -> str:
    """Decode `_xHHHH_` escapes, which are UTF-16 code units."""
    units = _CHARACTER_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

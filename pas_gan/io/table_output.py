"""Write tables that Excel opens intact, as CSV or .xlsx. No cell is evaluated as a formula.

Workers serialize rows with `format_header` and `format_rows`. For `xlsx` the result is one JSON
array per line, which `open_workbook_stream` converts to worksheet rows in the main process.
"""

import io
import json
import math
import re
from collections.abc import Buffer, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import IO, Any, TextIO

from pas_gan.io.errors import InputError
from pas_gan.io.files import BYTE_ORDER_MARK, StrPath
from pas_gan.io.json_lines import encode_json
from pas_gan.io.terminal import get_logger

logger = get_logger(__name__)

# Excel's limits. It measures the length of a cell in UTF-16 code units.
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_UNITS = 32_767
_MAX_EXACT_INTEGER = 10**15 - 1

# The Japanese and Chinese editions of Excel accept the full-width signs too.
_FORMULA_PREFIXES = tuple("=+-@＝＋－＠")
_FORMULA_FIRST_CHARACTERS = frozenset([*_FORMULA_PREFIXES, *" \t\r\n\u3000"])
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?%?")
_SURROGATE = re.compile("[\ud800-\udfff]")


def format_header(
    columns: Sequence[str], added: Sequence[str] = (), table_format: str = "csv"
) -> str:
    """Serialize `columns` and then `added`, appending `_` to an added name that is in use.

    CSV starts with a byte-order mark, without which Excel decodes it in the locale's encoding.
    """
    names = list(columns)
    for name in added:
        while name in names:
            name += "_"
        names.append(name)
    return (BYTE_ORDER_MARK if table_format == "csv" else "") + format_rows([names], table_format)


def format_rows(rows: Iterable[Iterable[Any]], table_format: str = "csv") -> str:
    """Serialize `rows` for `csv` or `xlsx`. `None` is an empty cell; a list or dict is JSON."""
    if table_format == "xlsx":
        return "".join([encode_json(list(row)) + "\n" for row in rows])
    # `csv.writer` makes two passes over each character, which takes as long as segmentation.
    return "".join([(",".join(map(_format_csv_cell, row)) or '""') + "\r\n" for row in rows])


def _format_csv_cell(cell: Any) -> str:
    if not isinstance(cell, str):
        cell = "" if cell is None else encode_json(cell)
    elif cell[:1] in _FORMULA_FIRST_CHARACTERS and _is_formula(cell.strip()):
        cell = f"'{cell}"
    if '"' in cell or "," in cell or "\n" in cell or "\r" in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell


def _is_formula(cell: str) -> bool:
    return cell.startswith(_FORMULA_PREFIXES) and not _NUMBER.fullmatch(cell)


def is_workbook_path(path: StrPath | None) -> bool:
    return path is not None and str(path).lower().endswith(".xlsx")


@contextmanager
def open_workbook_stream(file: IO[bytes]) -> Iterator[TextIO]:
    """Yield a stream for rows in the `xlsx` table format, the first of which is the header.

    Rows are buffered on disk. The workbook is written to `file` if the block succeeds.
    """
    # Deferred, because these are slow to import.
    from tempfile import TemporaryDirectory

    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory(prefix="pas-gan-") as directory:
        workbook = Workbook(file, {"constant_memory": True, "tmpdir": directory, "use_zip64": True})
        writer: Any = _WorksheetWriter(workbook)
        try:
            with io.TextIOWrapper(writer, "utf-8", "backslashreplace", newline="\n") as stream:
                yield stream
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the original `OSError`
        finally:
            for sheet in workbook.worksheets():
                sheet.row_data_fh.close()


class _WorksheetWriter(io.BufferedIOBase):
    """Appends each line of JSON to `workbook` as a row, within Excel's limits.

    A full worksheet continues in a new one, and a long cell in the same column of the next rows.
    """

    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._header_style = workbook.add_format({"bold": True})
        self._header: list[Any] | None = None
        self._sheet: Any = None
        self._row_index = 0
        self._pending = b""
        self._has_split_cell = False

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer) -> int:
        *lines, self._pending = (self._pending + data).split(b"\n")
        for line in lines:
            self._append_record(json.loads(line))
        return memoryview(data).nbytes

    def _append_record(self, cells: list[Any]) -> None:
        if len(cells) > MAX_SHEET_COLUMNS:
            raise InputError(
                f"the output has {len(cells):,} columns, but a worksheet is limited to "
                f"{MAX_SHEET_COLUMNS:,}; write CSV instead"
            )
        rows = list(zip_longest(*map(_split_cell, cells)))
        if self._header is None:
            self._header = rows
            self._add_sheet()
            return
        if self._row_index + len(rows) > MAX_SHEET_ROWS:
            self._add_sheet()
            logger.warning(
                "a worksheet is limited to %s rows; the output continues in %s",
                f"{MAX_SHEET_ROWS:,}",
                self._sheet.name,
            )
        if len(rows) > 1 and not self._has_split_cell:
            self._has_split_cell = True
            logger.warning(
                "a cell is limited to %s characters; longer text continues in the rows below it, "
                "first in row %d of %s",
                f"{MAX_CELL_UNITS:,}",
                self._row_index + 1,
                self._sheet.name,
            )
        self._write_rows(rows)

    def _add_sheet(self) -> None:
        self._sheet, self._row_index = self._workbook.add_worksheet(), 0
        self._sheet.freeze_panes(1, 0)
        self._write_rows(self._header or [], self._header_style)

    def _write_rows(self, rows: Iterable[Sequence[Any]], style: Any = None) -> None:
        for row in rows:
            for column_index, value in enumerate(row):
                # `write` would convert strings that resemble formulas or URLs.
                if isinstance(value, str):
                    self._sheet.write_string(self._row_index, column_index, value, style)
                elif value is not None:
                    self._sheet.write(self._row_index, column_index, value, style)
            self._row_index += 1


def _split_cell(value: Any) -> list[Any]:
    """Convert `value` to a number that Excel stores exactly, or to strings that each fit a cell."""
    if value is None or value == "":
        return [None]
    if isinstance(value, int) and abs(value) <= _MAX_EXACT_INTEGER:
        return [value]
    if isinstance(value, float) and math.isfinite(value):
        return [value]
    text = _SURROGATE.sub("\ufffd", value if isinstance(value, str) else encode_json(value))
    if len(text) <= MAX_CELL_UNITS // 2:
        return [text]
    pieces, start = [], 0
    while start < len(text):
        units = text[start : start + MAX_CELL_UNITS].encode("utf-16-le")[: 2 * MAX_CELL_UNITS]
        # "ignore" leaves a character that straddles the limit for the next piece.
        pieces.append(units.decode("utf-16-le", "ignore"))
        start += len(pieces[-1])
    return pieces

"""Resolve a command's input arguments to files, and determine the format of each."""

import csv
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pas_gan.io.errors import InputError
from pas_gan.io.files import STANDARD_STREAM, StrPath
from pas_gan.io.lines import read_blocks
from pas_gan.io.records import Source
from pas_gan.io.tables import CSV_FORMATS, format_names, is_numeric, match_columns, parse_csv

# The formats in which `--column` selects the text, and those whose records have named fields.
COLUMN_FORMATS = (*CSV_FORMATS, "xlsx", "jsonl")
FIELD_FORMATS = (*COLUMN_FORMATS, "eml", "html")
INPUT_FORMATS = ("text", *FIELD_FORMATS)

_FORMAT_BY_SUFFIX = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".eml": "eml",
    ".mht": "eml",
    ".mhtml": "eml",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".knp": "knp",
}
_UNSUPPORTED_SUFFIXES = {
    (".xls", ".xlsb", ".ods", ".numbers"): "is an unsupported workbook format; save it as .xlsx",
    (".docx", ".doc", ".odt", ".pdf", ".rtf", ".msg"): "is not plain text; save it as UTF-8 text",
    (".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"): "is an archive; extract it",
}
# Metadata of file managers and archivers. Hidden files and Office lock files are skipped too.
_IGNORED_NAMES = ("thumbs.db", "desktop.ini", "__macosx")

_SAMPLE_LENGTH = 1 << 16
_SAMPLE_LINE_COUNT = 50
_CONLLU_WORD = re.compile(r"1(-\d+)?(\t[^\t]+){9}")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_HTML_START = re.compile(r"\s*<(!doctype html|html)[\s>]", re.IGNORECASE)
_COLUMN_NAME = re.compile(r"[\w .()（）/#-]{0,30}")


def find_sources(
    paths: Sequence[StrPath],
    input_format: str | None = None,
    column: str | None = None,
    encoding: str | Callable[[str], str] = "utf-8",
    output: StrPath | None = None,
    has_header: bool = True,
    sheet: str | None = None,
) -> list[Source]:
    """Return a source for each file in `paths`, and for each file under a directory in `paths`.

    `encoding` can be a function of the file's path. The directory `output` is not searched.
    """
    sources = [
        Source(
            file,
            input_format or get_format_from_suffix(file),
            encoding if isinstance(encoding, str) else encoding(file),
            column,
            has_header,
            is_format_explicit=input_format is not None,
            directory=None if file == path else path,
            sheet=sheet,
        )
        for path in map(str, paths)
        for file in _list_files(path, output)
    ]
    if column is not None and input_format is None:
        sources = [replace(s, format="tsv") if _is_text_table(s) else s for s in sources]
    formats = {source.format for source in sources}
    if column is not None and formats and formats.isdisjoint(COLUMN_FORMATS):
        raise InputError(
            f"--column needs CSV, TSV, .xlsx or JSON Lines, and no input has a column {column!r}; "
            "specify the format with --input-format",
            sources[0].name,
        )
    if sheet is not None and formats and "xlsx" not in formats:
        raise InputError(f"--sheet {sheet!r} needs an .xlsx workbook", sources[0].name)
    if len(sources) == 1:
        return sources
    return [replace(source, id_prefix=f"f{n}-") for n, source in enumerate(sources, start=1)]


def get_format_from_suffix(path: StrPath) -> str:
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    for suffixes, message in _UNSUPPORTED_SUFFIXES.items():
        if suffix in suffixes:
            raise InputError(message, path)
    return _FORMAT_BY_SUFFIX.get(suffix, "text")


def _list_files(path: str, output: StrPath | None) -> list[str]:
    if path == STANDARD_STREAM:
        return [path]
    if not os.path.exists(path):
        raise InputError("no such file; pass literal text on standard input", path)
    if not os.path.isdir(path):
        return [path]
    files = list(_walk_directory(Path(path), {Path(output).resolve()} if output else set()))
    if not files:
        raise InputError("this directory contains no file", path)
    return files


def _walk_directory(directory: Path, visited: set[Path]) -> Iterator[str]:
    """Yield files in name order. Symbolic links are followed, except into `visited`."""
    visited.add(directory.resolve())
    for entry in sorted(directory.iterdir()):
        if entry.name.startswith((".", "~$")) or entry.name.lower() in _IGNORED_NAMES:
            continue
        if not entry.is_dir():
            yield str(entry)
        elif entry.resolve() not in visited:
            yield from _walk_directory(entry, visited)


def _is_text_table(source: Source) -> bool:
    """Whether a file without a format suffix, such as Excel's tab-delimited `.txt`, is a table."""
    if source.format != "text" or not source.is_file:
        return False
    block = next(read_blocks(source), None)
    if block is None or not block.text.strip():
        return False
    lines = _sample_lines(block.text)
    if _is_json(lines):
        return False
    if _find_table_header(lines):
        return True
    table = parse_csv(replace(source, format="tsv"), iter([block]), source.requested_columns)
    if table is None or not match_columns(table.header.cells, source.requested_columns):
        return False
    return len(table.header.cells) > 1 or table.header.last_line == 1


def validate_plain_text(source: Source, head: str) -> None:
    """Raise an `InputError` if `head`, the start of `source`, is in a structured format."""
    if not (lines := _sample_lines(head)):
        return
    if _CONLLU_WORD.fullmatch(next((line for line in lines if line[0] != "#"), "")):
        name, hint = "CoNLL-U", "pass the text of its `# text =` lines"
    elif _is_json(lines):
        name, hint = "JSON Lines", "pass --input-format jsonl and --column"
    elif _HTML_START.match(head):
        name, hint = "HTML", "pass --input-format html"
    elif found := _find_table_header(lines):
        name, header = found
        hint = f"pass --column with one of {format_names(header)}"
        if not source.is_file:
            hint += f" and --input-format {name.lower()}"
    else:
        return
    message = f"this looks like {name}; {hint}, or --input-format text to read it as plain text"
    raise InputError(message, source.name)


def _sample_lines(text: str) -> list[str]:
    lines = text[:_SAMPLE_LENGTH].split("\n")[:_SAMPLE_LINE_COUNT]
    return [line for line in lines if line.strip()]


def _is_json(lines: list[str]) -> bool:
    if not _JSON_START.match("\n".join(lines)):
        return False
    if len(lines[0]) == _SAMPLE_LENGTH or lines[0].strip() in ("[", "{"):
        return True
    # Prose about programming can start with an object too.
    try:
        json.loads(lines[0])
    except ValueError, RecursionError:
        return False
    return True


def _find_table_header(lines: list[str]) -> tuple[str, list[str]] | None:
    """Return the format name and the header if `lines` are a table."""
    for delimiter in "\t,;":
        try:
            header, *rows = csv.reader(lines, delimiter=delimiter)
        except csv.Error, ValueError:
            continue
        if len(rows) > 1 and len(rows[-1]) < len(header):
            rows.pop()  # the sample can end inside a row
        if len(header) < 2 or not rows or any(len(row) != len(header) for row in rows):
            continue
        if not all(map(_COLUMN_NAME.fullmatch, header)):
            continue
        # Prose has commas, but not the same number of tabs in every line.
        if delimiter == "\t" and all(header) and not any(map(str.isdecimal, header)):
            return "TSV", header
        if _differs_from_rows(header, rows):
            return ("TSV" if delimiter == "\t" else "CSV"), header
    return None


def _differs_from_rows(header: list[str], rows: list[list[str]]) -> bool:
    """Whether a name is above a numeric column, or an ASCII header is above non-ASCII text."""
    is_ascii_header = all(name.isascii() and name.strip().isidentifier() for name in header)
    return any(
        (not is_numeric(name) and all(map(is_numeric, cells)))
        or (is_ascii_header and not any(map(str.isascii, cells)))
        for name, *cells in zip(header, *rows)
    )

"""Read user word lists: plain lists, jieba dictionaries, tables, workbooks and JSON arrays.

A table with a header is read by column name. Otherwise each line is a word, followed by an
optional frequency and tag. A line in which the word cannot be identified is an error.
"""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache
from os import PathLike
from typing import IO, Any, NamedTuple

from pas_gan.io.errors import InputError
from pas_gan.io.files import BYTE_ORDER_MARK, StrPath
from pas_gan.io.lines import Block, read_blocks
from pas_gan.io.records import Source
from pas_gan.io.sources import get_format_from_suffix
from pas_gan.io.tables import Table, build_batches, match_columns, parse_csv
from pas_gan.io.terminal import get_logger

logger = get_logger(__name__)

MAX_WORD_LENGTH = 100
# The start of the table that `pas-gan mine` writes.
MINED_TABLE_HEADER = "word\tcount\t"

_BLOCK_LINE_COUNT = 1000
_WORD_COLUMNS = (
    *("word", "words", "term", "terms", "keyword", "keywords"),
    *("词", "词语", "词条", "词汇", "单词", "术语", "关键词"),
    *("詞", "詞語", "詞條", "詞彙", "單詞", "術語", "關鍵詞"),
    *("単語", "語", "語句", "用語", "見出し", "見出し語", "表記", "表層形", "キーワード"),
    *("商品名", "製品名"),
)
_FREQUENCY_COLUMNS = (
    "frequency",
    "freq",
    "count",
    "词频",
    "频率",
    "频次",
    "詞頻",
    "頻率",
    "頻次",
    "頻度",
)
_TAG_COLUMNS = ("tag", "pos", "flag", "词性", "詞性", "品詞")
_TOTAL_LABELS = ("total", "grand total", "sum", "合计", "总计", "合計", "總計", "総計")

_FREQUENCY = re.compile(r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_TAG = re.compile(r"[a-z][a-z_]*|[A-Z][A-Z_]+|[A-Z]g")
# The Peking University and jieba tag sets, and the common entity types.
_STANDARD_TAG = re.compile(
    r"[a-z]g?|[A-Z]g|a[dn]|df|eng|mq|n(?:r|rfg|rt|s|t|w|x|z)|r[rz]|u[djlnvz]|v[dinq]|xc"
    r"|PER|LOC|ORG|TIME"
)
_FIRST_CJK = "\u2e80"
_HAN = "[\u3400-\u9fff\U00020000-\U0003ffff]"
_CJK = f"(?:{_HAN}|[ぁ-ゖァ-ヺー\uff66-\uff9f])"
_CJK_CHARACTER = re.compile(_CJK)
_DELIMITER = re.compile("[,;，]")
_SLASH_TAG = re.compile(rf"(.*{_CJK})/({_STANDARD_TAG.pattern})")
# CJK text after a separator, a list marker or a quotation mark is not part of one word.
_MULTIPLE_FIELDS = re.compile(rf"{_HAN} {_HAN}|[,;|] ?{_CJK}|^(?:\d+[ .)、] ?|[-*•] ?|'){_CJK}")
_CHINESE_SEPARATOR = re.compile("[，；、]")
_NUMBERED_ROW = re.compile(r"\d+[,;\t] ?[A-Za-z]{2}")
# Excel's declaration of the delimiter.
_SEPARATOR_LINE = re.compile(r'\A"?sep=[,;\t]"?$', re.MULTILINE)
_JSON_START = re.compile(r'\s*[\[{]\s*(?:["\[{]|[\]}]\s*$)')

_LAYOUT_HINT = (
    "write one word per line, followed by a tab and a frequency if it contains separators, "
    "or add a header row that names the column 'word'"
)


class Entry(NamedTuple):
    """A user word. `frequency` 0 means that it is never a word; other values have no effect."""

    word: str
    frequency: float | None = None
    tag: str | None = None


type WordList = StrPath | IO[Any] | Iterable[str | tuple[Any, ...]]


class _LineKind(Enum):
    """What a line shows, without the rest of the list, about where its word ends."""

    WORD = auto()  # hot dog
    FIELDS = auto()  # 量子点 12 n
    LIKELY_FIELDS = auto()  # 量子点 12
    WORD_OR_FIELDS = auto()  # iPhone 15
    WORD_OR_LIST = auto()  # 你好，世界
    INVALID = auto()  # 量子点 材料


def read_entries(word_list: WordList, encoding: str = "utf-8") -> list[Entry]:
    """Read a path, an open file, or an iterable of words and (word, frequency, tag) tuples.

    A path or file that contains no word is an error.
    """
    if isinstance(word_list, str | PathLike):
        source = Source(str(word_list), get_format_from_suffix(word_list), encoding)
        entries = _read_file(source)
    elif hasattr(word_list, "read"):
        name = str(getattr(word_list, "name", "<word list>"))
        source = Source(name, get_format_from_suffix(name), encoding)
        entries = _parse_text(_read_stream(word_list, source), source)
    else:
        return [convert_to_entry(item) for item in word_list]
    if not entries:
        raise InputError("this word list contains no word", source.name)
    return _remove_total(entries)


def read_words(path: StrPath, encoding: str = "utf-8") -> list[str]:
    """Return the words whose frequency is not 0. The list may be empty."""
    entries = _read_file(Source(str(path), get_format_from_suffix(path), encoding))
    return [entry.word for entry in _remove_total(entries) if entry.frequency != 0]


def _remove_total(entries: list[Entry]) -> list[Entry]:
    """Remove a last row that is labelled as a total and has the sum of the other frequencies."""
    if len(entries) > 2 and entries[-1].word.lower() in _TOTAL_LABELS:
        total = sum(entry.frequency or 0 for entry in entries[:-1])
        if total and math.isclose(total, entries[-1].frequency or 0):
            return entries[:-1]
    return entries


def convert_to_entry(item: Any) -> Entry:
    """Validate a word or a (word, frequency, tag) tuple that was passed from Python."""
    entry = Entry(*item) if isinstance(item, tuple) and 1 <= len(item) <= 3 else Entry(item)
    if not isinstance(entry.word, str):
        raise TypeError(f"a user word must be a string, not {item!r:.40}")
    if not isinstance(entry.tag, str | None) or isinstance(entry.frequency, str):
        raise TypeError(f"expected a tuple (word, frequency, tag), not {item!r:.60}")
    validate_word_length(entry.word)
    return entry


def validate_word_length(word: str, path: str | None = None, line: int | None = None) -> None:
    if len(word) > MAX_WORD_LENGTH:
        message = f"a word may have {MAX_WORD_LENGTH} characters, but {word[:10]}… has {len(word)}"
        raise InputError(message, path, line)


def _read_file(source: Source) -> list[Entry]:
    if source.format != "xlsx":
        return _parse_text("\n".join(block.text for block in read_blocks(source)), source)
    from pas_gan.io.workbooks import open_worksheet  # slow to import

    with open_worksheet(source, _WORD_COLUMNS) as table:
        if table and _has_word_header(table, source):
            return list(_parse_named_columns(table, source))
    with open_worksheet(replace(source, has_header=False), ["1"]) as table:
        rows = [row for chunk in table.chunks for row in zip(*chunk[:2])] if table else []
    parsed = [(number, "\t".join(cells), _parse_cells(cells)) for number, cells in rows]
    return _resolve_lines(parsed, source)


def _read_stream(file: Any, source: Source) -> str:
    try:
        text = file.read()
        text = text if isinstance(text, str) else text.decode(source.encoding)
    except UnicodeDecodeError as error:
        message = f"cannot be decoded as {error.encoding}; specify its `encoding`"
        raise InputError(message, source.name) from None
    return "\n".join(text.replace(BYTE_ORDER_MARK, "").splitlines())


def _parse_text(text: str, source: Source) -> list[Entry]:
    if not text.strip():
        return []
    if _JSON_START.match(text):
        return _parse_json(text, source)
    table_source = replace(source, format="csv" if source.format == "csv" else "tsv")
    lines = _SEPARATOR_LINE.sub("", text).split("\n")
    table = parse_csv(table_source, _build_blocks(lines), _WORD_COLUMNS)
    if table and _has_word_header(table, source):
        return list(_parse_named_columns(table, table_source))
    numbered = enumerate(map(str.strip, lines), start=1)
    return _resolve_lines(((n, line, _parse_line(line)) for n, line in numbered if line), source)


def _build_blocks(lines: list[str]) -> Iterator[Block]:
    """Header detection parses whole blocks, so a large dictionary must not be a single one."""
    for start in range(0, len(lines), _BLOCK_LINE_COUNT):
        block_lines = lines[start : start + _BLOCK_LINE_COUNT]
        yield Block("\n".join(block_lines), start + 1, start + len(block_lines))


def _parse_json(text: str, source: Source) -> list[Entry]:
    try:
        words = json.loads(text)
    except (ValueError, RecursionError) as error:
        message = f"invalid JSON ({getattr(error, 'msg', error)}); expected an array of strings"
        raise InputError(message, source.name, getattr(error, "lineno", 1)) from None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise InputError("a word list in JSON must be an array of strings", source.name, 1)
    for word in words:
        validate_word_length(word, source.name)
    return [Entry(_normalize_spaces(word)) for word in words if word.strip()]


def _has_word_header(table: Table, source: Source) -> bool:
    """Distinguish a header from an entry for a word such as 术语."""
    header = table.header
    if not match_columns(header.cells, _WORD_COLUMNS):
        return False
    if any(_FREQUENCY.fullmatch(cell) or _STANDARD_TAG.fullmatch(cell) for cell in header.cells):
        return False
    # Title rows and a single-column header are plausible only in a file with a table suffix.
    evidence = [source.format != "text", len(header.cells) > 1, header.first_line == 1]
    return sum(evidence) >= 2


def _parse_named_columns(table: Table, source: Source) -> Iterator[Entry]:
    names = table.header.cells
    word_index, *other_indices = match_columns(names, _WORD_COLUMNS)
    if other_indices:
        raise InputError(
            f"both {names[word_index]!r} and {names[other_indices[0]]!r} can be the column of "
            "words; rename one",
            source.name,
            table.header.first_line,
        )
    frequency_indices = match_columns(names, _FREQUENCY_COLUMNS)
    tag_indices = match_columns(names, _TAG_COLUMNS)
    for batch in build_batches(replace(source, column=names[word_index]), table):
        for line_number, row in zip(batch.line_numbers, batch.cells):
            if word := _normalize_spaces(row[word_index]):
                if "\n" in row[word_index].strip():
                    message = f"the cell {word[:60]!r} has a line break; write one word per row"
                    raise InputError(message, source.name, line_number)
                validate_word_length(word, source.name, line_number)
                frequency = _find_frequency(row[index].strip() for index in frequency_indices)
                tag = row[tag_indices[0]].strip() if tag_indices else None
                yield Entry(word, frequency, tag or None)


def _resolve_lines(
    lines: Iterable[tuple[int, str, tuple[Entry, _LineKind]]], source: Source
) -> list[Entry]:
    """Interpret each ambiguous line like the unambiguous ones, or raise an `InputError`."""
    entries: list[Entry] = []
    kinds, undecided = [], []
    first_line_number = 0
    for line_number, line, (entry, kind) in lines:
        if not entries:
            first_line_number = line_number
            if kind is _LineKind.FIELDS and entry.tag in _FREQUENCY_COLUMNS:
                continue  # a header such as `name,count`
        if kind is not _LineKind.FIELDS and kind is not _LineKind.WORD:
            undecided.append((len(entries), line_number, line.strip()))
        if len(line) > MAX_WORD_LENGTH:
            validate_word_length(entry.word, source.name, line_number)
        entries.append(entry)
        kinds.append(kind)

    word_count = kinds.count(_LineKind.WORD)
    fields_count = kinds.count(_LineKind.FIELDS) + kinds.count(_LineKind.LIKELY_FIELDS)
    is_table = source.format in ("csv", "tsv")
    outliers = []
    for index, line_number, line in undecided:
        match kinds[index]:
            case _LineKind.LIKELY_FIELDS:
                if word_count <= fields_count or entries[index].frequency == 0:
                    continue
                if is_table:
                    entries[index] = Entry(_normalize_spaces(line))
                else:
                    outliers.append((line_number, line, entries[index].word))
            case _LineKind.WORD_OR_FIELDS if is_table or (word_count and not fields_count):
                entries[index] = Entry(_normalize_spaces(line))
            case _LineKind.WORD_OR_FIELDS if fields_count > word_count:
                pass
            case _LineKind.WORD_OR_LIST if 2 * (word_count + fields_count) >= len(entries):
                pass
            case _:
                message = f"cannot identify the word in {line[:60]!r}; {_LAYOUT_HINT}"
                raise InputError(message, source.name, line_number)
    if outliers:
        logger.warning(
            "%s:%d: %r is read as the word %r, as in jieba (%d such lines); to keep the whole "
            "line as the word, append a tab and a frequency",
            source.name,
            *outliers[0],
            len(outliers),
        )
    words = [entry for entry in entries if entry.word]
    if len(words) > 2 and words[0][1:] == (None, None) and all(e.frequency for e in words[1:]):
        logger.warning(
            "%s:%d: %r is read as a word, but only this line has no frequency; "
            "delete it if it is a title",
            source.name,
            first_line_number,
            words[0].word,
        )
    return words


def _parse_line(line: str) -> tuple[Entry, _LineKind]:
    if _NUMBERED_ROW.match(line) and not _STANDARD_TAG.fullmatch(re.split("[,;\t] ?", line)[1]):
        return Entry(line), _LineKind.INVALID
    delimiter = "\t" if "\t" in line else (match := _DELIMITER.search(line)) and match[0]
    if delimiter or line[0] == '"':
        cells = next(csv.reader([line], delimiter=delimiter or ",", skipinitialspace=True))
        fields = [cell.strip() for cell in cells[1:] if cell.strip()]
        if delimiter == "\t" or line[0] == '"':
            return _parse_cells(cells)
        if not fields:
            return _parse_line(word) if (word := cells[0].strip()) else _parse_cells(cells)
        # An unquoted comma can also belong to the word, as in 1,000 and 你好,世界.
        is_cjk = [bool(_CJK_CHARACTER.search(cell)) for cell in (cells[0], "".join(fields))]
        if is_cjk == [True, False] or (_parse_fields(*fields) and not cells[0].isdecimal()):
            return _parse_cells(cells)
    entry, kind = _split_trailing_fields(line.split())
    if kind is _LineKind.FIELDS and entry.frequency is not None:
        return entry, kind  # a frequency and a tag delimit any word
    if _MULTIPLE_FIELDS.search(entry.word):
        return entry, _LineKind.INVALID
    if kind is _LineKind.WORD and _CHINESE_SEPARATOR.search(line):
        return entry, _LineKind.WORD_OR_LIST
    return entry, kind


def _parse_cells(cells: list[str]) -> tuple[Entry, _LineKind]:
    """Parse a row without a header. CJK text in a later cell could be the word too."""
    fields = [cell.strip() for cell in cells[1:]]
    tag = next(filter(_TAG.fullmatch, fields[:2]), None)
    entry = Entry(_normalize_spaces(cells[0]), _find_frequency(fields[:2]), tag)
    is_ambiguous = any(map(_CJK_CHARACTER.search, fields)) or (any(fields) and not entry.word)
    return entry, _LineKind.INVALID if is_ambiguous else _LineKind.FIELDS


def _split_trailing_fields(tokens: list[str]) -> tuple[Entry, _LineKind]:
    """Parse jieba's `word [frequency] [tag]`, and `word/tag`."""
    for field_count in (2, 1):
        if len(tokens) > field_count and (fields := _parse_fields(*tokens[-field_count:])):
            frequency, tag, is_standard_tag = fields
            entry = Entry(" ".join(tokens[:-field_count]), frequency, tag)
            if field_count == 2 and is_standard_tag:
                return entry, _LineKind.FIELDS
            if entry.word[-1] >= _FIRST_CJK:
                return entry, _LineKind.FIELDS if is_standard_tag else _LineKind.LIKELY_FIELDS
            if frequency is not None or is_standard_tag:
                return entry, _LineKind.WORD_OR_FIELDS
    if len(tokens) > 2 and _FREQUENCY.fullmatch(tokens[-2]):
        entry = Entry(" ".join(tokens[:-2]), float(tokens[-2]), tokens[-1])
        return entry, _LineKind.WORD_OR_FIELDS
    word = " ".join(tokens)
    if "/" in word and (match := _SLASH_TAG.fullmatch(word)):
        return Entry(match[1], None, match[2]), _LineKind.FIELDS
    return Entry(word), _LineKind.WORD


@lru_cache(1 << 12)
def _parse_fields(*cells: str) -> tuple[float | None, str | None, bool] | None:
    """Return (frequency, tag, whether the tag is standard), or `None` for any other `cells`."""
    frequencies = list(filter(_FREQUENCY.fullmatch, cells))
    tags = list(filter(_TAG.fullmatch, cells))
    if len(frequencies) > 1 or len(tags) > 1 or len(frequencies + tags) < len(cells):
        return None
    is_standard_tag = any(map(_STANDARD_TAG.fullmatch, tags))
    if len(cells) == 2 and cells[0] in tags and not is_standard_tag:
        return None  # "deep learning 12"
    return _find_frequency(frequencies), tags[0] if tags else None, is_standard_tag


def _find_frequency(cells: Iterable[str]) -> float | None:
    return next(map(float, filter(_FREQUENCY.fullmatch, cells)), None)


def _normalize_spaces(text: str) -> str:
    return " ".join(text.split())

"""Distinguish soft line breaks, which mail and PDF text have inside sentences, from hard ones."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import median_high
from typing import NamedTuple

from pas_gan.pas.document.symbols import (
    CLOSING_BRACKETS,
    CLOSING_BY_OPENING_BRACKET,
    DIGITS,
    EMOTICON,
    HIRAGANA,
    JAPANESE,
    KATAKANA,
    LINE_BREAKS,
    MAX_SENTENCE_LENGTH,
    POLITE_ENDING,
    TERMINATORS,
    compile_lazily,
)
from pas_gan.pas.text import mecab

# The number of lines at the start of a file that `detect_wrapping` needs.
SAMPLE_LINE_COUNT = 200
# In characters. Shorter lines often have equal lengths by chance, and no page is wider.
_WRAP_WIDTHS = range(14, 101)
# Proportional fonts and line-breaking rules (kinsoku) shorten a full line by up to this fraction.
_WIDTH_TOLERANCE = 0.12
# The number of characters examined on each side of a line break.
_CONTEXT_LENGTH = 16
# Fixed-width wrapping puts about half of its breaks inside a phrase, and records almost none.
_MIN_PHRASE_BREAK_COUNT = 2
_MIN_PHRASE_BREAK_RATIO = 0.25

_JAPANESE = compile_lazily(f"[{JAPANESE}]")
_SENTENCE_END = compile_lazily(f"(?:[{TERMINATORS}．.][{CLOSING_BRACKETS}]*|{EMOTICON})$")
_POLITE_END = compile_lazily(f"{POLITE_ENDING}$")
_CONTINUATIVE_END = compile_lazily(
    f"(?:[、，を「『（(]|(?<![{HIRAGANA}])(?:[がはにのでとへも]|[にでと][はも]|から|より)"
    "|ので|(?:です|ます|ません|ました)が|けれど|ましたら|まして|ですので|のほど)$"
)
_DEPENDENT_START = compile_lazily(
    f"[、，。．」』）)ーぁぃぅぇぉっゃゅょァィゥェォッャュョをン]|(?:[がのにはもと]|ので|から)(?![{HIRAGANA}])"
)
_LIST_MARKER = compile_lazily(
    f"[・●○■□◆◇▼▽★☆※＊*>＞①-⑳【]|[-－] |[(（]?[{DIGITS}]{{1,2}}[.．)）](?![{DIGITS}])"
)
_QUOTATIVE_START = compile_lazily(f"と(?:(?![{HIRAGANA}])|いう(?!わけ)|いった|のこと)")
# ASCII quotes and parentheses are left out: a stray one would pair with one of another line.
_OPENING_QUOTES = "「『｢“〝（"
_QUOTE = compile_lazily(f"[{_OPENING_QUOTES}」』｣”〟〞）]")
_BLANK_LINE = compile_lazily(f"(?>\r\n|[{LINE_BREAKS}])\\s*[{LINE_BREAKS}]")
_DOTTED_NAME = compile_lazily(f"[{KATAKANA}ー]・[{KATAKANA}]")
_FUNCTION_POS = ("助詞", "助動詞", "判定詞", "接尾辞")


class Wrapping(NamedTuple):
    """Evidence that a file is wrapped.

    width: the length of a full line, in characters.
    is_certain: the lines cannot be separate records that have similar lengths by chance.
    """

    width: int
    is_certain: bool


def detect_wrapping(sample: Sequence[str]) -> Wrapping | None:
    """Detect fixed-width wrapping in `sample`, the first `SAMPLE_LINE_COUNT` lines of a file.

    A final particle or comma is no evidence, since survey answers often end in one.
    """
    lines = [line.strip() for line in sample]
    if (width := estimate_wrap_width(lines)) is None:
        return None
    breaks = [
        (line, next_line)
        for line, next_line in pairwise(lines)
        if line and next_line and not _ends_sentence(line) and _is_full_line(line, next_line, width)
    ]
    phrase_break_count = sum(_splits_phrase(*pair) for pair in breaks)
    required_count = max(_MIN_PHRASE_BREAK_COUNT, _MIN_PHRASE_BREAK_RATIO * len(breaks))
    return Wrapping(width, phrase_break_count >= required_count)


def is_soft_break(line: str, next_line: str, width: int | None) -> bool:
    """Whether a sentence continues across a line break within one document.

    width: the length of a full line, if the document is wrapped at a fixed width.
    """
    line, next_line = line.strip(), next_line.strip()
    if not line or not next_line:
        return False
    if line[-1] in "」』｣”" and _QUOTATIVE_START.match(next_line):
        return True
    if _ends_sentence(line):
        return next_line[0] in "」』）)" or (width is not None and width <= len(line) <= width + 2)
    if _DEPENDENT_START.match(next_line):
        return True
    if _CONTINUATIVE_END.search(line[-_CONTEXT_LENGTH:]) and not _LIST_MARKER.match(next_line):
        return True
    if width is None or not _is_full_line(line, next_line, width):
        return False
    return len(line) >= width or not _POLITE_END.search(line[-_CONTEXT_LENGTH:])


def find_open_quotes(text: str, end: int) -> list[int]:
    """Return the offsets of the quotes in the paragraph that are open at `end`, outermost first."""
    start = max(end - MAX_SENTENCE_LENGTH, 0)
    for blank_line in _BLANK_LINE.finditer(text, start, end):
        start = blank_line.end()
    open_offsets: list[int] = []
    for quote in _QUOTE.finditer(text, start, end):
        _update_open_quotes(open_offsets, quote)
    return open_offsets


def is_inside_quotation(text: str, offset: int) -> bool:
    """Whether a quotation that fits in one sentence, and in one paragraph, contains `offset`."""
    open_offsets = find_open_quotes(text, offset)
    if not open_offsets:
        return False
    depth, end = len(open_offsets), open_offsets[-1] + MAX_SENTENCE_LENGTH
    blank_line = _BLANK_LINE.search(text, offset, end)
    for quote in _QUOTE.finditer(text, offset, blank_line.start() if blank_line else end):
        _update_open_quotes(open_offsets, quote)
        if len(open_offsets) < depth:
            return True
    return False


def _update_open_quotes(open_offsets: list[int], quote: re.Match[str]) -> None:
    if quote[0] in _OPENING_QUOTES:
        open_offsets.append(quote.start())
    elif open_offsets and quote[0] in CLOSING_BY_OPENING_BRACKET[quote.string[open_offsets[-1]]]:
        open_offsets.pop()


def is_fixed_width_break(line: str, next_line: str, width: int) -> bool:
    """Whether the break is soft and `line` is full. Only such a break can join two records."""
    line, next_line = line.strip(), next_line.strip()
    return is_soft_break(line, next_line, width) and _is_full_line(line, next_line, width)


def estimate_wrap_width(lines: Sequence[str]) -> int | None:
    """Return the length of most lines that end mid-sentence, if almost no line is longer."""
    lines = [line.strip() for line in lines]
    lengths = [
        len(line)
        for line, next_line in pairwise(lines)
        if next_line
        and len(line) in _WRAP_WIDTHS
        and _JAPANESE.search(line)
        and not _ends_sentence(line)
    ]
    if not lengths or not _has_full_stops(lines):
        return None
    width = median_high(lengths)
    full_count = sum(length >= width * (1 - _WIDTH_TOLERANCE) for length in lengths)
    # Only full-width characters are counted, since a line has room for more half-width ones.
    max_length = width * (1 + _WIDTH_TOLERANCE)
    overlong_count = sum(len(_JAPANESE.findall(line)) > max_length for line in lines)
    if full_count < 0.6 * len(lengths) or overlong_count > full_count / 10:
        return None
    if full_count == 1:  # the longest line may only lack its full stop
        line, next_line = next(pair for pair in pairwise(lines) if len(pair[0]) == width)
        if not re.search("[、。]", line) and not _splits_words(
            line, next_line, accepts_particle=True
        ):
            return None
    return width


def _has_full_stops(lines: Sequence[str]) -> bool:
    return any("。" in line or "．" in line or ("，" in line and "." in line) for line in lines)


def _ends_sentence(line: str) -> bool:
    return _SENTENCE_END.search(line[-_CONTEXT_LENGTH:]) is not None


def _is_full_line(line: str, next_line: str, width: int) -> bool:
    length = len(line)
    if line[-1].isascii() or next_line[0].isascii():
        # Latin text wraps at spaces, so a word that does not fit moves to the next line.
        length += min(len(next_line.split()[0]), width * 2 // 3)
    is_name = _DOTTED_NAME.match(line[-1] + next_line[:2])
    is_list_item = _LIST_MARKER.match(next_line) and not is_name
    is_long_enough = length >= width * (1 - _WIDTH_TOLERANCE)
    return is_long_enough and not is_list_item and bool(_JAPANESE.search(line))


def _splits_phrase(line: str, next_line: str) -> bool:
    return bool(_DEPENDENT_START.match(next_line)) or _splits_words(line, next_line)


def _splits_words(line: str, next_line: str, accepts_particle: bool = False) -> bool:
    """Whether the break is inside a word or before a function word, once the lines are joined.

    With `accepts_particle`, a break after a particle that cannot end a sentence counts too.
    """
    suffix = line[-_CONTEXT_LENGTH:]
    if _POLITE_END.search(suffix):
        return False
    words = mecab.tag_text((suffix + next_line[:_CONTEXT_LENGTH]).translate(mecab.TO_FULL_WIDTH))
    for word, next_word, end in zip(words, words[1:], accumulate(len(w.surface) for w in words)):
        if end >= len(suffix):
            if accepts_particle and word.pos == "助詞" and word.detailed_pos != "終助詞":
                return True
            return end > len(suffix) or next_word.pos in _FUNCTION_POS
    return False

"""Rule-based constraints on word boundaries, which take precedence over every model.

Position `i` lies before character `i`. The types of the two adjacent characters determine the
constraint at most positions. The others lie in a *run* of letters, digits and connectors, which is
resolved by regular expressions over its character types (the bytes defined in `characters`).
"""

import re
from functools import lru_cache

import numpy as np
import regex

from pas_gan.cws.text import characters as char

UNCONSTRAINED, SPLIT, JOIN = 0, 1, 2
_UNRESOLVED = 3

_DIGITS = [char.DIGIT, char.WIDE_DIGIT]
_ALPHANUMERIC = [char.LETTER, char.CAPITAL, char.SCRIPT_DIGIT, *_DIGITS]
_NUMBER_CONNECTORS = [char.COMMA, char.WIDE_COMMA, char.WIDE_COLON]
_NAME_CONNECTORS = [char.PERIOD, char.HYPHEN, char.DASH, char.SLASH, char.MIDDLE_DOT]
_IDENTIFIER_CONNECTORS = [char.COLON, char.UNDERSCORE, char.PLUS, char.LETTER_JOINER]
_CONNECTORS = [*_NUMBER_CONNECTORS, *_NAME_CONNECTORS, *_IDENTIFIER_CONNECTORS]
_STANDALONE = [char.SPACE, char.SYMBOL, char.SHARP, char.AT, char.ELLIPSIS, *_CONNECTORS]
_REPEATABLE = [char.PERIOD, char.HYPHEN, char.DASH, char.UNDERSCORE, char.ELLIPSIS]

# The constraint at a position, indexed by the types of the characters after and before it.
_PAIR_CONSTRAINTS = np.full((256, 256), UNCONSTRAINED, np.uint8)
_PAIR_CONSTRAINTS[_STANDALONE, :] = _PAIR_CONSTRAINTS[:, _STANDALONE] = SPLIT
_PAIR_CONSTRAINTS[_REPEATABLE, _REPEATABLE] = JOIN
_PAIR_CONSTRAINTS[np.ix_(_ALPHANUMERIC, _ALPHANUMERIC)] = _PAIR_CONSTRAINTS[
    char.PERCENT, _DIGITS
] = JOIN
# 5mg may be a number and its unit, whereas 5G is a name.
_PAIR_CONSTRAINTS[char.LETTER, _DIGITS] = UNCONSTRAINED

# The same table, with `_UNRESOLVED` where the constraint depends on the whole run.
_FIRST_PASS = _PAIR_CONSTRAINTS.copy()
_FIRST_PASS[np.ix_([char.LETTER, char.COMMA, char.WIDE_COLON], _DIGITS)] = _UNRESOLVED
_FIRST_PASS[np.ix_(_NAME_CONNECTORS + _IDENTIFIER_CONNECTORS, [*_ALPHANUMERIC, char.PERCENT])] = (
    _UNRESOLVED
)
_FIRST_PASS[_NAME_CONNECTORS, char.HAN] = _FIRST_PASS[_DIGITS, char.HYPHEN] = _UNRESOLVED
_FIRST_PASS[char.WIDE_COMMA, char.WIDE_DIGIT] = _UNRESOLVED
_FIRST_PASS[char.WIDE_COLON, char.WIDE_COLON] = _UNRESOLVED

_IS_RUN_TYPE = bytes(byte in (*_ALPHANUMERIC, *_CONNECTORS, char.PERCENT) for byte in range(256))
_BASIC_TYPES = bytes.maketrans(b"9A", b"0a")
_MAX_CACHED_RUN_LENGTH = 64

# Patterns over a run's types. A full-width comma or colon between ASCII digits usually separates.
_WIDE_SEPARATOR = re.compile(
    rb"(?<=9)(?<!9999)c(?=999(?!9)) | (?<=9)k(?=9) | (?<=0)(?<!000)k(?=00(?!0))", re.VERBOSE
)
_NUMBER = re.compile(
    rb"""
      (?<=[ !ck])0{1,2}\.(?=[h!ao]|[ ][^ ])           # a list item's number
    | (?: (?<=[ !ck:])- )? 0+ (?: (?: [.n] | (?<!0000),(?=000(?!0)) ) 0+ )* %?
    """,
    re.VERBOSE,
)
_IDENTIFIER = re.compile(
    rb"""
      (?<=[ !ck])0{1,2}\.(?=aa)                       # a list item's number before letters
    | (?:a\.){2,}(?![a0])                             # U.S.
    | [a02]+ (?: (?: [-.] | _+ | :: | kk | (?<=a)'(?=a) | (?<=0)[:/](?=0)
                   | (?<![a0]a)(?<=a)/(?=a(?![a0])) ) [a02]+ )*
      (?: (?<=a)\+\+(?!a) )?                          # C++
    """,
    re.VERBOSE,
)
_QUANTITY = re.compile(rb"0+(?:\.0+)?(?:a+2*|2*)")
_OPTIONAL_CONNECTOR = re.compile(
    rb"(?<=[ha0])[-dn/](?=h) | (?<=h)[-dn/](?=[a0]) | (?<=h)\.(?=h) | (?<=a)[dn](?=[a0])",
    re.VERBOSE,
)

# Patterns over the types of a whole text. Each starts with a literal, which `re` scans for fastest.
_COMBINING_RUN = re.compile(rb"\^\^*")
_DIGIT_AFTER_HAN = re.compile(rb"0(?<=h0)")
_SIGN_AFTER_HAN = re.compile(rb"-(?<=h-)(?=0)")
_SHARP = re.compile(rb"#")
_LINK_MARKERS = {
    char.AT: re.compile(rb"@"),
    char.SLASH: re.compile(rb"/(?:(?<=://)|(?<=[a0]/)[a0])"),
    char.PERIOD: re.compile(rb"\.(?<=[^a]aaa\.)[a0]"),  # www.
}

_HAN_DIGITS = "〇零一二三四五六七八九"
_HAN_NUMERALS = _HAN_DIGITS + "十百千两兩"
_HAN_FRACTION = rf"(?<=[{_HAN_NUMERALS}].)[{_HAN_DIGITS}]{{2,}}(?![{_HAN_NUMERALS}分])"
_HAN_DECIMALS = {point: re.compile(point + _HAN_FRACTION) for point in "点點"}
_VALUE_PREFIXES = "为為是至到达達约約于於"
# After other Han characters, a hyphen is a sign only before an amount, and not inside a range.
_AMOUNT = re.compile(
    r"\d[\d,]*(?:[.．]\d+(?:[美港欧歐日]?元|[个個]百分|倍)|(?:[.．]\d+)?[%％‰万萬亿億℃°度])"
)
_RANGE_START = regex.compile(
    rf"(?<=[\d{_HAN_NUMERALS}][多余万萬亿億]{{0,2}}[美港欧歐日]?[元块塊度倍]?)"
)
_MAX_HASHTAG_LENGTH = 40
# Common Han characters, and characters that have a boundary on both sides next to them.
PLAIN_CHARACTERS = r"\u4e00-\u9fff，。！？、；“”（）《》 "
_PLAIN_TEXT = re.compile(rf"(?!.*[点點][{_HAN_DIGITS}])[{PLAIN_CHARACTERS}]+")

# \X alone takes quadratic time on a sequence of flag emoji.
_GRAPHEME = regex.compile(r"\p{GCB=RI}{2}(?=\p{GCB=RI})|\X")
_LINK_TERMINATOR = re.compile(r"[^!-~]")
_LINK = re.compile(
    r"""
    (?: (?:https?|ftps?|file|wss?|ssh|git):// | \bwww\.
      | (?<![-\w.]) (?:[-\w]{1,63}\.){1,8} [a-z]{2,8} (?::\d+)? (?=/\w) )
    (?: [-\w.~:/?\#@!$&*+,;=%] | \([-\w.~:/%,]*\) )+ (?<![.:?!,;])
    | \b\w[-\w.+%]{0,63} @ [-\w]+ (?:\.[-\w]+)+
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


def compute_constraints(text: str, character_types: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Return the constraint at each position, and the indices of the optional connectors.

    `text` must start and end with two whitespace characters. An optional connector is either
    inside a word or a separate word, so its two positions must get the same decision.
    """
    types, graphemes = _merge_graphemes(text, character_types.tobytes())
    constraints = bytearray(_look_up_pairs(_FIRST_PASS, types))
    connector_indices = _resolve_runs(types, constraints) if _UNRESOLVED in constraints else []
    types = types.translate(_BASIC_TYPES)
    _constrain_numerals(text, types, constraints)
    if char.SHARP in types:
        _constrain_sharps(types, constraints)
    for marker_type, marker_pattern in _LINK_MARKERS.items():
        if marker_type in types:
            _constrain_links(text, types, constraints, marker_pattern)
    for start, end in graphemes:
        _join_span(constraints, start, end)
    return np.frombuffer(constraints, np.uint8), connector_indices


def has_only_pair_constraints(text: str) -> bool:
    """Return whether the only constraints are boundaries around every character that is not Han.

    It is conservative: it accepts only common Han characters, common punctuation and spaces.
    """
    return _PLAIN_TEXT.fullmatch(text) is not None


def _look_up_pairs(table: np.ndarray, types: bytes) -> memoryview:
    # A stride of one byte reads each overlapping pair of types as one 16-bit index.
    pairs = np.ndarray(len(types), "<u2", b" " + types, strides=(1,))
    return table.take(pairs, mode="clip").data


def _join_span(constraints: bytearray, start: int, end: int) -> None:
    constraints[start + 1 : end] = bytes([JOIN]) * (end - start - 1)


def _isolate_span(constraints: bytearray, start: int, end: int) -> None:
    """Make `start:end` one word, unless `start` or `end` already has a `JOIN` constraint."""
    _join_span(constraints, start, end)
    constraints[start] = max(constraints[start], SPLIT)
    constraints[end] = max(constraints[end], SPLIT)


def _merge_graphemes(text: str, types: bytes) -> tuple[bytes, list[tuple[int, int]]]:
    """Give each grapheme cluster its base's type. Return the types and the clusters' spans."""
    if char.COMBINING not in types:
        return types, []
    merged_types, spans = bytearray(types), []
    for run in _COMBINING_RUN.finditer(types):
        first = run.start() - (types[run.start() - 1] != char.SPACE)
        last = run.end() + (types[run.end()] != char.SPACE)
        for grapheme in _GRAPHEME.finditer(text[first:last]):
            start, end = first + grapheme.start(), first + grapheme.end()
            base = merged_types[start]
            if base == char.COMBINING or grapheme[0].endswith("\N{COMBINING ENCLOSING KEYCAP}"):
                base = char.LETTER if text[start].isalpha() else char.SYMBOL
            merged_types[start:end] = bytes([base]) * (end - start)
            spans.append((start, end))
    return bytes(merged_types), spans


def _resolve_runs(types: bytes, constraints: bytearray) -> list[int]:
    is_run_type = types.translate(_IS_RUN_TYPE)
    connector_indices: list[int] = []
    end = 0
    while (position := constraints.find(_UNRESOLVED, end)) >= 0:
        start, end = is_run_type.rfind(0, 0, position), is_run_type.find(0, position) + 1
        resolve_run = _resolve_run_cached if end - start <= _MAX_CACHED_RUN_LENGTH else _resolve_run
        constraints[start + 1 : end], run_connectors = resolve_run(types[start : end + 1])
        if run_connectors:
            connector_indices += [start + connector for connector in run_connectors]
    return connector_indices


def _resolve_run(types: bytes) -> tuple[bytes, list[int]]:
    """Return a run's constraints and optional connectors.

    `types` includes one character of left context and two of right context.
    """
    constraints = bytearray(_look_up_pairs(_PAIR_CONSTRAINTS, types))
    types = _WIDE_SEPARATOR.sub(lambda separator: b"," if separator[0] == b"c" else b":", types)
    types = types.translate(_BASIC_TYPES)
    for number in _NUMBER.finditer(types):
        _join_span(constraints, *number.span())
    for identifier in _IDENTIFIER.finditer(types):
        if not _QUANTITY.fullmatch(identifier[0]):
            has_connector = identifier[0].strip(b"a02")
            constrain_span = _isolate_span if has_connector else _join_span
            constrain_span(constraints, *identifier.span())
    connector_indices = [
        connector.start() for connector in _OPTIONAL_CONNECTOR.finditer(types, 0, len(types) - 1)
    ]
    for connector in connector_indices:
        constraints[connector] = constraints[connector + 1] = UNCONSTRAINED
    return bytes(constraints[1:-1]), connector_indices


_resolve_run_cached = lru_cache(1 << 14)(_resolve_run)


def _constrain_numerals(text: str, types: bytes, constraints: bytearray) -> None:
    """Add the constraints that depend on the Han character next to a number."""
    if char.DIGIT in types:
        for digit in _DIGIT_AFTER_HAN.finditer(types):
            if text[digit.start() - 1] in "一二三四五六七八九十":
                constraints[digit.start()] = SPLIT
    if char.HYPHEN in types:
        for sign in _SIGN_AFTER_HAN.finditer(types):
            if text[sign.start() - 1] in _VALUE_PREFIXES or (
                _AMOUNT.match(text, sign.end()) and not _RANGE_START.match(text, sign.start())
            ):
                constraints[sign.start()], constraints[sign.end()] = SPLIT, JOIN
    for point, pattern in _HAN_DECIMALS.items():
        if point in text:
            for decimal in pattern.finditer(text):
                start = decimal.start()
                # Join the integer part, stopping at the previous decimal.
                while text[start - 1] in _HAN_NUMERALS and constraints[start] != JOIN:
                    constraints[start] = JOIN
                    start -= 1
                _join_span(constraints, decimal.start(), decimal.end())


def _constrain_sharps(types: bytes, constraints: bytearray) -> None:
    """Make a name such as C# one word, unless its `#` closes a hashtag."""
    hashtag_start = -_MAX_HASHTAG_LENGTH
    for sharp in _SHARP.finditer(types):
        index = sharp.start()
        if (
            index - hashtag_start < _MAX_HASHTAG_LENGTH
            and char.SPACE not in types[hashtag_start:index]
        ):
            hashtag_start = -_MAX_HASHTAG_LENGTH
        elif types[index - 1] == char.LETTER and constraints[index - 1] != JOIN:
            _isolate_span(constraints, index - 1, index + 1)
        else:
            hashtag_start = index


def _constrain_links(
    text: str, types: bytes, constraints: bytearray, marker_pattern: re.Pattern[bytes]
) -> None:
    end = 0
    while marker := marker_pattern.search(types, end):
        start = marker.start()
        while start > end and "!" <= text[start - 1] <= "~":
            start -= 1
        end = next(_LINK_TERMINATOR.finditer(text, marker.end())).start()
        for link in _LINK.finditer(text, start, end):
            _join_span(constraints, *link.span())
            for position in link.span():
                # A link may adjoin a non-ASCII letter, and adjacent letters are never split.
                constraints[position] = (
                    JOIN if types[position - 1 : position + 1] == b"aa" else SPLIT
                )

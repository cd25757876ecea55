"""Character types and normalisation: width, Traditional forms and compatibility variants.

Normalised forms are used only for lookup. Output always contains the input's characters.
"""

from functools import cache
from pathlib import Path
from unicodedata import normalize

import numpy as np
import regex

# Each character type is a byte, so that regular expressions can search the types of a text.
SPACE = ord(" ")  # whitespace and the byte-order mark
HAN = ord("h")
LETTER = ord("a")  # any script except Han
CAPITAL = ord("A")
DIGIT = ord("0")
WIDE_DIGIT = ord("9")
SCRIPT_DIGIT = ord("2")  # superscripts and subscripts
PERCENT = ord("%")
COMBINING = ord("^")  # may form a grapheme cluster with an adjacent character
SYMBOL = ord("!")  # punctuation, symbols and emoji that are always separate words
OTHER = ord("o")

# These are separate words, except inside a number, an identifier or a name.
PERIOD = ord(".")
COMMA = ord(",")
WIDE_COMMA = ord("c")
COLON = ord(":")
WIDE_COLON = ord("k")
HYPHEN = ord("-")
DASH = ord("d")
SLASH = ord("/")
UNDERSCORE = ord("_")
PLUS = ord("+")
SHARP = ord("#")
AT = ord("@")
MIDDLE_DOT = ord("n")
LETTER_JOINER = ord("'")  # part of a word only between two letters
ELLIPSIS = ord("e")

# The first matching pattern determines the type.
_TYPE_PATTERNS = {
    SPACE: r"[\s\x1c-\x1f\ufeff]",
    LETTER_JOINER: r"['＇’&＆\u00ad\u200c]",
    COMBINING: r"[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}\p{GCB=Prepend}\p{GCB=RI}"
    r"\p{GCB=L}\p{GCB=V}\p{GCB=T}]",
    HAN: r"(?=\p{Han})[\p{L}\p{So}〇]",
    SCRIPT_DIGIT: r"[²³¹\u2070-\u207b\u2080-\u208b]",
    CAPITAL: r"\p{Lu}",
    LETTER: r"\p{L}",
    WIDE_DIGIT: r"[０-９]",
    DIGIT: r"\d",
    PERCENT: r"[%％‰]",
    PERIOD: r"[.．]",
    COMMA: r",",
    WIDE_COMMA: r"，",
    COLON: r"[:∶]",
    WIDE_COLON: r"：",
    HYPHEN: r"[-－‐‑−]",
    DASH: r"[–—―─]",
    SLASH: r"[/／]",
    UNDERSCORE: r"[_＿]",
    PLUS: r"[+＋]",
    SHARP: r"[#＃]",
    AT: r"@",
    MIDDLE_DOT: r"[·・･•‧∙]",
    ELLIPSIS: r"[…⋯]",
    # Includes unit signs, and the circle that is written for zero.
    OTHER: r"[°℃℉○\u3380-\u33df]|[^\p{P}\p{S}\p{Cc}\p{Cf}\p{Extended_Pictographic}①-⓿❶-➓㈠-㈩]",
    SYMBOL: r"(?s:.)",
}
_TYPES = list(_TYPE_PATTERNS)
_TYPE_REGEX = regex.compile("|".join(f"({pattern})" for pattern in _TYPE_PATTERNS.values()))

# All characters of each of these types are normalised to one character.
REPRESENTATIVES = {LETTER: "a", CAPITAL: "a", DIGIT: "0", WIDE_DIGIT: "0", MIDDLE_DOT: "·"}

# The normalised code of whitespace and padding.
BLANK = 0
# The number of bits in a Unicode code point.
CODE_BITS = 21
# The Fibonacci hashing multiplier, which spreads code points over all 64 bits.
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

_FIRST_FULL_WIDTH, _LAST_FULL_WIDTH = ord("！"), ord("～")
_WIDTH_OFFSET = _FIRST_FULL_WIDTH - ord("!")
_HALF_WIDTH_FORMS = {
    code: code - _WIDTH_OFFSET for code in range(_FIRST_FULL_WIDTH, _LAST_FULL_WIDTH + 1)
}

# Kangxi radicals and compatibility ideographs, which occur in PDF text, and small punctuation.
_COMPATIBILITY_BLOCKS = [(0x2E80, 0x2FE0), (0xF900, 0xFB00), (0xFE50, 0xFE70), (0x2F800, 0x2FA20)]
# Radicals that have an equivalent ideograph but no NFKC mapping.
_RADICALS = dict(
    zip(
        "⺁⺇⺎⺐⺒⺓⺛⺞⺟⺠⻁⻄⻅⻆⻉⻋⻑⻒⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳",
        "厂几兀尢巳幺旡歺母民虎西见角贝车长长长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾齐齐齿齿龙龙龟龟龟",
        strict=True,
    )
)
_PUNCTUATION = dict(zip("「」『』・･•‧∙︰─", "“”‘’·····:—", strict=True))


def _load_simplified_forms() -> dict[int, int]:
    lines = Path(__file__).with_name("variants.txt").read_text("utf-8").splitlines()
    simplified = {line[0]: line[1] for line in lines if not line.startswith("#")}
    nfkc_forms = {
        chr(code): normalize("NFKC", chr(code))
        for start, end in _COMPATIBILITY_BLOCKS
        for code in range(start, end)
    }
    variants = nfkc_forms | _RADICALS | _PUNCTUATION
    forms = simplified | {variant: simplified.get(form, form) for variant, form in variants.items()}
    return {ord(variant): ord(form) for variant, form in forms.items() if variant != form}


_SIMPLIFIED_FORMS = _load_simplified_forms()
# The offset from each code to its Simplified form, modulo 2^32. Larger codes clip to the last item.
_SIMPLIFIED_OFFSETS = np.zeros(max(_SIMPLIFIED_FORMS) + 2, np.uint32)
_SIMPLIFIED_OFFSETS[list(_SIMPLIFIED_FORMS)] = [
    (form - variant) % 2**32 for variant, form in _SIMPLIFIED_FORMS.items()
]


def to_codes(text: str) -> np.ndarray:
    """Return the code points of `text` as a read-only uint32 array."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def from_codes(codes: np.ndarray) -> str:
    return str(np.ascontiguousarray(codes, "<u4").data, "utf-32-le", "surrogatepass")


def get_character_type(character: str) -> int:
    return _TYPES[_TYPE_REGEX.match(character).lastindex - 1]


def to_half_width(text: str) -> str:
    """Replace the full-width forms in `text` with ASCII."""
    return text.translate(_HALF_WIDTH_FORMS)


def to_half_width_codes(codes: np.ndarray) -> np.ndarray:
    """Vectorised `to_half_width`."""
    is_full_width = (codes >= _FIRST_FULL_WIDTH) & (codes <= _LAST_FULL_WIDTH)
    return np.where(is_full_width, codes - _WIDTH_OFFSET, codes)


def simplify(text: str) -> str:
    """Replace each Traditional, radical or compatibility form with one Simplified character."""
    return text.translate(_SIMPLIFIED_FORMS)


def simplify_codes(codes: np.ndarray) -> np.ndarray:
    """Vectorised `simplify`."""
    return codes + _SIMPLIFIED_OFFSETS.take(codes, mode="clip")


def restore_variants(normalized_codes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Undo simplification in `normalized_codes`, for a model that was trained without it."""
    return np.where(_SIMPLIFIED_OFFSETS.take(codes, mode="clip"), codes, normalized_codes)


# For each code point, `normalised code << 8 | type`, or 0 until it is first used. Lazy filling
# keeps start-up short, and needs no lock since concurrent threads write the same value.
_NORMALIZATION_TABLE = np.zeros(0x110000, np.uint32)
_NORMALIZATION_TABLE[0x4E00:0xA000] = (
    simplify_codes(np.arange(0x4E00, 0xA000, dtype=np.uint32)) << 8 | HAN
)
# A 0-d array: NumPy converts a scalar operand on every call, which is measurable for short texts.
_TYPE_BITS = np.array(8, np.uint32)


def normalize_codes(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the model input code and the character type of each of `codes`.

    Normalisation removes width and variant forms, and applies `REPRESENTATIVES`.
    """
    entries = _NORMALIZATION_TABLE.take(codes, mode="clip")
    if np.count_nonzero(entries) < len(entries):
        for code in set(codes[entries == 0].tolist()):
            _NORMALIZATION_TABLE[code] = _compute_table_entry(chr(code))
        entries = _NORMALIZATION_TABLE.take(codes, mode="clip")
    return entries >> _TYPE_BITS, entries.astype(np.uint8)


@cache
def normalize_character(character: str) -> int:
    """Scalar `normalize_codes`: return the model input code of `character`."""
    return (_NORMALIZATION_TABLE.item(ord(character)) or _compute_table_entry(character)) >> 8


def _compute_table_entry(character: str) -> int:
    form = simplify(character)
    character_type = get_character_type(form if form.isalpha() else character)
    if character_type == SPACE:
        return BLANK << 8 | SPACE
    # NUL becomes U+FFFD, since its code equals BLANK.
    code = ord(REPRESENTATIVES.get(character_type, to_half_width(form))) or ord("\ufffd")
    return code << 8 | character_type

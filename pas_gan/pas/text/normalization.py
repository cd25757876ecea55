"""Normalize text to the dictionary's orthography, keeping the alignment with the original."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache

from pas_gan.pas.document.symbols import (
    DIGITS,
    EMOTICON,
    HIRAGANA,
    JAPANESE,
    KANJI,
    KATAKANA,
    LATIN,
    LINE_BREAKS,
    RUBY,
    URL_OR_EMAIL,
    compile_lazily,
)
from pas_gan.pas.text import mecab

# Radicals that NFKC leaves unchanged, or maps to a form that is obsolete in Japanese.
_RADICALS = str.maketrans(
    "⺎⺏⺐⺒⺓⺞⺟⺠⺩⻁⻂⻄⻆⻑⻗⻘⻝⻞⻟⻡⻣⻤⻨⻩⻫⻭⻯⻲⼾⾭⿈⿊",
    "兀尣尢巳幺歹母民王虎衤西角長雨青食食食首骨鬼麦黄斉歯竜亀戸青黄黒",
)
_TO_COMBINING_MARKS = str.maketrans("゛゜", "\u3099\u309a")
_KANA_BY_VOWEL = {
    "あ": "あかがさざただなはばぱまやらわゃぁ",
    "い": "いきぎしじちにひびぴみりぃ",
    "う": "うくぐすずつづぬふぶぷむゆるゅぅ",
    "え": "えけげせぜてでねへべぺめれぇ",
    "お": "おこごそぞとどのほぼぽもよろをょぉ",
}
_VOWEL_BY_KANA = {kana: vowel for vowel, row in _KANA_BY_VOWEL.items() for kana in row}
# The kana that can lengthen each vowel: おかあさん, せんせい, ありがとう.
_LONG_VOWELS = {"あ": "あ", "い": "い", "う": "う", "え": "いえ", "お": "うお"}
# The number of characters on each side that MeCab sees when it ranks the forms of a lengthening.
_CONTEXT_LENGTH = 8
# MeCab tags this as an unknown noun.
NOUN_PLACEHOLDER = "ＱＺＱ"
# Each placeholder has the tags that the whole match needs. A URL gets one only before a particle.
_PLACEHOLDERS = {"number": "１", "name": NOUN_PLACEHOLDER, "address": NOUN_PLACEHOLDER}

_INVISIBLE = (
    "\x00-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff"
)
_COMBINING_MARKS = (
    "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\u3099-\u309c\ufe00-\ufe0f\ufe20-\ufe2f"
    "\uff9e\uff9f\U000e0100-\U000e01ef"
)
_COMPATIBILITY_CHARACTERS = (
    "\u2e80-\u2fdf\u3300-\u33ff\uf900-\ufb06\uff61-\uff9d\U0001d400-\U0001d7ff\U0002f800-\U0002fa1f"
)
_ALNUM = f"[{LATIN}{DIGITS}]"
_NONSTANDARD = compile_lazily(
    f"(?P<address>{URL_OR_EMAIL})"
    f"|(?P<emoticon>{EMOTICON})"
    f"|(?P<space>\\s+)"
    f"|(?P<invisible>[{_INVISIBLE}]+)"
    f"|(?P<ruby>(?<=[{KANJI}])(?:{RUBY}))"
    f"|(?P<variant>\\S[{_COMBINING_MARKS}]+|[{_COMPATIBILITY_CHARACTERS}])"
    f"|(?P<number>(?<!{_ALNUM})[{DIGITS}]+(?:[.,．，][{DIGITS}]+)+)"
    f"|(?P<name>(?<!{_ALNUM})[{LATIN}]{_ALNUM}*(?:(?:[-.&'_－．＆’＿]{_ALNUM}+)+|\\+\\+|#(?!\\w)))"
    f"|(?P<lengthening>(?<=[{HIRAGANA}])[ーｰ〜～~ぁぃぅぇぉ]+|(?<=[{KANJI}])[ー〜～]+(?=[いくかっし]))"
    f"|(?P<final_sokuon>(?<=[{JAPANESE}])(?<![あえおはわげう])[っッ]+(?![{JAPANESE}\\s{_INVISIBLE}]))"
)
# A fast filter that matches every text that `_NONSTANDARD` matches, and few others.
_NONSTANDARD_FILTER = compile_lazily(
    f"[^あいうえお-ぢつ-ゖ{KATAKANA}ー々\u4e00-\u9fffっ、。「」『』・{DIGITS}]"
    f"|(?<![{KATAKANA}])ー|[っッ](?![{HIRAGANA}{KATAKANA}\u4e00-\u9fff])|笑"
)
# A particle or an ending between spaces shows that the text is already tokenized.
_SPACED_PARTICLE = compile_lazily(
    f"[{JAPANESE}][ \u3000][はがをにでのともたてだ。、](?![{JAPANESE}])"
)
_LINE_BREAK = compile_lazily(f"[{LINE_BREAKS}]")
_SPACE_DELIMITED_PAIR = compile_lazily(f"{_ALNUM}{{2}}|[{KATAKANA}ー][{KATAKANA}]")
_JAPANESE_PAIR = compile_lazily(f"[{JAPANESE}]{{2}}")
_PARTICLE = compile_lazily(r"\s*(?:[をがにはのでもへと]|から|より)")
_GRAPHEME = compile_lazily(f"(?s).[{_COMBINING_MARKS}]*")
_IGNORED_IN_MATCHING = compile_lazily(f"[\\s{_INVISIBLE}\ud800-\udfff]")
# NFKC does not unify these, though input methods produce either.
_PUNCTUATION_VARIANTS = str.maketrans("〜‐−’･", "~--'・")


@dataclass
class NormalizedText:
    """Normalized text, in which `characters[i]` aligns with `starts[i]:ends[i]` of the original.

    An original character with no alignment belongs to a word only if it lies inside one.

    placeholders: the indices of the characters that replace a whole number, name or URL.
    """

    characters: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    placeholders: set[int] = field(default_factory=set)

    def append_original(self, text: str, start: int, end: int) -> None:
        self.characters += text[start:end]
        self.starts += range(start, end)
        self.ends += range(start + 1, end + 1)

    def append_replacement(self, characters: str, start: int, end: int) -> None:
        """Align the first of `characters` with `start:end`. If empty, extend the previous span."""
        if characters:
            self.characters += characters
            self.starts += [start] + [end] * (len(characters) - 1)
            self.ends += [end] * len(characters)
        elif self.ends and self.ends[-1] == start:
            self.ends[-1] = end


def normalize_text(text: str) -> NormalizedText | None:
    """Return None if `mecab.TO_FULL_WIDTH` is the only normalization that `text` needs."""
    if not _NONSTANDARD_FILTER.search(text) or not (matches := list(_NONSTANDARD.finditer(text))):
        return None
    is_pretokenized = _SPACED_PARTICLE.search(text) is not None
    normalized, end = NormalizedText(), 0
    for match in matches:
        normalized.append_original(text, end, match.start())
        start, end = match.span()
        if match.lastgroup == "variant":
            normalized.append_replacement(_normalize_grapheme(match[0]), start, end)
        elif match.lastgroup == "lengthening":
            normalized.append_replacement(
                _normalize_lengthening(match, normalized.characters), start, end
            )
        elif match.lastgroup == "final_sokuon":
            normalized.append_replacement("", start, end)
        elif _needs_space(match, is_pretokenized):
            normalized.append_replacement(" ", start, end)
        elif match.lastgroup in _PLACEHOLDERS:
            normalized.placeholders.add(len(normalized.characters))
            normalized.append_replacement(_PLACEHOLDERS[match.lastgroup], start, end)
    normalized.append_original(text, end, len(text))
    return normalized


def fold_graphemes(text: str) -> tuple[list[str], list[str]]:
    """Return the graphemes of `text`, and a key for each that ignores width and case.

    The key of whitespace or of an invisible character is empty.
    """
    graphemes = _GRAPHEME.findall(text)
    return graphemes, list(map(_fold_grapheme, graphemes))


@lru_cache(maxsize=1 << 13)
def _fold_grapheme(grapheme: str) -> str:
    key = unicodedata.normalize("NFKC", _normalize_grapheme(grapheme)).lower()
    return _IGNORED_IN_MATCHING.sub("", key.translate(_PUNCTUATION_VARIANTS))


def _normalize_grapheme(grapheme: str) -> str:
    """Return the NFKC form of a base character and its marks, without uncomposed marks."""
    composed = unicodedata.normalize("NFKC", grapheme.translate(_RADICALS | _TO_COMBINING_MARKS))
    base = grapheme[0]
    if not base.isalpha() and not re.match(f"[{_COMPATIBILITY_CHARACTERS}]", base):
        return base
    return "".join(
        [code_point for code_point in composed if unicodedata.category(code_point)[0] != "M"]
    )


def _normalize_lengthening(match: re.Match[str], preceding: list[str]) -> str:
    """Delete the mark (高ーい), replace it by a vowel (ありがとー) or keep it (らーめん).

    The option with the lowest MeCab path cost is chosen.
    """
    text, (start, end) = match.string, match.span()
    vowel = _VOWEL_BY_KANA.get(text[start - 1], "")
    mark = match[0][0]
    if mark in _VOWEL_BY_KANA and _VOWEL_BY_KANA[mark] != vowel:
        return match[0]  # a different syllable, as in ふぁん
    if mark in "〜～~" and re.match(f"[{DIGITS}]", text[end : end + 1]):
        return match[0]  # a numeric range
    before = "".join(preceding[-_CONTEXT_LENGTH:])
    after = re.split(f"[^{JAPANESE}、]", text[end : end + _CONTEXT_LENGTH])[0]
    after += "。" * (len(after) < _CONTEXT_LENGTH)
    options = ["", *_LONG_VOWELS.get(vowel, ""), mark if mark in _VOWEL_BY_KANA else "ー"]
    costs = [
        mecab.compute_path_cost((before + option + after).translate(mecab.TO_FULL_WIDTH))
        for option in options
    ]
    return options[costs.index(min(costs))]


def _needs_space(match: re.Match[str], is_pretokenized: bool) -> bool:
    """Whether to give MeCab a space here. A space removes the connection cost between words."""
    text, (start, end) = match.string, match.span()
    if match.lastgroup != "space":
        return match.lastgroup == "address" and not _PARTICLE.match(text, end)
    pair = text[start - 1 : start] + text[end : end + 1]
    if _LINE_BREAK.search(match[0]):
        return pair.isascii() and pair.isalpha()
    return bool(
        _SPACE_DELIMITED_PAIR.match(pair) or (not is_pretokenized and _JAPANESE_PAIR.match(pair))
    )

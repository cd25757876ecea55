"""Rule-based sentence splitting that preserves character offsets."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from pas_gan.io.terminal import get_logger
from pas_gan.pas.document.symbols import (
    CLOSING_BRACKETS,
    CLOSING_BY_OPENING_BRACKET,
    DIGITS,
    EMOTICON,
    HIRAGANA,
    JAPANESE,
    KANJI,
    KATAKANA,
    LATIN,
    LINE_BREAKS,
    MAX_SENTENCE_LENGTH,
    POLITE_ENDING,
    TERMINATORS,
    URL_OR_EMAIL,
    compile_lazily,
)
from pas_gan.pas.text.clause_ends import ends_with_predicate, is_period_in_name
from pas_gan.pas.text.user_dictionary import UserDictionary
from pas_gan.pas.text.wrapping import estimate_wrap_width, is_inside_quotation, is_soft_break

logger = get_logger(__name__)

# The number of characters before a boundary candidate that the rules examine.
_LOOKBEHIND_LENGTH = 24
# A closing bracket is matched against this many of the innermost open brackets.
_MAX_BRACKET_SEARCH_DEPTH = 4

_LINE = re.compile(f"[^{LINE_BREAKS}]+")
_NEWLINES = ("\n", "\r\n", "\r")

_OPENING_BRACKETS = re.escape("".join(CLOSING_BY_OPENING_BRACKET))
_QUOTES_AND_PARENTHESES = "「｢（(“〝"

_CASUAL_ENDING = "かな|[だたるい](?:よ?ね|よ)|じゃん"
_FINAL_ENDING = compile_lazily(f"(?:{POLITE_ENDING}|{_CASUAL_ENDING})[ー〜～ぁぃぅぇぉっ]*$")
_FINAL_PARTICLE = compile_lazily("(?:[、，,がをにはのでともてしへやば]|けど|から|たら|より|まで)$")
# An emoji of an object may stand beside its noun, but a face or a heart follows the sentence.
_EMOTIVE_SYMBOL = compile_lazily(
    "[^★☆\u2600-\u2638\u263c-\u2660\u2670-\u2727\u2729-\u2752\u2768-\u2b55\U0001f000-\U0001faff]"
    "|[\U0001f600-\U0001f64f\U0001f910-\U0001f92f\U0001f970-\U0001f97a\U0001f493-\U0001f4aa👌-👏🎵🎶🎉]"
)
# Stars also occur inside names, as in らき☆すた, so they end only a complete clause.
_STARS = compile_lazily("[★☆⭐🌟✦✧✩-✰\ufe0f]+")
_BULLET = compile_lazily(f"[★☆♦✓✔✅➡➤❖][{JAPANESE}{LATIN}]")

# Words that start with と and may begin a sentence, so that と is not the quotative particle.
_NON_QUOTATIVE = (
    "て[もつ]|っ|にかく|り|ころ|くに|め|たん|き(?:どき|おり|に|々)|も|う|ん|ろ|な(?:り|ると|れば)|ある|は[い言云][えっ]"
    "|(?:いう|言う)(?:わけ|訳|ことで|ことは|か|のも|のは|より)|(?:いっ|言っ)ても|す(?:ると|れば)"
)
# No sentence starts with a quotative particle, a case particle before a noun, or a comma.
_CONTINUATION = compile_lazily(
    f"と(?!{_NON_QUOTATIVE})|って(?!こと|いうか|、)|を|[、，,]|など|なんて(?![いこす素])|みたいな"
    f"|(?:[がのはもへ]|に[はも]?|から)(?=[{KANJI}{KATAKANA}])"
)
# After 。, a plain と or が usually starts a new sentence. Only these continue the previous one.
_CONTINUATION_AFTER_PERIOD = compile_lazily("と(?:いう|思(?!うと|ったら)|[言聞答書述話尋])|って|を")
# Punctuation, copulas and particles that attach to the preceding text.
_ENCLITIC = compile_lazily(
    f"[ \u3000]*(?:[{TERMINATORS}{CLOSING_BRACKETS}．.(（\\-]|です|でし[たょ]|である|だ[っよね。]"
    f"|の[でに]|けれ?ど|(?:[がしねよかでとのにはも]|から)(?![{HIRAGANA}]))"
)

_WORD_CHARACTERS = f"{HIRAGANA}{KATAKANA}ー\u4e00-\u7b10\u7b12-\u9fff、"  # all kanji but 笑
# URLs are matched without a group name, so that the punctuation inside them is skipped.
_BOUNDARY_CANDIDATE = compile_lazily(
    f"(?=[^{_WORD_CHARACTERS}])(?:{URL_OR_EMAIL}"
    f"|(?P<emoticon>{EMOTICON})"
    f"|(?P<terminator>[{TERMINATORS}]+)"
    f"|(?P<period>(?<![.．])[.．](?![.．]))"
    f"|(?P<pause>(?<=[すたんういかねよなぁー])"
    f"(?:[ \u3000…‥〜～]|[.．・]{{2}})[ \u3000…‥〜～.．・]*)"
    f"|(?P<bracket>[{_OPENING_BRACKETS}{CLOSING_BRACKETS}]))"
)
_TRAILING_SYMBOLS = compile_lazily(f"[{TERMINATORS}…‥]+|[ \u3000]?(?:{EMOTICON})")
_UNMATCHED_CLOSING_BRACKETS = compile_lazily("[」』）)】〉》］\\]｣〕〟]*")
_NEXT_QUOTATION = compile_lazily("[ \u3000]*[「｢]")
_QUOTATIONS = compile_lazily(f"(?:[ \u3000]*[「｢][^「｢」｣]{{0,{MAX_SENTENCE_LENGTH}}}[」｣]){{0,8}}")
# A name such as Yahoo! contains its exclamation mark, but these words do not.
_INTERJECTIONS = "ok|ng|good|great|nice|best|cool|thanks|you|go|get|up|yes|no|hi|hello|new"
_NAME_WITH_EXCLAMATION = compile_lazily(
    f"(?<![{LATIN}])(?!(?i:{_INTERJECTIONS})[!！])[{LATIN}]{{2,20}}[!！]$"
)
_PARTICLE_AFTER_NAME = compile_lazily("[がをにのはもへとでや]|から|より|って|だっ?[た。]")
_PUNCTUATION = compile_lazily(r"[^\w\s]")
_NAME_CONTINUATION = compile_lazily(f"[{LATIN}{KATAKANA}{KANJI}]| [A-Z]{{2}}|[でにのがはも]")
_SENTENCE_FINAL_PERIOD = compile_lazily(
    f"(?<=[{JAPANESE}{CLOSING_BRACKETS}])(?:．(?![a-zａ-ｚ])(?!(?<=[はがをにのもでとそ]．)[{DIGITS}])|\\.(?:\\s|$)|(?<=[たすだるいうん])\\.(?=[{JAPANESE}{DIGITS}]))"
    f"|(?<=[{LATIN}{DIGITS}%％]{{3}})(?<!Mrs|Inc|Ltd|Vol|vol|Ver|ver|Fig|etc)．(?![{LATIN}{DIGITS}])"
)


class TextSpan(NamedTuple):
    """A substring of the input, and its character offset there."""

    text: str
    offset: int


class _OpenBracket(NamedTuple):
    character: str
    offset: int


def split_sentences(
    text: str, width: int | None = None, user_dictionary: UserDictionary | None = None
) -> Iterator[TextSpan]:
    """Yield the sentences of `text`. Only the whitespace between them is dropped.

    A line break ends a sentence, unless it is due to line wrapping or is inside a quotation. Then
    it stays in the sentence.

    width: the wrapping width in characters. By default, it is inferred from `text`.
    user_dictionary: the punctuation inside its words ends no sentence.
    """
    masked_text = _mask_user_words(text, user_dictionary) if user_dictionary else text
    for lines in _group_wrapped_lines(masked_text, width):
        start = lines[0].start()
        for end in [*_find_ends_across_lines(lines), lines[-1].end()]:
            for sentence in _split_long_sentence(text[start:end]):
                if stripped := sentence.strip():
                    yield TextSpan(stripped, start + len(sentence) - len(sentence.lstrip()))
                start += len(sentence)


def find_sentence_ends(line: str) -> list[int]:
    """Return the offsets at which sentences end in `line`, which contains no line break."""
    ends = [0]
    # Ends inside brackets are removed only on closing, so an unclosed bracket suppresses none.
    open_brackets: list[_OpenBracket] = []
    for candidate in _BOUNDARY_CANDIDATE.finditer(line):
        if candidate.start() < ends[-1]:
            continue
        if candidate.lastgroup != "bracket":
            if _is_sentence_end(candidate, ends[-1]):
                ends.append(_skip_trailing_symbols(line, candidate.end(), not open_brackets))
        elif opening := _update_bracket_stack(candidate, open_brackets):
            if candidate.end() - opening.offset <= MAX_SENTENCE_LENGTH:
                while ends[-1] > opening.offset:
                    ends.pop()
            if not open_brackets and _is_bracketed_sentence(
                line, ends[-1], opening, candidate.end()
            ):
                ends.append(_skip_trailing_symbols(line, candidate.end(), include_brackets=True))
    return ends[1:]


def _mask_user_words(text: str, user_dictionary: UserDictionary) -> str:
    """Replace the punctuation in listed words by a letter. The length does not change.

    A word's final mark can also end the sentence, so it is masked only before a particle.
    """
    characters = list(text)
    for start, end, _ in user_dictionary.find_matches(text):
        stop = end if _PARTICLE_AFTER_NAME.match(text, end) else end - 1
        for mark in _PUNCTUATION.finditer(text, start, stop):
            characters[mark.start()] = "〆"
    return "".join(characters)


def _group_wrapped_lines(text: str, width: int | None) -> list[list[re.Match[str]]]:
    """Group the lines that were one line before wrapping, or that a quotation spans."""
    lines = list(_LINE.finditer(text, int(text.startswith("\ufeff"))))
    if len(lines) > 1 and width is None:
        width = estimate_wrap_width(text.splitlines())
    groups = [lines[:1]] if lines else []
    for line, next_line in pairwise(lines):
        start, end = line.end(), next_line.start()
        if text[start:end] in _NEWLINES and (
            is_soft_break(line[0], next_line[0], width) or is_inside_quotation(text, start)
        ):
            groups[-1].append(next_line)
        else:
            groups.append([next_line])
    return groups


def _find_ends_across_lines(lines: list[re.Match[str]]) -> list[int]:
    """Return the sentence ends in a group of wrapped lines, as offsets into the whole text."""
    if len(lines) == 1:
        return [lines[0].start() + end for end in find_sentence_ends(lines[0][0])]
    stripped_lines = [line[0].strip() for line in lines]
    line_ends = list(accumulate(map(len, stripped_lines)))
    ends = []
    for end in find_sentence_ends("".join(stripped_lines)):
        index = bisect_left(line_ends, end)
        line = lines[index]
        ends.append(line.start() + len(line[0].rstrip()) - (line_ends[index] - end))
    return ends


def _split_long_sentence(sentence: str) -> list[str]:
    """Enforce `MAX_SENTENCE_LENGTH`. Split after a comma or a space, or else between graphemes."""
    if len(stripped := sentence.strip()) <= MAX_SENTENCE_LENGTH:
        return [sentence]
    logger.warning(
        "a sentence of %d characters was split into parts of at most %d: %r",
        len(stripped),
        MAX_SENTENCE_LENGTH,
        stripped[:20] + "…",
    )
    parts, start = [], 0
    while len(sentence) - start > MAX_SENTENCE_LENGTH:
        window = sentence[start : start + MAX_SENTENCE_LENGTH + 1]
        separator = regex.search(
            r"(?r)[、，,\s]", window, pos=MAX_SENTENCE_LENGTH // 2, endpos=MAX_SENTENCE_LENGTH
        )
        length = (
            separator.end() if separator else len(window) - len(regex.findall(r"\X", window)[-1])
        )
        parts.append(window[: length or MAX_SENTENCE_LENGTH])
        start += len(parts[-1])
    return [*parts, sentence[start:]]


def _is_sentence_end(candidate: re.Match[str], sentence_start: int) -> bool:
    line, (start, end) = candidate.string, candidate.span()
    if candidate.lastgroup is None:
        return False
    context_start = max(sentence_start, start - _LOOKBEHIND_LENGTH)
    if candidate[0] in "。｡" and is_period_in_name(line[context_start:start], line, end):
        return False
    if _CONTINUATION.match(line, end):
        return line[end - 1] in "。｡．" and not _CONTINUATION_AFTER_PERIOD.match(line, end)
    if candidate.lastgroup == "terminator":
        is_name = candidate[0] in "!！" and _NAME_WITH_EXCLAMATION.search(line, context_start, end)
        return not (is_name and _NAME_CONTINUATION.match(line, end))
    if candidate.lastgroup == "period":
        return _SENTENCE_FINAL_PERIOD.match(line, start) is not None
    if _ENCLITIC.match(line, end):
        return False
    if _FINAL_ENDING.search(line, context_start, start):
        return True
    if _STARS.fullmatch(candidate[0]):
        is_mention = line.startswith(("マーク", "印"), end)
        return not is_mention and ends_with_predicate(line[context_start:start])
    return (
        candidate.lastgroup == "emoticon"
        and any(map(str.isalpha, line[context_start:start]))
        and bool(_EMOTIVE_SYMBOL.search(candidate[0].replace("\ufe0f", "").replace("\u200d", "")))
        and not _FINAL_PARTICLE.search(line, context_start, start)
    )


def _skip_trailing_symbols(line: str, end: int, include_brackets: bool) -> int:
    """Advance `end` past further terminators and emoticons, which belong to the same sentence."""
    while (symbols := _TRAILING_SYMBOLS.match(line, end)) and not _BULLET.match(line, end):
        if symbols[0][0] in "…‥" and line[symbols.end() : symbols.end() + 1].isalpha():
            break  # this ellipsis starts the next sentence
        end = symbols.end()
    brackets = _UNMATCHED_CLOSING_BRACKETS.match(line, end) if include_brackets else None
    return brackets.end() if brackets else end


def _update_bracket_stack(match: re.Match[str], stack: list[_OpenBracket]) -> _OpenBracket | None:
    """Push an opening bracket. For a closing bracket, pop through its opening one and return it."""
    bracket, offset = match[0], match.start()
    for depth in reversed(range(len(stack))[-_MAX_BRACKET_SEARCH_DEPTH:]):
        if bracket in CLOSING_BY_OPENING_BRACKET[stack[depth].character]:
            opening = stack[depth]
            del stack[depth:]
            return opening
    is_inch_mark = bracket in '"”＂' and match.string[offset - 1 : offset].isdigit()
    if bracket in CLOSING_BY_OPENING_BRACKET and not is_inch_mark:
        stack.append(_OpenBracket(bracket, offset))
    return None


def _is_bracketed_sentence(line: str, sentence_start: int, opening: _OpenBracket, end: int) -> bool:
    """Whether a quotation or a parenthetical is a complete sentence, like a line of dialogue."""
    if opening.character not in _QUOTES_AND_PARENTHESES or opening.offset - sentence_start > 4:
        return False
    if line[sentence_start : opening.offset].strip():
        return False
    # In 「行く。」「待て。」と叫んだ, the particle governs both quotations.
    quotations = _QUOTATIONS.match(line, end)
    rest = quotations.end() if quotations else end
    if (
        _CONTINUATION.match(line, rest)
        or _ENCLITIC.match(line, rest)
        or line.startswith("と", rest)
    ):
        return False
    if line[end - 2] in f"{TERMINATORS}．":
        return True
    is_dialogue = rest > end and (rest == len(line) or _NEXT_QUOTATION.match(line, rest))
    return bool(is_dialogue) and re.match(f"[{HIRAGANA}…]", line[end - 2]) is not None

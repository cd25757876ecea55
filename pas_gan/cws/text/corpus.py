"""Readers for raw, segmented and part-of-speech-tagged corpora."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice, tee

from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, get_display_name, read_lines

# The number of a sentence's first line, and its words.
type NumberedSentence = tuple[int, list[str]]
# A word and its part-of-speech tag.
type TaggedWord = tuple[str, str]

PUNCTUATION_TAG, PERSON_TAG = "w", "nr"
# PKU uses `nr` for surnames and given names. Taggers distinguish them in order to merge them.
SURNAME_TAG = "nr+"

_BMES_LINE = re.compile(r"\s*(\S)\s+([A-Za-z])(?:-[A-Za-z]+)?\s*")
_FORMAT_DETECTION_LINES = 20
# In the PKU distribution, a line starts with an ID, and [brackets]nt group multi-word names.
_TAGGED_WORD = re.compile(r"(?:\[(?=[^/]))?(.+)/([A-Za-z][\w-]*)(?:\]\w*)?")
_LINE_ID = re.compile(r"\s*\d{8}-\d\d-\d{3}-\d{3}/m\s")


def read_raw_corpus(paths: Iterable[StrPath], encoding: str = "utf-8") -> Iterator[str]:
    """Yield the stripped, non-blank lines of each file in `paths`."""
    for path in paths:
        yield from require_nonempty(parse_raw_lines(read_lines(path, encoding)), path)


def read_segmented_corpus(path: StrPath, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Yield each sentence's words, from whitespace-separated words or from BMES lines."""
    return (words for _, words in read_numbered_sentences(path, encoding))


def read_numbered_sentences(path: StrPath, encoding: str = "utf-8") -> Iterator[NumberedSentence]:
    """Like `read_segmented_corpus`, with each sentence's line number."""
    return require_nonempty(parse_segmented_lines(read_lines(path, encoding), path), path)


def read_tagged_corpus(path: StrPath, encoding: str = "utf-8") -> Iterator[list[TaggedWord]]:
    """Yield each line's `word/tag` tokens."""
    lines = read_lines(path, encoding)
    return require_nonempty(_parse_tagged_lines(lines, get_display_name(path)), path)


def require_nonempty[Item](items: Iterator[Item], path: StrPath) -> Iterator[Item]:
    """Yield `items`, or raise an `InputError` that names `path` if there are none."""
    first = next(items, None)
    if first is None:
        raise InputError("contains no text", get_display_name(path))
    yield first
    yield from items


def parse_raw_lines(lines: Iterable[str]) -> Iterator[str]:
    """Strip `lines` and drop the blank ones."""
    return filter(None, map(str.strip, lines))


def parse_segmented_lines(
    lines: Iterable[str], path: StrPath, first_line: int = 1
) -> Iterator[NumberedSentence]:
    lines, lookahead = tee(lines)
    sample = list(islice(parse_raw_lines(lookahead), _FORMAT_DETECTION_LINES))
    del lookahead  # otherwise `tee` buffers every line
    numbered_lines = enumerate(lines, first_line)
    # A majority vote, so that a malformed BMES line is reported instead of parsed as two words.
    if 2 * sum(bool(_BMES_LINE.fullmatch(line)) for line in sample) > len(sample):
        for has_text, group in groupby(numbered_lines, lambda item: bool(item[1].strip())):
            if has_text:
                yield _parse_bmes_sentence(list(group), get_display_name(path))
    else:
        yield from ((number, words) for number, line in numbered_lines if (words := line.split()))


def _parse_bmes_sentence(lines: list[tuple[int, str]], file_name: str) -> NumberedSentence:
    words: list[str] = []
    characters: list[str] = []
    for line_number, line in lines:
        match = _BMES_LINE.fullmatch(line)
        if not match or match[2] not in "BMESbmes":
            message = f"expected one character and one of B, M, E, S, got {line.strip()[:20]!r}"
            raise InputError(message, file_name, line_number)
        tag = match[2].upper()
        if (tag in "ME") != bool(characters):
            context = "inside a word" if characters else "at the start of a word"
            raise InputError(f"tag {tag} is invalid {context}", file_name, line_number)
        characters.append(match[1])
        if tag in "ES":
            words.append("".join(characters))
            characters = []
    if characters:
        message = f"the sentence ends inside a word: its last tag is {tag}, expected E or S"
        raise InputError(message, file_name, lines[-1][0])
    return lines[0][0], words


def _parse_tagged_lines(lines: Iterable[str], file_name: str) -> Iterator[list[TaggedWord]]:
    for line_number, line in enumerate(lines, start=1):
        sentence = []
        for token in line.split()[bool(_LINE_ID.match(line)) :]:
            if not (match := _TAGGED_WORD.fullmatch(token)):
                raise InputError(f"expected word/tag, not {token[:20]!r}", file_name, line_number)
            sentence.append((match[1], match[2]))
        if sentence:
            yield sentence


def mark_surnames(sentence: Sequence[TaggedWord]) -> list[str]:
    """Return the tags, with `SURNAME_TAG` for the first of two short adjacent person names."""
    tags = [tag for _, tag in sentence]
    for index in range(len(tags) - 1):
        is_name = tags[index] == tags[index + 1] == PERSON_TAG
        is_short = is_name and len(sentence[index][0]) <= 2 and len(sentence[index + 1][0]) <= 3
        if is_short and (index == 0 or tags[index - 1] != SURNAME_TAG):
            tags[index] = SURNAME_TAG
    return tags

"""A line-based KNP reader.

Each line is classified by matching all of it, because a morpheme may start with `*`, `+` or `#`.
"""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, get_display_name, read_lines
from pas_gan.pas.document.sentence import ROOT, BasePhrase, Morpheme, Relation, Sentence

# Every pair of phrases is scored, so time is quadratic in the length of a sentence.
MAX_PHRASES = 250
MAX_LINES = 3000

# Juman++ escapes its field separators in this way.
WHITESPACE_ESCAPES = {" ": "\\␣", "\t": "\\t"}
# Juman++'s note on a surface in which half-width characters were written full-width.
HALF_WIDTH_NOTE = '"元半角"'
# The writer's feature on a morpheme in whose reading and lemma " was written as ”.
ESCAPED_QUOTES_FEATURE = "<escaped_quotes>"
# The `rel` target that marks the preceding arguments of its case as optional.
NO_ARGUMENT = "なし"

# A bunsetsu (`*`) or a base phrase (`+`). The Kyoto Text Corpus puts an index before the head.
UNIT_LINE = re.compile(r"([*+]) (?:\d+ )?(-?\d{1,9})([DPAI])(?: +(<.*>))?[ \t]*")
SENTENCE_ID_LINE = re.compile(r"# S-ID: ?(\S*)")
# A target may contain any character. The lookahead keeps unclosed tags from taking quadratic time.
REL_TAG = re.compile(
    r'<rel type="(?P<type>[^"]+)"(?: mode="(?P<mode>[^"]*)")? target="(?P<target>(?:(?!<rel ).)*?)"'
    r'(?: sid="(?P<sid>[^"]*)" id="(?P<id>\d{1,9})")?/>'
)

_WORD = r"([^ ]+| [^ ]*)"
_TAGS = r"([^ ]+) (\d+) ([^ ]+) (\d+) ([^ ]+) (\d+) ([^ ]+) (\d+)(?: +(?:NIL|[\"<]).*|[ \t]*)"
_MORPHEME_LINE = re.compile(f"{_WORD} {_WORD} {_WORD} {_TAGS}")
# An unknown word may contain spaces. Its reading and lemma then equal its surface.
_SPACED_MORPHEME_LINE = re.compile(rf"(.{{1,200}}) (\1) (\1) {_TAGS}")
# JUMAN, unlike Juman++, escapes a space with a backslash.
_JUMAN_SPACE_LINE = re.compile(rf"\\?( ) \\( ) \\( ) {_TAGS}")

_WHITESPACE_UNESCAPES = {escape: character for character, escape in WHITESPACE_ESCAPES.items()}
_TO_HALF_WIDTH = str.maketrans("＃＊＋；！Ｅ＜＞\u3000", "#*+;!E<> ")


class SentenceBlock(NamedTuple):
    """The unparsed lines of one sentence, including `EOS`."""

    lines: list[str]
    path: str
    first_line: int


def read_knp(path: StrPath, encoding: str = "utf-8") -> Iterator[Sentence]:
    return map(parse_block, split_blocks(read_lines(path, encoding), get_display_name(path)))


def parse_knp(text: str) -> list[Sentence]:
    lines = io.StringIO(text, newline=None).read().split("\n")  # universal newlines, as in a file
    return [parse_block(block) for block in split_blocks(lines, "<knp>")]


def split_blocks(lines: Iterable[str], path: str, first_line: int = 1) -> Iterator[SentenceBlock]:
    """Split `lines` after each `EOS` without parsing them, so that workers can parse the blocks."""
    block: list[str] = []
    for line in lines:
        if not block:
            line = line.removeprefix("\ufeff")  # concatenated files may each have a byte-order mark
            if not line.strip():
                first_line += 1
                continue
        block.append(line)
        if line.startswith("EOS") and line.rstrip() == "EOS":
            yield SentenceBlock(block, path, first_line)
            first_line += len(block)
            block = []
        elif len(block) > MAX_LINES:
            # Report an earlier syntax error first, since it is the likelier cause.
            _parse_lines(SentenceBlock(block, path, first_line))
            raise InputError(f"a sentence may have at most {MAX_LINES} lines", path, first_line)
    if block:
        _parse_lines(SentenceBlock(block, path, first_line))
        last_line = first_line + max(index for index, line in enumerate(block) if line.strip())
        raise InputError("the file ends without EOS", path, last_line)


def parse_block(block: SentenceBlock) -> Sentence:
    """Parse one sentence, and validate its base phrases and dependencies."""
    sentence = _parse_lines(block)
    phrases = sentence.phrases

    def create_error(phrase: int, message: str) -> InputError:
        return InputError(message, *sentence.get_location(phrase))

    if len(phrases) > MAX_PHRASES:
        raise create_error(
            MAX_PHRASES,
            f"the sentence has {len(phrases)} base phrases; at most {MAX_PHRASES} are allowed",
        )
    for index, phrase in enumerate(phrases):
        if phrase.start == phrase.end:
            raise create_error(index, f"base phrase {index} has no morpheme")
        if not ROOT <= phrase.head < len(phrases):
            raise create_error(
                index,
                f"head {phrase.head} is out of range: the sentence has {len(phrases)} base "
                "phrases (is a `+` line missing?)",
            )
    for index, phrase in enumerate(phrases):
        # Every cycle has an arc that does not point to the right.
        if ROOT < phrase.head <= index and _is_on_cycle(phrases, index):
            raise create_error(index, f"base phrase {index} is on a dependency cycle")
    return sentence


def parse_relations(features: str) -> list[Relation]:
    """Return the well-formed `rel` tags in a base phrase's `features`."""
    return [
        Relation(
            tag["type"],
            tag["target"],
            tag["mode"] or "",
            tag["sid"],
            None if tag["id"] is None else int(tag["id"]),
        )
        for tag in REL_TAG.finditer(features)
    ]


def read_relations(sentence: Sentence, phrase: int) -> list[Relation]:
    """Return the `rel` tags of base phrase `phrase`. Raise `InputError` if one is malformed."""
    features = sentence.phrases[phrase].features
    if not (tag_count := features.count("<rel ")):
        return []
    relations = parse_relations(features)
    if tag_count > len(relations):
        raise InputError("a rel tag is malformed", *sentence.get_location(phrase))
    return relations


def validate_relation_target(
    sentence: Sentence, phrase: int, target_sentence: Sentence, target_phrase: int
) -> None:
    """Raise `InputError` at `phrase` if `target_phrase` is out of range for `target_sentence`."""
    if target_phrase >= len(target_sentence.phrases):
        raise InputError(
            f"a rel tag points to base phrase {target_phrase}, but sentence "
            f"{target_sentence.id!r} has {len(target_sentence.phrases)} base phrases",
            *sentence.get_location(phrase),
        )


def _parse_lines(block: SentenceBlock) -> Sentence:
    sentence_id = ""
    morphemes: list[Morpheme] = []
    # The fields of each `BasePhrase` except `end`, which the next phrase determines.
    phrase_fields: list[tuple[int, int, str, bool, str]] = []
    phrase_lines: list[int] = []
    expects_phrase = False

    def create_error(index: int, message: str) -> InputError:
        return InputError(message, block.path, block.first_line + index)

    for index, line in enumerate(block.lines):
        if line[:1] in "*+" and (unit := UNIT_LINE.fullmatch(line)):
            marker, head, dependency_type, features = unit.groups("")
            if marker == "+":
                starts_bunsetsu = expects_phrase or not phrase_fields
                phrase_fields.append(
                    (len(morphemes), int(head), dependency_type, starts_bunsetsu, features)
                )
                phrase_lines.append(index)
            elif expects_phrase:
                raise create_error(index, "a `+` line is missing before this `*` line")
            expects_phrase = marker == "*"
        elif line.startswith("@ ") and _parse_morpheme(line[2:]):
            continue  # an alternative analysis of the previous morpheme
        elif morpheme := _parse_morpheme(line):
            if expects_phrase or not phrase_fields:
                raise create_error(index, "a `+` line is missing before this morpheme")
            morphemes.append(morpheme)
        elif line.startswith(("#", ";;")):
            if id_match := SENTENCE_ID_LINE.match(line):
                if phrase_fields:
                    raise create_error(index, "EOS is missing before this sentence")
                sentence_id = id_match[1]
        elif line.rstrip() == "EOS" and expects_phrase:
            raise create_error(index, "a `+` line is missing before EOS")
        elif line.rstrip() not in ("", "EOS"):
            raise create_error(index, f"not a KNP line: {line[:60]!r}")

    # Other readers require an id. A unique prefix makes the sentence a separate document.
    sentence_id = sentence_id or f"line{block.first_line}-1"
    ends = [fields[0] for fields in phrase_fields[1:]] + [len(morphemes)]
    phrases = [BasePhrase(fields[0], end, *fields[1:]) for fields, end in zip(phrase_fields, ends)]
    return Sentence(
        sentence_id, morphemes, phrases, block.lines, phrase_lines, block.path, block.first_line
    )


@lru_cache(maxsize=1 << 15)
def _parse_morpheme(line: str) -> Morpheme | None:
    match = (
        _JUMAN_SPACE_LINE.fullmatch(line)
        or _MORPHEME_LINE.fullmatch(line)
        or _SPACED_MORPHEME_LINE.fullmatch(line)
    )
    if match is None:
        return None
    fields = match.groups()
    surface, reading, lemma = [_WHITESPACE_UNESCAPES.get(word, word) for word in fields[:3]]
    tags_end = match.end(len(fields))
    if line.startswith(HALF_WIDTH_NOTE, tags_end + 1):
        surface = (surface[0].translate(_TO_HALF_WIDTH) + surface[1:]).replace("”", '"')
    if line.find(ESCAPED_QUOTES_FEATURE, tags_end) >= 0:
        reading, lemma = reading.replace("”", '"'), lemma.replace("”", '"')
    return Morpheme(surface, reading, lemma, *fields[3:])


def _is_on_cycle(phrases: Sequence[BasePhrase], start: int) -> bool:
    current = start
    for _ in phrases:
        current = phrases[current].head
        if current in (ROOT, start):
            break
    return current == start

"""A KNP writer whose output both rhoknp and pyknp read.

A sentence that was read from KNP keeps its original lines.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, filterfalse

from pas_gan.pas.document.sentence import ROOT, Morpheme, Relation, Sentence
from pas_gan.pas.knp.reader import (
    ESCAPED_QUOTES_FEATURE,
    HALF_WIDTH_NOTE,
    REL_TAG,
    SENTENCE_ID_LINE,
    WHITESPACE_ESCAPES,
)

_LINE_BREAKS = frozenset("\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")
# pyknp parses these prefixes as other line types, and " as the start of a quoted field. In a
# surface they are written full-width, with `HALF_WIDTH_NOTE`.
_RESERVED_CHARACTER = re.compile('^[#*+]|^;(?=;)|^!(?=.)|^E(?=OS)|"(?=.)|(?<=.)"')
# Other readers fail on these characters inside a tag. The replacements are those of Juman++.
_TAG_ESCAPES = str.maketrans('"<>', "”＜＞")
_ENTITY_TAG = re.compile("<NE:[^<>]*>")


def format_sentence(sentence: Sentence, features: Mapping[int, str] | None = None) -> str:
    """Return the sentence as KNP. `features` replaces the features of base phrases, by index."""
    lines, phrase_lines = list(sentence.lines), sentence.phrase_lines
    if not lines:
        lines, phrase_lines = _build_lines(sentence)
    for phrase, tags in (features or {}).items():
        dependency = lines[phrase_lines[phrase]].partition("<")[0].rstrip()
        lines[phrase_lines[phrase]] = f"{dependency} {tags}" if tags else dependency
    if lines[0] != (header := f"# S-ID:{sentence.id}") and not _has_sentence_id(lines):
        lines = [header, *filterfalse(SENTENCE_ID_LINE.match, lines)]
    return "\n".join(lines) + "\n"


def replace_relations(features: str, types: Collection[str], relations: Sequence[Relation]) -> str:
    """Return `features` with its `rel` tags of `types` removed and `relations` prepended."""
    remaining = REL_TAG.sub(lambda tag: "" if tag["type"] in types else tag[0], features)
    return "".join(map(format_relation, relations)) + remaining


def replace_entities(features: str, entities: Sequence[tuple[str, str]]) -> str:
    """Return `features` with an `NE` tag for each `(type, surface)` instead of its own."""
    tags = [
        f"<NE:{entity_type}:{''.join(surface.split()).translate(_TAG_ESCAPES)}>"
        for entity_type, surface in entities
    ]
    return _ENTITY_TAG.sub("", features) + "".join(tags)


def format_relation(relation: Relation) -> str:
    mode = f' mode="{relation.mode}"' if relation.mode else ""
    target = relation.target.translate(_TAG_ESCAPES)
    location = ""
    if relation.phrase is not None:
        location = f' sid="{relation.sentence_id}" id="{relation.phrase}"'
    return f'<rel type="{relation.type}"{mode} target="{target}"{location}/>'


def _has_sentence_id(lines: list[str]) -> bool:
    return any(id_match[1] for id_match in map(SENTENCE_ID_LINE.match, lines) if id_match)


def _build_lines(sentence: Sentence) -> tuple[list[str], list[int]]:
    """Return `lines` and `phrase_lines` for a sentence that was not read from KNP."""
    phrases = sentence.phrases
    bunsetsu_indices = [n - 1 for n in accumulate([int(p.starts_bunsetsu) for p in phrases])]
    last_phrase_by_bunsetsu = dict(zip(bunsetsu_indices, phrases))
    lines = [f"# S-ID:{sentence.id}"]
    phrase_lines = []
    for index, phrase in enumerate(phrases):
        if phrase.starts_bunsetsu:
            last_phrase = last_phrase_by_bunsetsu[bunsetsu_indices[index]]
            head = ROOT if last_phrase.head == ROOT else bunsetsu_indices[last_phrase.head]
            lines.append(f"* {head}{last_phrase.dependency_type}")
        phrase_lines.append(len(lines))
        lines.append(f"+ {phrase.head}{phrase.dependency_type} {phrase.features}".rstrip())
        morphemes = sentence.get_phrase_morphemes(index)
        writable = [morpheme for morpheme in morphemes if morpheme.surface not in _LINE_BREAKS]
        lines.extend(map(_format_morpheme, writable or [morphemes[0]._replace(surface=" ")]))
    return [*lines, "EOS"], phrase_lines


@lru_cache(maxsize=1 << 15)
def _format_morpheme(morpheme: Morpheme) -> str:
    """Return a JUMAN line. Whitespace inside a word is dropped, since KNP cannot represent it."""
    if morpheme.surface.isspace():
        whitespace = WHITESPACE_ESCAPES.get(morpheme.surface, morpheme.surface)
        return " ".join([whitespace, whitespace, *morpheme[2:], "NIL"])
    surface, reading, lemma = ["".join(word.split()) or word for word in morpheme[:3]]
    if surface == "!":  # pyknp parses a line that starts with ! as a morpheme only if it is "! ! !"
        reading = lemma = surface
    escaped_surface = _RESERVED_CHARACTER.sub(lambda match: _to_full_width(match[0]), surface)
    notes = ["NIL" if escaped_surface == surface else HALF_WIDTH_NOTE]
    if '"' in reading or '"' in lemma:
        reading, lemma = reading.replace('"', "”"), lemma.replace('"', "”")
        notes.append(ESCAPED_QUOTES_FEATURE)
    return " ".join([escaped_surface, reading, lemma, *morpheme[3:], *notes])


def _to_full_width(character: str) -> str:
    return "”" if character == '"' else chr(ord(character) + 0xFEE0)

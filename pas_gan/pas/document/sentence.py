"""Sentences: morphemes, base phrases, dependencies, and the tokens that the models read."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from pas_gan.pas.document.symbols import is_nonverbal_symbol

# The head of a phrase that depends on no other.
ROOT = -1

_FUNCTION_POS = frozenset(["助詞", "助動詞", "判定詞", "接頭辞", "接尾辞", "特殊"])

# Character offsets: start inclusive, end exclusive.
type Span = tuple[int, int]


class Morpheme(NamedTuple):
    """The eleven fields of a JUMAN line, in order."""

    surface: str
    reading: str
    lemma: str
    pos: str
    pos_id: str
    detailed_pos: str
    detailed_pos_id: str
    inflection_type: str
    inflection_type_id: str
    inflection: str
    inflection_id: str


class Relation(NamedTuple):
    """A `rel` tag. `sentence_id` and `phrase` are None if `target` is an exophor, such as 著者."""

    type: str
    target: str
    mode: str = ""
    sentence_id: str | None = None
    phrase: int | None = None


class BasePhrase(NamedTuple):
    """The morphemes `start:end`: one content word with its affixes and particles."""

    start: int
    end: int
    head: int
    dependency_type: str = "D"
    starts_bunsetsu: bool = True
    features: str = ""


@dataclass
class Sentence:
    """A tokenized sentence. `phrases` is empty until it is parsed.

    lines: the KNP lines that it was read from, which the writer preserves.
    phrase_lines: the index in `lines` of each base phrase's `+` line.
    path, first_line: the location of `lines`, for error messages.
    offset: the character offset of the sentence in its plain text source.
    """

    id: str
    morphemes: Sequence[Morpheme]
    phrases: Sequence[BasePhrase]
    lines: Sequence[str] = ()
    phrase_lines: Sequence[int] = ()
    path: str | None = None
    first_line: int = 1
    offset: int = 0

    @property
    def text(self) -> str:
        return "".join([morpheme.surface for morpheme in self.morphemes])

    def get_phrase_morphemes(self, phrase: int) -> Sequence[Morpheme]:
        return self.morphemes[self.phrases[phrase].start : self.phrases[phrase].end]

    def get_morpheme_spans(self) -> list[Span]:
        """Return the span of each morpheme in `text`."""
        offsets = [0, *accumulate([len(morpheme.surface) for morpheme in self.morphemes])]
        return list(pairwise(offsets))

    def get_phrase_spans(self) -> list[Span]:
        """Return the span of each base phrase in `text`."""
        spans = self.get_morpheme_spans()
        return [(spans[phrase.start][0], spans[phrase.end - 1][1]) for phrase in self.phrases]

    def get_alignment_spans(self, start: int = 0) -> list[Span]:
        """Return base phrase spans from offset `start`, not counting whitespace.

        Some tools drop whitespace, so only these spans are comparable between parses.
        """
        lengths = [len("".join(morpheme.surface.split())) for morpheme in self.morphemes]
        offsets = list(accumulate(lengths, initial=start))
        return [(offsets[phrase.start], offsets[phrase.end]) for phrase in self.phrases]

    def get_location(self, phrase: int) -> tuple[str | None, int]:
        """Return the path and line number of a base phrase that was read from KNP."""
        return self.path, self.first_line + self.phrase_lines[phrase]

    def to_json(self) -> dict[str, Any]:
        """Return the text and the base phrases, with offsets into the source text."""
        text, offset = self.text, self.offset
        phrases = [
            {"text": text[start:end], "start": offset + start, "end": offset + end, "head": p.head}
            for p, (start, end) in zip(self.phrases, self.get_phrase_spans())
        ]
        end = offset + len(text)
        return {"id": self.id, "text": text, "start": offset, "end": end, "phrases": phrases}


def find_content_word(sentence: Sentence, phrase: int) -> int:
    """Return the index of the phrase's first content word, or else of its first non-symbol."""
    start, end = sentence.phrases[phrase][:2]
    morphemes = sentence.morphemes
    for index in range(start, end):
        if morphemes[index].pos not in _FUNCTION_POS:
            return index
    return next((index for index in range(start, end) if morphemes[index].pos != "特殊"), start)


def find_last_word(sentence: Sentence, phrase: int) -> int:
    """Return the index of the phrase's last non-punctuation morpheme, usually its particle."""
    start, end = sentence.phrases[phrase][:2]
    for index in range(end - 1, start, -1):
        if sentence.morphemes[index].pos != "特殊":
            return index
    return start


def remove_punctuation(morphemes: Sequence[Morpheme]) -> list[Morpheme]:
    return [morpheme for morpheme in morphemes if morpheme.pos != "特殊"]


def normalize_word(word: str) -> str:
    """Return a vocabulary key that ignores width and case. Vector files forbid spaces in it."""
    return "_".join(unicodedata.normalize("NFKC", word).lower().split()) or "_"


# The embedding inputs, by the names that configs and model files store.
MORPHEME_FEATURES: dict[str, Callable[[Morpheme], str]] = {
    "word": lambda morpheme: normalize_word(morpheme.lemma),
    "pos": lambda morpheme: morpheme.pos,
    "detailed_pos": lambda morpheme: morpheme.detailed_pos,
    "inflection": lambda morpheme: morpheme.inflection,
    "first_character": lambda morpheme: normalize_word(morpheme.surface)[0],
    "last_character": lambda morpheme: normalize_word(morpheme.surface)[-1],
}


def get_model_token_indices(morphemes: Sequence[Morpheme]) -> list[int]:
    """Return the indices of the morphemes that the document model reads.

    This omits what the training corpora lack: whitespace, emoticons, and parentheticals that follow
    a word and contain no clause, as in 佐藤容疑者（45）. If nothing remains, it omits nothing.
    """
    indices: list[int] = []
    open_parentheses: list[int] = []
    for index, morpheme in enumerate(morphemes):
        tag = morpheme.detailed_pos
        if tag == "空白" or (tag == "記号" and is_nonverbal_symbol(morpheme.surface)):
            continue
        indices.append(index)
        if morpheme.surface in ("(", "（"):
            open_parentheses.append(len(indices) - 1)
        elif morpheme.surface in (")", "）") and open_parentheses:
            start = open_parentheses.pop()
            if start > 0 and not _contains_clause([morphemes[i] for i in indices[start:]]):
                del indices[start:]
    return indices or list(range(len(morphemes)))


def _contains_clause(morphemes: Sequence[Morpheme]) -> bool:
    has_inflection = any(morpheme.inflection not in ("*", "語幹") for morpheme in morphemes)
    return has_inflection and any(morpheme.pos == "助詞" for morpheme in morphemes)

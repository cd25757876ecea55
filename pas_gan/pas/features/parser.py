"""Parsing targets: phrase boundaries, POS tags and dependencies, and POS correction.

The parser and the document model both predict these labels.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pas_gan.pas.document.sentence import ROOT, BasePhrase, Morpheme, Sentence, normalize_word

# The boundary label of a morpheme: the largest unit that starts at it.
NO_BOUNDARY, PHRASE_BOUNDARY, BUNSETSU_BOUNDARY = range(3)
BOUNDARY_LABEL_COUNT = 3

DEPENDENCY_TYPES = "DPAI"

# PyTorch's default `ignore_index`: the label is masked out of the loss.
IGNORE_INDEX = -100


def get_pos_tag(morpheme: Morpheme) -> str:
    return f"{morpheme.pos} {morpheme.detailed_pos}"


class ParseLabels(NamedTuple):
    """A gold parse, projected onto the input morphemes."""

    boundaries: list[int]
    tags: list[str | None]
    phrase_spans: list[tuple[int, int]]
    heads: list[int]
    dependency_types: list[int]
    # The gold morphemes whose POS tag differs from that of the input morpheme.
    corrections: list[Morpheme]


def project_labels(gold: Sentence, morphemes: Sequence[Morpheme]) -> ParseLabels:
    """Project the parse of `gold` onto `morphemes`, another tokenization of its text.

    A gold phrase that starts inside one of `morphemes` is merged into the preceding phrase.
    """
    spans = Sentence("", morphemes, []).get_morpheme_spans()
    offset_to_index = {start: index for index, (start, _) in enumerate(spans)}
    boundaries = [NO_BOUNDARY] * len(morphemes)
    starts: list[int] = []
    merged_indices = []
    for phrase, (offset, _) in zip(gold.phrases, gold.get_phrase_spans()):
        if offset in offset_to_index:
            boundaries[offset_to_index[offset]] = get_boundary_label(phrase)
            starts.append(offset_to_index[offset])
        merged_indices.append(len(starts) - 1)
    # A merged phrase takes the dependency of its last gold phrase.
    last_phrases = dict(zip(merged_indices, gold.phrases)).values()
    heads = [ROOT if last.head == ROOT else merged_indices[last.head] for last in last_phrases]

    span_to_gold = dict(zip(gold.get_morpheme_spans(), gold.morphemes))
    matches = [span_to_gold.get(span) for span in spans]
    return ParseLabels(
        boundaries,
        [get_pos_tag(match) if match else None for match in matches],
        list(zip(starts, [*starts[1:], len(morphemes)])),
        [head if head > index else IGNORE_INDEX for index, head in enumerate(heads)],
        [DEPENDENCY_TYPES.index(last.dependency_type) for last in last_phrases],
        [
            match
            for match, morpheme in zip(matches, morphemes)
            if match and get_pos_tag(match) != get_pos_tag(morpheme)
        ],
    )


def get_boundary_label(phrase: BasePhrase) -> int:
    """Return the boundary label of the first morpheme of `phrase`."""
    return BUNSETSU_BOUNDARY if phrase.starts_bunsetsu else PHRASE_BOUNDARY


def find_phrase_spans(boundaries: Sequence[int]) -> list[tuple[int, int]]:
    starts = [index for index, label in enumerate(boundaries) if label != NO_BOUNDARY or index == 0]
    return list(zip(starts, [*starts[1:], len(boundaries)]))


def batch_phrase_spans(sentences: Sequence[Sequence[tuple[int, int]]]) -> np.ndarray:
    """Return zero-padded morpheme spans of shape (sentence_count, max_phrase_count, 2)."""
    batch = np.zeros((len(sentences), max(1, *map(len, sentences)), 2), dtype=np.int64)
    for row, spans in zip(batch, sentences):
        row[: len(spans)] = np.reshape(spans, (-1, 2))
    return batch


def build_phrases(
    boundaries: Sequence[int], heads: Sequence[int], dependency_types: Sequence[int]
) -> list[BasePhrase]:
    """Build a tree whose root is the last phrase. Every other head points to the right."""
    phrases = []
    for (start, end), head, type_id in zip(find_phrase_spans(boundaries), heads, dependency_types):
        starts_bunsetsu = start == 0 or boundaries[start] == BUNSETSU_BOUNDARY
        phrases.append(BasePhrase(start, end, head, DEPENDENCY_TYPES[type_id], starts_bunsetsu))
    if phrases:
        phrases[-1] = phrases[-1]._replace(head=ROOT, dependency_type="D")
    return phrases


class Retagger:
    """Replaces MeCab's POS tag with the predicted one, if that correction occurred in training.

    A new tag needs a new lemma and inflection too (で is a particle or a form of だ), so unseen
    corrections are not applied. It also fills in JUMAN's numeric tag ids.

    `tags` are the model's POS labels. `corrections` are whole JUMAN lines from the training data,
    and `numbered_tags` are lines from the POS field on. Both are in descending frequency.
    """

    def __init__(
        self, tags: Sequence[str], corrections: Sequence[str], numbered_tags: Sequence[str]
    ) -> None:
        self.tags = tags
        self.corrections = corrections
        self.numbered_tags = numbered_tags
        # Reversed, so that the most frequent entry overwrites the others.
        morphemes = [Morpheme(*line.split(" ")) for line in reversed(corrections)]
        self._corrected_morphemes = {
            (normalize_word(morpheme.surface), get_pos_tag(morpheme)): morpheme
            for morpheme in morphemes
        }
        self._juman_ids: dict[tuple[str, ...], str] = {}
        for line in reversed(numbered_tags):
            fields = line.split(" ")
            self._juman_ids.update(zip(_build_juman_id_keys(*fields[::2]), fields[1::2]))
        self._retag_cached = lru_cache(maxsize=1 << 15)(self._retag_morpheme)

    def __reduce__(self) -> tuple[type[Retagger], tuple[Sequence[str], ...]]:
        return type(self), (self.tags, self.corrections, self.numbered_tags)

    def to_json(self) -> dict[str, Sequence[str]]:
        """Return the constructor's arguments, as a model file stores them."""
        return {name: getattr(self, name) for name in ("tags", "corrections", "numbered_tags")}

    def retag_morphemes(
        self, morphemes: Iterable[Morpheme], tag_ids: Iterable[int]
    ) -> list[Morpheme]:
        return list(map(self._retag_cached, morphemes, tag_ids))

    def add_juman_ids(self, morpheme: Morpheme) -> Morpheme:
        surface, reading, lemma, pos, _, detail, _, pattern, _, form, _ = morpheme
        pos_id, detail_id, pattern_id, form_id = [
            self._juman_ids.get(key, "0")
            for key in _build_juman_id_keys(pos, detail, pattern, form)
        ]
        return Morpheme(
            surface,
            reading,
            lemma,
            pos,
            pos_id,
            detail,
            detail_id,
            pattern,
            pattern_id,
            form,
            form_id,
        )

    def _retag_morpheme(self, morpheme: Morpheme, tag_id: int) -> Morpheme:
        tag = self.tags[tag_id]
        if tag != get_pos_tag(morpheme) and (
            corrected := self._corrected_morphemes.get((normalize_word(morpheme.surface), tag))
        ):
            return corrected._replace(surface=morpheme.surface)
        return self.add_juman_ids(morpheme)


def _build_juman_id_keys(pos: str, detail: str, pattern: str, form: str) -> list[tuple[str, ...]]:
    """JUMAN's id of a detailed POS is relative to its POS, and that of a form to its pattern."""
    return [(pos,), (pos, detail), ("", pattern), ("", pattern, form)]

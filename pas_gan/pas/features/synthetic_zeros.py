"""Synthetic zero pronouns for the document model, from raw sentences with overt subjects.

Sentences with the same subject are concatenated, and the subject is deleted from all but the first.
The annotated corpora are mostly web pages, where an omitted subject is usually the author, so a
model trained only on them over-predicts the author. In some synthetic documents the deleted subject
is the author, so that the model must use the content of the sentence.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pas_gan.pas.document.document import Link, Mention, Prediction
from pas_gan.pas.document.schema import AUTHOR_NAME, NULL, Schema
from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.features.document_targets import MASKED, TAGGED, DocumentTargets, LabelledWindow
from pas_gan.pas.features.parser import (
    DEPENDENCY_TYPES,
    IGNORE_INDEX,
    NO_BOUNDARY,
    get_boundary_label,
)
from pas_gan.pas.text.mecab import is_animate

_SENTENCE = re.compile(r"[^。！？!?]+[。！？!?]*")
# A short declarative sentence that starts with its subject.
_STATEMENT = re.compile(
    r"(?P<subject>(?:\w{1,5}の)?(?P<noun>お?[一-鿿ァ-ヶー]{1,6}(?:さん|ちゃん|たち|ども)?)[はが]、?)"
    r"[\w、ー]{5,36}[。！]"
)
_POLITE_ENDING = re.compile("(?:です|ます|でした|ました|ません)[よね]*.$")
_FIRST_PERSON_PRONOUNS = ("私", "僕", "俺", "自分")
# Keyed by `is_polite`. The bias towards the author is strongest in polite sentences.
_MAX_STATEMENTS_PER_NOUN = {True: 150, False: 20}
_MAX_AUTHOR_STATEMENTS = 4000
# People and animals take similar predicates, and are the most often confused with the author. They
# form one group, whose polite sentences are oversampled.
_ANIMATE_GROUP = "人と動物"
_POLITE_ANIMATE_OVERSAMPLING = 6
# The probability that the deleted subject is the author, keyed by whether the first is animate.
_AUTHOR_PROBABILITY = {True: 0.15, False: 0.3}
_MIN_CONFIDENCE = 0.85


class Statement(NamedTuple):
    """`text[:subject_length]` is the subject `noun` with its modifier and particle."""

    text: str
    noun: str
    is_polite: bool
    subject_length: int


class _ParsedStatement(NamedTuple):
    prediction: Prediction
    subject_index: int


def find_statements(texts: Iterable[str]) -> list[Statement]:
    """Return distinct statements of the subject nouns that have at least two."""
    groups: dict[tuple[str, bool], dict[str, Statement]] = defaultdict(dict)
    for sentence in (sentence for text in texts for sentence in _SENTENCE.findall(text)):
        if match := _STATEMENT.fullmatch(sentence):
            noun = AUTHOR_NAME if match["noun"] in _FIRST_PERSON_PRONOUNS else match["noun"]
            is_polite = bool(_POLITE_ENDING.search(sentence))
            limit = _MAX_STATEMENTS_PER_NOUN[is_polite]
            group = groups[noun, is_polite]
            if len(group) < (_MAX_AUTHOR_STATEMENTS if noun == AUTHOR_NAME else limit):
                group[sentence] = Statement(sentence, noun, is_polite, match.end("subject"))
    return [
        statement for group in groups.values() if len(group) > 1 for statement in group.values()
    ]


def generate_zero_pronouns(
    predictions: Iterable[tuple[Statement, Prediction]], schema: Schema, rng: random.Random
) -> Iterator[LabelledWindow]:
    """Yield synthetic documents of two or three statements, with targets for `schema`."""
    groups: dict[tuple[str, bool], list[_ParsedStatement]] = defaultdict(list)
    for statement, prediction in predictions:
        if (subject_index := _find_subject(prediction, statement.subject_length)) is not None:
            noun = statement.noun
            name = _ANIMATE_GROUP if noun != AUTHOR_NAME and is_animate(noun) else noun
            groups[name, statement.is_polite].append(_ParsedStatement(prediction, subject_index))
    author_groups = {polite: groups.pop((AUTHOR_NAME, polite), []) for polite in (True, False)}
    for (name, is_polite), group in groups.items():
        is_animate_group, author_group = name == _ANIMATE_GROUP, author_groups[is_polite]
        repeat_count = _POLITE_ANIMATE_OVERSAMPLING if is_animate_group and is_polite else 1
        for first in group * repeat_count if len(group) > 1 else ():
            if author_group and rng.random() < _AUTHOR_PROBABILITY[is_animate_group]:
                yield _build_window(first, [rng.choice(author_group)], schema, is_author=True)
            else:
                sample = rng.sample(group, min(len(group), 3))
                others = [other for other in sample if other is not first]
                yield _build_window(first, others[: rng.choice([1, 1, 2])], schema, is_author=False)


def _find_subject(prediction: Prediction, subject_length: int) -> int | None:
    """Return the phrase that ends at character `subject_length`, if it can be deleted.

    It must be the root's subject with high confidence, and dominate all the phrases before it.
    """
    sentence = prediction.sentence
    phrase_ends = [end for _, end in sentence.get_phrase_spans()]
    if subject_length not in phrase_ends:
        return None
    index = phrase_ends.index(subject_length)
    root_frame = prediction.predicates.get(len(phrase_ends) - 1, {})
    link = root_frame.get("ガ２") or root_frame.get("ガ")
    if link is None or link.probability < _MIN_CONFIDENCE or _get_phrase_index(link) != index:
        return None
    return index if all(phrase.head <= index for phrase in sentence.phrases[:index]) else None


def _get_phrase_index(link: Link) -> int | None:
    return link.referent.phrase if isinstance(link.referent, Mention) else None


def _build_window(
    first: _ParsedStatement, following: Sequence[_ParsedStatement], schema: Schema, is_author: bool
) -> LabelledWindow:
    """Delete the subjects of `following`, and link them to the author or the subject of `first`."""
    predicted_cases = [case for case in schema.cases if case in first.prediction.schema.cases]
    # Coreference, the last relation, has no label. Neither has bridging.
    masked_relations = [
        i for i, case in enumerate([*schema.cases, ""]) if case not in predicted_cases
    ]
    if is_author:
        antecedent = NULL + 1 + schema.exophors.index(AUTHOR_NAME)
    else:
        antecedent = schema.first_phrase + first.subject_index
    tokens: list[Morpheme] = []
    phrase_labels: list[tuple[int, int, bool]] = []
    sentence_lengths, boundaries, links = [], [], []
    for sentence_index, (prediction, subject_index) in enumerate([first, *following]):
        sentence = prediction.sentence
        deleted_count = subject_index + 1 if sentence_index else 0
        shift = len(phrase_labels) - deleted_count
        remaining_tokens = sentence.morphemes[sentence.phrases[deleted_count].start :]
        tokens += remaining_tokens
        sentence_lengths.append(len(remaining_tokens))
        for index, phrase in enumerate(sentence.phrases[deleted_count:], start=deleted_count):
            boundaries.append(get_boundary_label(phrase))
            boundaries += [NO_BOUNDARY] * (phrase.end - phrase.start - 1)
            head_offset = max(phrase.head - index, 0)
            type_id = DEPENDENCY_TYPES.index(phrase.dependency_type)
            phrase_labels.append((head_offset, type_id, index in prediction.predicates))
            frame = prediction.predicates.get(index) or prediction.event_nouns.get(index, {})
            for case in filter(frame.__contains__, predicted_cases):
                link = frame[case]
                argument, slot = _get_phrase_index(link), (shift + index, schema.cases.index(case))
                is_confident = link.probability >= _MIN_CONFIDENCE
                if deleted_count and argument == subject_index:
                    links.append((*slot, antecedent, TAGGED))
                elif argument is not None and argument >= deleted_count and is_confident:
                    links.append((*slot, schema.first_phrase + shift + argument, TAGGED))
                else:
                    links.append((*slot, NULL, MASKED))
            links += [(shift + index, relation, NULL, MASKED) for relation in masked_relations]
    link_table = np.array(links)
    head_offsets, dependency_types, is_predicate = np.array(phrase_labels, dtype=np.int16).T
    targets = DocumentTargets(
        np.array(boundaries, dtype=np.int8),
        [None] * len(tokens),
        np.full(len(tokens), IGNORE_INDEX, dtype=np.int8),
        head_offsets,
        dependency_types,
        is_predicate.astype(np.float16),
        link_table[:, :3].astype(np.int16),
        link_table[:, 3].astype(np.float16),
        is_soft=False,
    )
    return LabelledWindow(tokens, np.array(sentence_lengths), targets)

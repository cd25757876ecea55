"""The sentence task's labels in KNP: gold answers in `rel` tags, and soft labels in `teacher` tags.

A slot is one case of one predicate. Its answers are candidate indices, as `schema` defines them.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pas_gan.pas.document.schema import (
    AUTHOR,
    CASES,
    EXOPHORS,
    FIRST_PHRASE,
    NULL,
    READER,
    ArgumentKind,
    classify_argument,
    find_predicates,
)
from pas_gan.pas.document.sentence import Relation, Sentence, find_content_word
from pas_gan.pas.knp.reader import NO_ARGUMENT, read_relations, validate_relation_target

_CANDIDATE_BY_EXOPHOR = {name: candidate for candidate, name in EXOPHORS.items()}
_EXOPHOR_LEMMAS = {AUTHOR: ("私", "僕", "我々", "弊社"), READER: ("あなた", "君", "客", "皆様")}
_KINDS_BY_DIFFICULTY = list(ArgumentKind)

_TEACHER_TAG = re.compile(r"<teacher:([^>]*)>")
_MIN_TEACHER_PROBABILITY = 0.001


class Slot(NamedTuple):
    """Gold answers, the easiest kind first, and that kind. An empty slot is `(NULL,), None`."""

    answers: tuple[int, ...]
    kind: ArgumentKind | None


def read_slots(sentence: Sentence, cases: Sequence[str] = CASES) -> dict[int, list[Slot]]:
    """Return, for each predicate, one slot for each of `cases`."""
    frames = {}
    for predicate in find_predicates(sentence):
        relations = read_relations(sentence, predicate)
        frames[predicate] = [
            _read_slot(sentence, predicate, case, [r for r in relations if r.type == case])
            for case in cases
        ]
    return frames


def is_excluded(slots: Sequence[Slot]) -> bool:
    """Whether one argument fills two cases. Kurita et al. (2018) exclude such predicates."""
    first_answers = [slot.answers[0] for slot in slots[: len(CASES)] if slot.kind]
    return len(set(first_answers)) < len(first_answers)


def expand_answers(sentence: Sentence, answers: Sequence[int]) -> set[int]:
    """Return `answers` and their equivalents, such as 私 for `AUTHOR` and あなた for `READER`."""
    accepted = set(answers)
    if NULL not in accepted:
        for exophor, lemmas in _EXOPHOR_LEMMAS.items():
            phrases = _find_phrases_by_lemma(sentence, lemmas)
            equivalents = {exophor, *(FIRST_PHRASE + phrase for phrase in phrases)}
            if equivalents.intersection(answers):
                accepted |= equivalents
    return accepted


def format_teacher_tag(probabilities: np.ndarray) -> str:
    """Format an array of shape (cases, candidates), as in `<teacher:0=0.9,5=0.1;0=1;3=1>`."""
    slots = (
        ",".join(
            f"{candidate}={probability:.3g}"
            for candidate, probability in enumerate(slot)
            if probability >= _MIN_TEACHER_PROBABILITY
        )
        for slot in probabilities.tolist()
    )
    return f"<teacher:{';'.join(slots)}>"


def read_teacher_tags(sentence: Sentence, predicates: Sequence[int]) -> np.ndarray:
    """Return the teacher's probabilities, of shape (predicates, cases, candidates)."""
    shape = (len(predicates), len(CASES), FIRST_PHRASE + len(sentence.phrases))
    probabilities = np.zeros(shape, dtype=np.float32)
    for row, predicate in enumerate(predicates):
        (tag,) = _TEACHER_TAG.findall(sentence.phrases[predicate].features)
        for case, slot in enumerate(tag.split(";")):
            for entry in slot.split(","):
                candidate, probability = entry.split("=")
                probabilities[row, case, int(candidate)] = float(probability)
    return probabilities / probabilities.sum(-1, keepdims=True)


def _find_phrases_by_lemma(sentence: Sentence, lemmas: Sequence[str]) -> list[int]:
    """The content word must start its bunsetsu, so that 田中君 and 観光客 do not match."""
    return [
        index
        for index, phrase in enumerate(sentence.phrases)
        if phrase.starts_bunsetsu
        and sentence.morphemes[find_content_word(sentence, index)].lemma in lemmas
    ]


def _read_slot(sentence: Sentence, predicate: int, case: str, tags: list[Relation]) -> Slot:
    # なし makes the argument optional, in any mode.
    if any(tag.target == NO_ARGUMENT and tag.phrase is None for tag in tags):
        return Slot((NULL,), None)
    kinds: dict[int, ArgumentKind] = {}
    for tag in tags:
        candidate = _resolve_candidate(sentence, predicate, tag)
        if tag.mode != "？" and candidate is not None:
            kinds[candidate] = classify_argument(sentence, predicate, case, candidate)
    answers = sorted(kinds, key=lambda candidate: _KINDS_BY_DIFFICULTY.index(kinds[candidate]))
    return Slot(tuple(answers), kinds[answers[0]]) if answers else Slot((NULL,), None)


def _resolve_candidate(sentence: Sentence, predicate: int, tag: Relation) -> int | None:
    """Return the candidate that `tag` points to, or None if it is outside the sentence task."""
    if tag.phrase is None:
        return _CANDIDATE_BY_EXOPHOR.get(tag.target)
    if tag.sentence_id not in (sentence.id, "") or tag.phrase == predicate:
        return None
    validate_relation_target(sentence, predicate, sentence, tag.phrase)
    return FIRST_PHRASE + tag.phrase

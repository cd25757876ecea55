"""Precision, recall and F1 of the document task, computed as in Kyoto's cohesion-tools."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pas_gan.metrics import MatchCounts
from pas_gan.pas.document.document import Document, Link, Prediction
from pas_gan.pas.document.schema import BRIDGING, DOCUMENT_SCHEMA, Schema
from pas_gan.pas.evaluation.gold_links import (
    COREFERENCE,
    DEP,
    EXOPHORA,
    IN_TEXT,
    OVERT,
    GoldLinks,
    LinkClassifier,
    read_gold,
)
from pas_gan.pas.knp.alignment import align_phrases, get_phrase_offsets
from pas_gan.pas.knp.annotations import EntityIndex, Referent, list_referents

SCORED_CASES = ("ガ", "ヲ", "ニ", "ガ２")
SCORED_SCHEMA = Schema((*DOCUMENT_SCHEMA.cases, BRIDGING), DOCUMENT_SCHEMA.exophors)
_RELATIONS = (*SCORED_SCHEMA.cases, COREFERENCE)
_ROW_BY_RELATION = {relation: row for row, relation in enumerate(_RELATIONS)}

# An additional category, which overlaps the others: see `GoldLinks.is_intersentential`.
INTERSENTENTIAL = EXOPHORA + 1
CORRECT, PREDICTED, GOLD = range(3)
# Shape: (relation, category, count)
COUNTS_SHAPE = (len(_RELATIONS), INTERSENTENTIAL + 1, 3)

_CATEGORY_GROUPS = {
    "all": [OVERT, DEP, IN_TEXT, EXOPHORA],
    "overt": [OVERT],
    "dep": [DEP],
    "zero": [IN_TEXT, EXOPHORA],
    "zero_in_text": [IN_TEXT],
    "exophora": [EXOPHORA],
}

# An index into an array of `COUNTS_SHAPE`.
type _CountIndex = tuple[int, int, int]


class LinkResult(NamedTuple):
    """A link from base phrase `phrase` of `prediction`. `relation` is as in `gold_links`."""

    prediction: Prediction
    phrase: int
    relation: str
    link: Link
    is_correct: bool


class _AlignedLink(NamedTuple):
    """`source` and `referent` index the gold phrases. `category` is from the predicted parse."""

    prediction: Prediction
    phrase: int
    relation: str
    link: Link
    source: int
    referent: Referent
    category: int


def tally(gold_document: Document, predictions: Sequence[Prediction]) -> np.ndarray:
    """Return counts of shape `COUNTS_SHAPE`, which can be summed over documents.

    `predictions` must cover the text of `gold_document`, but may segment and parse it differently.
    """
    gold = read_gold(gold_document, SCORED_SCHEMA)
    links = list(_align_links(gold_document, predictions))
    counts = np.zeros(COUNTS_SHAPE, dtype=np.int64)
    if indices := [*_count_arguments(gold, links), *_count_coreference(gold, links)]:
        np.add.at(counts, tuple(np.array(indices).T), 1)
    return counts


def sum_counts(counts: Iterable[np.ndarray]) -> np.ndarray:
    return sum(counts, np.zeros(COUNTS_SHAPE, dtype=np.int64))


def scores(counts: np.ndarray, cases: Sequence[str] = SCORED_CASES) -> dict[str, float]:
    """Return metrics with keys such as `zero_f1`. `other_cases` covers the cases not in `cases`."""
    rows = [_ROW_BY_RELATION[case] for case in cases]
    other_rows = [_ROW_BY_RELATION[case] for case in DOCUMENT_SCHEMA.cases if case not in cases]
    subsets = {name: counts[rows][:, categories] for name, categories in _CATEGORY_GROUPS.items()}
    subsets["other_cases"] = counts[other_rows][:, _CATEGORY_GROUPS["all"]]
    subsets["bridging"] = counts[[_ROW_BY_RELATION[BRIDGING]]][:, _CATEGORY_GROUPS["all"]]
    subsets["coreference"] = counts[[_ROW_BY_RELATION[COREFERENCE]]]
    metrics: dict[str, float] = {}
    for name, subset in subsets.items():
        metrics |= MatchCounts(*subset.sum((0, 1)).tolist()).get_scores(f"{name}_")
    intersentential = MatchCounts(*counts[rows, INTERSENTENTIAL].sum(0).tolist())
    return metrics | {"earlier_sentence_recall": intersentential.recall}


def judge(gold_document: Document, predictions: Sequence[Prediction]) -> list[LinkResult]:
    """Return whether each predicted link is correct, independently of the other links."""
    gold = read_gold(gold_document, SCORED_SCHEMA)
    return [
        LinkResult(
            *link[:4], link.referent in gold.get_answers(link.source, link.relation).accepted
        )
        for link in _align_links(gold_document, predictions)
    ]


def _align_links(
    gold_document: Document, predictions: Sequence[Prediction]
) -> Iterator[_AlignedLink]:
    """Yield the predicted links in gold phrase indices. Links outside the task are not scored."""
    sentences = [prediction.sentence for prediction in predictions]
    classifier = LinkClassifier(sentences)
    gold_indices = align_phrases(sentences, gold_document.sentences)
    offsets = get_phrase_offsets(sentences)
    offset_by_id = {sentence.id: offset for sentence, offset in zip(sentences, offsets)}
    # Phrases of an earlier document get negative indices, so that they count as wrong answers.
    external_indices: dict[tuple[str, int], int] = {}
    for prediction, offset, end in zip(predictions, offsets, offsets[1:]):
        for phrase, relation, link in _iterate_links(prediction):
            if relation not in _ROW_BY_RELATION:
                continue
            source = gold_indices[offset + phrase]
            referent: Referent
            if isinstance(link.referent, str):
                referent, category = link.referent, EXOPHORA
                is_scored = referent in DOCUMENT_SCHEMA.exophors
            elif (target_offset := offset_by_id.get(link.referent.sentence.id)) is None:
                referent = external_indices.setdefault(
                    link.referent.key, -1 - len(external_indices)
                )
                category, is_scored = IN_TEXT, True
            else:
                target = target_offset + link.referent.phrase
                referent = gold_indices[target]
                category = classifier.classify_link(offset + phrase, relation, target)
                is_scored = referent != source and (target < end or relation == COREFERENCE)
            if is_scored:
                yield _AlignedLink(prediction, phrase, relation, link, source, referent, category)


def _iterate_links(prediction: Prediction) -> Iterator[tuple[int, str, Link]]:
    for phrase, frame in (prediction.event_nouns | prediction.predicates).items():
        for case, link in frame.items():
            yield phrase, case, link
    for phrase, link in prediction.owners.items():
        yield phrase, BRIDGING, link
    for phrase, link in prediction.coreference.items():
        yield phrase, COREFERENCE, link


def _count_arguments(gold: GoldLinks, links: list[_AlignedLink]) -> Iterator[_CountIndex]:
    """Yield the index of each count to increment."""
    # Two predicted phrases may align with one gold phrase. At most one of their answers is correct.
    slots: dict[tuple[int, str], dict[Referent, int]] = defaultdict(dict)
    slots |= {(phrase, case): {} for phrase, frame in gold.arguments.items() for case in frame}
    for link in links:
        if link.relation != COREFERENCE:
            slots[link.source, link.relation][link.referent] = link.category

    for (phrase, case), predicted in slots.items():
        row, answers = _ROW_BY_RELATION[case], gold.get_answers(phrase, case)
        correct = next((referent for referent in predicted if referent in answers.accepted), None)
        for referent, category in predicted.items():
            if referent != correct:
                yield row, category, PREDICTED
        if correct is not None:
            category = gold.classify_answer(phrase, case, correct)
            yield from ((row, category, column) for column in (CORRECT, PREDICTED, GOLD))
        elif answers.required:
            yield row, gold.classifier.classify_link(phrase, case, answers.required[0]), GOLD
        if gold.is_intersentential(phrase, case):
            yield row, INTERSENTENTIAL, GOLD
            if correct is not None:
                yield row, INTERSENTENTIAL, CORRECT


def _count_coreference(gold: GoldLinks, links: list[_AlignedLink]) -> Iterator[_CountIndex]:
    """A phrase is correct if its predicted chain has an accepted earlier mention or exophor."""
    chains = EntityIndex()
    for link in links:
        if link.relation == COREFERENCE:
            chains.add_link(link.source, link.referent)
    row = _ROW_BY_RELATION[COREFERENCE]
    for phrase in gold.coreference.keys() | chains.get_phrases():
        answers = gold.get_answers(phrase, COREFERENCE)
        chain = list_referents(chains.get_entities(phrase))
        antecedents = [r for r in chain if isinstance(r, str) or r < phrase]
        is_correct = not answers.accepted.isdisjoint(antecedents)
        if is_correct:
            yield row, IN_TEXT, CORRECT
        if antecedents:
            yield row, IN_TEXT, PREDICTED
        if is_correct or answers.required:
            yield row, IN_TEXT, GOLD

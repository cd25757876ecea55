"""Decodes the document network's scores into parses, arguments and coreference links.

The exported model and the AllenNLP model share this module.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pas_gan.pas.document.document import Link, Mention, Prediction
from pas_gan.pas.document.schema import AUTHOR_NAME, BRIDGING, NULL, READER_NAME, Schema
from pas_gan.pas.document.sentence import ROOT, BasePhrase, Sentence
from pas_gan.pas.features.document import EncoderInput, PhraseTable
from pas_gan.pas.features.lookup import compute_row_starts
from pas_gan.pas.features.named_entities import decode_entities
from pas_gan.pas.features.parser import (
    BUNSETSU_BOUNDARY,
    DEPENDENCY_TYPES,
    IGNORE_INDEX,
    Retagger,
)


class DecodedPhrases(NamedTuple):
    """One entry for each target phrase. `indices` are its indices in the `PhraseTable`."""

    indices: np.ndarray
    head_offsets: np.ndarray
    dependency_types: np.ndarray
    is_predicate: np.ndarray


class DecodedLinks(NamedTuple):
    """One entry for each filled slot.

    sources: the `PhraseTable` index of the predicate or anaphor.
    relations: the index of a case, or the case count for coreference.
    referents: an exophor's candidate index, or the schema's phrase offset plus a phrase's index.
    """

    sources: np.ndarray
    relations: np.ndarray
    referents: np.ndarray
    probabilities: np.ndarray


def decode_windows(
    scores: Sequence[np.ndarray], bounds: np.ndarray, schema: Schema, threshold: float
) -> tuple[DecodedPhrases, DecodedLinks]:
    """Decode a batch of windows. `scores` are `RelationScores` with link probabilities.

    A slot is filled if the probability of its most probable entity is at least `threshold`.
    """
    heads, dependency_types, is_predicate, links = scores
    positions = np.arange(heads.shape[1])
    phrases = bounds[:, :1] + positions
    is_target = (phrases >= bounds[:, 1:2]) & (phrases < bounds[:, 2:])
    decoded_phrases = DecodedPhrases(
        phrases[is_target],
        (heads.argmax(-1) - positions)[is_target],
        dependency_types.argmax(-1)[is_target],
        is_predicate[is_target] > 0,
    )

    can_be_filled = is_target[:, :, None] & (links[..., NULL] <= 1 - threshold)
    windows, rows, relations = np.nonzero(can_be_filled)
    entities = find_entities(links[:, :, -1], schema.first_phrase)
    referents, probabilities = _select_mentions(links[windows, rows, relations], entities[windows])
    referents = np.where(referents < schema.first_phrase, referents, referents + bounds[windows, 0])
    candidates = DecodedLinks(phrases[windows, rows], relations, referents, probabilities)
    is_selected = (probabilities >= threshold) & _compute_unique_case_mask(candidates, schema)
    return decoded_phrases, DecodedLinks(*(column[is_selected] for column in candidates))


def find_entities(coreference: np.ndarray, phrase_offset: int) -> np.ndarray:
    """Return each candidate's chain root, with shape (window_count, candidate_count)."""
    roots = np.tile(np.arange(coreference.shape[-1]), (len(coreference), 1))
    antecedents = coreference.argmax(-1)
    np.copyto(roots[:, phrase_offset:], antecedents, where=antecedents != NULL)
    # Pointer jumping.
    while not np.array_equal(roots, ancestors := np.take_along_axis(roots, roots, 1)):
        roots = ancestors
    return roots


def _select_mentions(slots: np.ndarray, entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the best mention of each slot's best entity, and the probability of that entity.

    All mentions of an entity are equally correct, so their probabilities are summed.
    """
    bins = entities + slots.shape[1] * np.arange(len(slots))[:, None]
    totals = np.bincount(bins.ravel(), slots.ravel(), slots.size).reshape(slots.shape)
    totals[:, NULL] = -1
    in_best_entity = entities == totals.argmax(-1)[:, None]
    return np.where(in_best_entity, slots, -1).argmax(-1), totals.max(-1).clip(max=1)


def _compute_unique_case_mask(links: DecodedLinks, schema: Schema) -> np.ndarray:
    """Select only the most probable case of each (predicate, referent) pair.

    Coreference and bridging are exempt. So are unspecified exophors, which can denote different
    entities.
    """
    sources, relations, referents, probabilities = links
    exophors = enumerate(schema.exophors, start=NULL + 1)
    unspecified = [index for index, name in exophors if name not in (AUTHOR_NAME, READER_NAME)]
    is_case = np.array([*(case != BRIDGING for case in schema.cases), False])
    is_exempt = np.isin(referents, unspecified) | ~is_case[relations]
    order = np.lexsort((-probabilities, is_exempt, referents, sources))
    is_best = np.ones(len(order), dtype=bool)
    is_best[order[1:]] = (np.diff(sources[order]) != 0) | (np.diff(referents[order]) != 0)
    return is_best | is_exempt


def merge_batches[Columns: (DecodedPhrases, DecodedLinks)](batches: Sequence[Columns]) -> Columns:
    """Concatenate `batches` in text order, which is the order of the first column."""
    columns = [np.concatenate(column) for column in zip(*batches)]
    order = np.argsort(columns[0], kind="stable")
    return type(batches[0])(*(column[order] for column in columns))


def build_parses(
    inputs: EncoderInput,
    table: PhraseTable,
    boundaries: np.ndarray,
    tag_ids: np.ndarray,
    decoded: DecodedPhrases,
    retagger: Retagger,
) -> Iterator[Sentence]:
    """Yield each sentence of `inputs`, with predicted phrases and heads where it had none."""
    first_tokens = compute_row_starts(inputs.sentence_lengths)
    local_indices, is_root = table.get_local_indices(), table.get_root_mask()
    heads = np.where(is_root, ROOT, local_indices + decoded.head_offsets).tolist()
    types = [DEPENDENCY_TYPES[label] for label in (decoded.dependency_types * ~is_root).tolist()]
    token_starts = (table.starts - first_tokens[table.sentence_indices]).tolist()
    is_bunsetsu = ((boundaries[table.starts] == BUNSETSU_BOUNDARY) | (local_indices == 0)).tolist()
    token_tags, sentence_starts = tag_ids.tolist(), table.sentence_starts.tolist()

    for sentence, token_indices, tokens, first_token, start, end in zip(
        inputs.sentences,
        inputs.token_indices,
        inputs.sentence_tokens,
        first_tokens.tolist(),
        sentence_starts,
        sentence_starts[1:],
    ):
        if sentence.phrases and sentence.phrases[0].head == IGNORE_INDEX:
            phrases = [
                phrase._replace(head=head, dependency_type=label)
                for phrase, head, label in zip(sentence.phrases, heads[start:end], types[start:end])
            ]
            yield replace(sentence, phrases=phrases)
        elif sentence.phrases or not tokens:
            yield sentence
        else:
            tags = token_tags[first_token : first_token + len(tokens)]
            morphemes = retagger.retag_morphemes(tokens, tags)
            if len(tokens) < len(sentence.morphemes):
                retagged = dict(zip(token_indices, morphemes))
                morphemes = [
                    retagged.get(index) or retagger.add_juman_ids(morpheme)
                    for index, morpheme in enumerate(sentence.morphemes)
                ]
            # A skipped morpheme belongs to the preceding phrase.
            edges = [0, *[token_indices[i] for i in token_starts[start + 1 : end]], len(morphemes)]
            columns = heads[start:end], types[start:end], is_bunsetsu[start:end]
            phrases = list(map(BasePhrase, edges, edges[1:], *columns))
            yield replace(sentence, morphemes=morphemes, phrases=phrases)


def build_predictions(
    parses: Sequence[Sentence],
    table: PhraseTable,
    phrases: DecodedPhrases,
    links: DecodedLinks,
    schema: Schema,
) -> list[Prediction]:
    """Return one `Prediction` for each of `parses`."""
    frame_schema = schema.exclude_bridging()
    predictions = [Prediction(parse, frame_schema, {}) for parse in parses]
    sentence_indices = table.sentence_indices.tolist()
    local_indices = table.get_local_indices().tolist()
    for phrase in np.flatnonzero(phrases.is_predicate).tolist():
        predictions[sentence_indices[phrase]].predicates[local_indices[phrase]] = {}

    cases, phrase_offset = schema.cases, schema.first_phrase
    for source, relation, referent, probability in zip(*(column.tolist() for column in links)):
        if (phrase := referent - phrase_offset) < 0:
            link = Link(schema.exophors[referent - NULL - 1], probability)
        else:
            mention = Mention(parses[sentence_indices[phrase]], local_indices[phrase])
            link = Link(mention, probability)
        prediction, index = predictions[sentence_indices[source]], local_indices[source]
        if relation == len(cases):
            prediction.coreference[index] = link
        elif cases[relation] == BRIDGING:
            prediction.owners[index] = link
        elif index in prediction.predicates:
            prediction.predicates[index][cases[relation]] = link
        else:
            prediction.event_nouns.setdefault(index, {})[cases[relation]] = link
    return predictions


def add_named_entities(
    predictions: Sequence[Prediction], inputs: EncoderInput, entity_labels: np.ndarray
) -> None:
    """Set the `named_entities` of the prediction of each sentence of `inputs`."""
    labels = entity_labels.tolist()
    first_tokens = compute_row_starts(inputs.sentence_lengths).tolist()
    for prediction, token_indices, start in zip(predictions, inputs.token_indices, first_tokens):
        if any(sentence_labels := labels[start : start + len(token_indices)]):
            spans = prediction.sentence.get_morpheme_spans()
            token_spans = [spans[index] for index in token_indices]
            prediction.named_entities = decode_entities(sentence_labels, token_spans)

"""Named entities and bridging: their tags, labels and scores."""

from dataclasses import replace

import pytest

from pas_gan.metrics import MatchCounts
from pas_gan.pas.document.document import NamedEntity
from pas_gan.pas.document.schema import BRIDGING
from pas_gan.pas.evaluation import document_scoring, entity_scoring
from pas_gan.pas.evaluation.comparison import read_predictions
from pas_gan.pas.features.document import EncoderInput
from pas_gan.pas.features.document_targets import build_gold_targets
from pas_gan.pas.features.named_entities import decode_entities, encode_entities
from pas_gan.pas.features.parser import IGNORE_INDEX
from pas_gan.pas.knp.annotations import read_named_entities
from pas_gan.pas.knp.corpus import build_documents
from pas_gan.pas.knp.reader import parse_knp
from tests.support import build_knp, build_rel_tag

(GOLD,) = build_documents(
    parse_knp(
        build_knp(
            ("奈良/名 の/助", 2, "<NE:LOCATION:奈良>"),
            ("奈良/名", 2),
            ("銀行/名 の/助", 3, "<NE:ORGANIZATION:奈良銀行>"),
            ("昔/名 の/助", 4, "<NE:OPTIONAL:昔>"),
            ("看板/名", -1, build_rel_tag(BRIDGING, 2)),
        )
    )
)
ENTITIES = [NamedEntity("LOCATION", 0, 2), NamedEntity("ORGANIZATION", 3, 7)]


def test_labels_round_trip():
    (sentence,) = GOLD.sentences
    spans = sentence.get_morpheme_spans()
    labels = encode_entities(read_named_entities(sentence), spans)
    assert labels.tolist() == [3, 0, 5, 6, 0, IGNORE_INDEX, 0, 0]
    assert decode_entities(labels.clip(0).tolist(), spans) == ENTITIES


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([1, 1, 2], [("PERSON", 0, 1), ("PERSON", 1, 3)]),
        ([2, 0, 4], [("PERSON", 0, 1), ("LOCATION", 2, 3)]),
        ([3, 6, 0], [("ORGANIZATION", 0, 2)]),
    ],
)
def test_adjacent_and_inconsistent_labels(labels, expected):
    assert decode_entities(labels, [(0, 1), (1, 2), (2, 3)]) == expected


def test_entities_match_by_type_and_span_outside_optional_spans():
    (prediction,) = read_predictions(GOLD)
    assert prediction.named_entities == ENTITIES
    entities = [ENTITIES[0], NamedEntity("PERSON", 3, 7), NamedEntity("DATE", 8, 9)]
    predictions = [replace(prediction, named_entities=entities)]
    assert entity_scoring.count_matches(GOLD, predictions) == MatchCounts(1, 2, 2)
    assert entity_scoring.count_matches(GOLD, predictions, ["LOCATION"]) == MatchCounts(1, 1, 1)


def test_bridging_is_scored_apart_from_the_cases():
    (prediction,) = read_predictions(GOLD)
    assert (list(prediction.owners), prediction.predicates) == ([4], {})
    scores = document_scoring.scores(document_scoring.tally(GOLD, [prediction]))
    assert {name for name, score in scores.items() if score == 1} == {
        "bridging_precision",
        "bridging_recall",
        "bridging_f1",
    }


def test_an_owner_does_not_make_a_noun_a_predicate():
    schema = document_scoring.SCORED_SCHEMA
    targets = build_gold_targets(GOLD, EncoderInput(GOLD.sentences), schema)
    assert targets.links.tolist() == [[4, schema.cases.index(BRIDGING), schema.first_phrase + 2]]
    assert not targets.is_predicate.any()

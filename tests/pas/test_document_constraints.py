"""Grammar constraints, on constructed probabilities and with the bundled model."""

import numpy as np
import pytest

from pas_gan import Analyzer
from pas_gan.pas.document.schema import NULL, Schema
from pas_gan.pas.features.document import EncoderInput, Window
from pas_gan.pas.inference.document_constraints import GrammarConstraints
from pas_gan.pas.knp.reader import parse_knp
from tests.support import build_knp

SCHEMA = Schema(("ガ", "ニ"), ("著者", "不特定:人"))
AUTHOR, PERSON, FIRST, SECOND = range(1, 5)
NOMINATIVE, DATIVE, COREFERENCE = range(3)


def apply_constraints(phrases, slots):
    """`slots` maps (phrase, relation) to probabilities by candidate. Other slots are empty."""
    inputs = EncoderInput(parse_knp(build_knp(*phrases)))
    table = inputs.build_phrase_table(np.zeros(len(inputs.tokens)))
    links = np.zeros((1, len(phrases), 3, SCHEMA.first_phrase + len(phrases)), np.float32)
    for slot, probabilities in slots.items():
        links[0, *slot, list(probabilities)] = list(probabilities.values())
    links[..., NULL] = (1 - links.sum(-1)).round(6)
    heads = np.eye(len(phrases))[None, [head for _, head in phrases]]
    bounds = table.get_window_bounds([Window(0, 0, 1)])
    GrammarConstraints(inputs.tokens, table, SCHEMA).mask_links([heads, links], bounds)
    return links[0]


@pytest.mark.parametrize(("verb", "expected"), [("くれる", [0, 0, 0.25, 0, 0.75]), ("いる", None)])
def test_author_chain_is_masked_and_the_subject_is_renormalized(verb, expected):
    phrases = [("僕/名 の/助", 1), ("友人/名 も/助", 2), (f"見て/動 {verb}/動", -1)]
    subject = {AUTHOR: 0.5, PERSON: 0.05, FIRST: 0.2, SECOND: 0.15}
    links = apply_constraints(phrases, {(0, COREFERENCE): {AUTHOR: 0.9}, (2, NOMINATIVE): subject})
    assert links[2, NOMINATIVE, :5] == pytest.approx(expected or [0.1, *subject.values()])


def test_slot_is_empty_if_no_probability_remains():
    links = apply_constraints([("くださる/動", -1)], {(0, NOMINATIVE): {AUTHOR: 1}})
    assert links[0, NOMINATIVE].tolist() == [1, 0, 0, 0]


def test_author_is_not_the_giver():
    slots = {(0, NOMINATIVE): {AUTHOR: 1}, (0, DATIVE): {AUTHOR: 0.6, PERSON: 0.3}}
    links = apply_constraints([("見て/動 もらう/動", -1)], slots)
    assert links[0, DATIVE] == pytest.approx([0.25, 0, 0.75, 0])
    assert links[0, NOMINATIVE, AUTHOR] == 1


@pytest.mark.parametrize(("noun_head", "expected"), [(1, 0), (2, 0.8)])
def test_subject_is_excluded_from_the_dative_unless_it_is_overt(noun_head, expected):
    phrases = [("友人/名 に/助", noun_head), ("頼むと/動", 2), ("見て/動 くれる/動", -1)]
    links = apply_constraints(phrases, {(2, NOMINATIVE): {FIRST: 0.1}, (2, DATIVE): {FIRST: 0.8}})
    assert links[2, DATIVE, FIRST] == pytest.approx(expected)


@pytest.mark.parametrize(("particle", "expected"), [("と", FIRST), ("を", AUTHOR)])
def test_quoted_pronoun_corefers_with_the_speaker(particle, expected):
    phrases = [
        ("弟/名 が/助", 3),
        ("「/記 僕/名 が/助", 2),
        (f"行く/動 」/記 {particle}/助", 3),
        ("書く/動", -1),
    ]
    links = apply_constraints(phrases, {(1, COREFERENCE): {AUTHOR: 1}, (3, NOMINATIVE): {FIRST: 1}})
    assert links[1, COREFERENCE, expected] == 1


def test_speaker_after_the_quotation_is_not_an_antecedent():
    phrases = [("「/記 僕/名 だ/判 」/記 と/助", 2), ("弟/名 が/助", 2), ("叫ぶ/動", -1)]
    slots = {(0, COREFERENCE): {AUTHOR: 1}, (2, NOMINATIVE): {SECOND: 1}}
    assert apply_constraints(phrases, slots)[0, COREFERENCE, NULL] == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("大家さんに相談した。鍵を替えてくれた。", "大家さん"),
        ("先生に会いました。来月退職するとおっしゃいました。", "先生"),
        ("運転手に道を聞いたら、丁寧に教えてくださった。", "運転手"),
    ],
)
def test_bundled_model_finds_the_subject_of_benefactives_and_honorifics(text, expected):
    assert Analyzer.load().analyze(text).predicates[-1].arguments["ガ"].text == expected

import io
import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pas_gan.pas.document.document import CONTEXT_SENTENCES, Document, Link, Mention, Prediction
from pas_gan.pas.document.schema import DOCUMENT_SCHEMA, NULL, Schema
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.features.document import (
    MAX_WINDOW_LENGTH,
    EncoderInput,
    PhraseTable,
    split_into_windows,
    strip_annotations,
)
from pas_gan.pas.features.document_targets import (
    ACCEPTED,
    MASKED,
    TAGGED,
    LabelledWindow,
    build_gold_targets,
    read_pseudo_labels,
    write_pseudo_labels,
)
from pas_gan.pas.features.synthetic_zeros import Statement, find_statements, generate_zero_pronouns
from pas_gan.pas.knp.reader import parse_knp
from pas_gan.pas.text.mecab import is_animate
from tests.support import build_knp, build_rel_tag

PHRASE_OFFSET = DOCUMENT_SCHEMA.first_phrase
AUTHOR = NULL + 1
NOMINATIVE, ACCUSATIVE, DATIVE, COREFERENCE = 0, 1, 2, len(DOCUMENT_SCHEMA.cases)


@given(st.lists(st.integers(0, 220), max_size=40))
def test_each_sentence_is_the_target_of_one_window_that_includes_its_predecessor(lengths):
    windows = list(split_into_windows(lengths))
    targets = [index for window in windows for index in range(window.target_start, window.end)]
    assert targets == list(range(len(lengths)))
    for start, target_start, end in windows:
        assert min(target_start, 1) <= target_start - start <= CONTEXT_SENTENCES
        assert end == target_start + 1 or sum(lengths[start:end]) <= MAX_WINDOW_LENGTH


@given(st.lists(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), max_size=6), min_size=1))
def test_phrase_table_matches_reference_implementation(sentences):
    """Each token is a (boundary label, lemma hash) pair."""
    expected, offset = [], 0
    for sentence_index, tokens in enumerate(sentences):
        starts = [index for index, (boundary, _) in enumerate(tokens) if boundary or index == 0]
        for start, end in pairwise([*starts, len(tokens)]):
            phrase_hash = sum(lemma_hash for _, lemma_hash in tokens[start:end])
            expected.append((offset + start, offset + end, sentence_index, phrase_hash))
        offset += len(tokens)
    rows = np.array([token for tokens in sentences for token in tokens], dtype=int).reshape(-1, 2)
    table = PhraseTable.from_boundaries(np.array(list(map(len, sentences))), *rows.T)
    actual = zip(table.starts, table.ends, table.sentence_indices, table.lemma_hashes)
    assert list(actual) == expected


def get_link_weights(targets):
    return dict(zip(map(tuple, targets.links.tolist()), targets.link_weights.tolist()))


@pytest.fixture
def document():
    text = (
        build_knp(("犬/名 が/助", 1), ("来た/動", -1, build_rel_tag("ガ", 0, sid="d-1")), sid="d-1")
        + build_knp(
            ("犬/名 は/助", 1, build_rel_tag("=", 0, sid="d-1")), ("寝た/動", -1), sid="d-2"
        )
        + build_knp(
            ("見た/動", -1, build_rel_tag("ガ", "著者") + build_rel_tag("ヲ", 0, sid="d-2")),
            sid="d-3",
        )
    )
    return Document("d", parse_knp(text))


def test_targets_accept_every_mention_and_prefer_the_tagged_mention(document):
    targets = build_gold_targets(document, EncoderInput(document.sentences), DOCUMENT_SCHEMA)
    assert get_link_weights(targets) == {
        (1, NOMINATIVE, PHRASE_OFFSET): TAGGED,
        (2, COREFERENCE, PHRASE_OFFSET): TAGGED,
        (4, NOMINATIVE, AUTHOR): TAGGED,
        (4, ACCUSATIVE, PHRASE_OFFSET): ACCEPTED,
        (4, ACCUSATIVE, PHRASE_OFFSET + 2): TAGGED,
    }
    assert targets.is_predicate.tolist() == [0, 1, 0, 0, 1]
    assert targets.head_offsets.tolist() == [1, 0, 1, 0, 0]


def test_targets_use_a_custom_schema(document):
    targets = build_gold_targets(document, EncoderInput(document.sentences), Schema(("ヲ",), ()))
    assert get_link_weights(targets) == {(2, 1, 1): TAGGED, (4, 0, 1): ACCEPTED, (4, 0, 3): TAGGED}


@pytest.mark.parametrize(
    ("argument_index", "candidate", "weight"), [(1, PHRASE_OFFSET, TAGGED), (0, NULL, MASKED)]
)
def test_merged_phrase_represents_only_its_last_gold_phrase(argument_index, candidate, weight):
    (gold,) = parse_knp(
        build_knp(("山/名", 1), ("道/名", 2), ("見た/動", -1, build_rel_tag("ヲ", argument_index)))
    )
    noun, _, verb = gold.morphemes
    inputs = EncoderInput([Sentence("s", [noun._replace(surface="山道", lemma="山道"), verb], [])])
    targets = build_gold_targets(Document("", [gold]), inputs, DOCUMENT_SCHEMA)
    assert get_link_weights(targets) == {(1, ACCUSATIVE, candidate): weight}


def test_parenthetical_is_skipped_without_shifting_labels():
    phrases = ("兄/名 （/記 九/名 ）/記 が/助", 1), ("来た/動", -1, build_rel_tag("ガ", 0))
    gold = Document("", parse_knp(build_knp(*phrases)))
    inputs = EncoderInput([strip_annotations(gold.sentences[0], "text")])
    assert [token.surface for token in inputs.tokens] == ["兄", "が", "来た"]
    targets = build_gold_targets(gold, inputs, DOCUMENT_SCHEMA)
    assert targets.boundaries.tolist() == [2, 0, 2]
    assert get_link_weights(targets) == {(1, NOMINATIVE, PHRASE_OFFSET): TAGGED}


def test_pseudo_label_file_round_trip(document):
    windows = []
    for gold in (document, Document("d", document.sentences[:1])):
        inputs = EncoderInput(gold.sentences)
        targets = build_gold_targets(gold, inputs, DOCUMENT_SCHEMA)
        windows.append(LabelledWindow(inputs.tokens, inputs.sentence_lengths, targets))
    file = io.BytesIO()
    write_pseudo_labels(windows, file)
    write_pseudo_labels(windows[1:], file)
    loaded = read_pseudo_labels(io.BufferedReader(io.BytesIO(file.getvalue())))
    for actual, expected in zip(loaded, [*windows, windows[1]], strict=True):
        assert actual.tokens == expected.tokens
        assert actual.sentence_lengths.tolist() == expected.sentence_lengths.tolist()
        assert get_link_weights(actual.targets) == get_link_weights(expected.targets)
        for name in ("tags", "boundaries", "head_offsets", "dependency_types", "is_predicate"):
            assert list(getattr(actual.targets, name)) == list(getattr(expected.targets, name))


def test_find_statements_requires_two_declarative_sentences_per_noun():
    texts = [
        "うちの亀は泳ぎが得意です。亀が石に登りました。",
        "鶴は空を高く飛びます。亀は泳ぐのですか？",
    ]
    subjects = [(item.noun, item.text[: item.subject_length]) for item in find_statements(texts)]
    assert subjects == [("亀", "うちの亀は"), ("亀", "亀が")]


def test_people_and_animals_are_animate():
    nouns = ["亀", "叔父", "配達員", "山田", "机", "雨", "人形"]
    assert [noun for noun in nouns if is_animate(noun)] == nouns[:4]


def build_statement_prediction(noun, subject, verb, probability=0.99):
    (sentence,) = parse_knp(
        build_knp((f"{subject}/名 は/助", 2), ("草/名 を/助", 2), (f"{verb}/動", -1))
    )
    frame = {
        "ガ": Link(Mention(sentence, 0), probability),
        "ヲ": Link(Mention(sentence, 1), 0.99),
        "ニ": Link("読者", 0.5),
    }
    statement = Statement(sentence.text, noun, False, len(subject) + 1)
    return statement, Prediction(sentence, DOCUMENT_SCHEMA, {2: frame})


def test_deleted_subject_links_to_the_first_subject_or_the_author():
    predictions = [
        build_statement_prediction("亀", "亀", "見0"),
        build_statement_prediction("亀", "亀", "見1"),
        build_statement_prediction("著者", "私", "刈る"),
        build_statement_prediction("亀", "亀", "疑う", probability=0.5),
    ]
    subjects = set()
    for seed in range(20):
        for tokens, lengths, targets in generate_zero_pronouns(
            predictions, DOCUMENT_SCHEMA, random.Random(seed)
        ):
            assert lengths.tolist() == [5, 3]
            assert targets.head_offsets.tolist() == [2, 1, 0, 1, 0]
            weights = get_link_weights(targets)
            assert weights[4, ACCUSATIVE, PHRASE_OFFSET + 3] == TAGGED
            assert weights[4, DATIVE, NULL] == MASKED
            (subject,) = [link[2] for link in weights if link[:2] == (4, NOMINATIVE)]
            subjects.add((tokens[-1].surface, subject))
    assert subjects == {("見0", PHRASE_OFFSET), ("見1", PHRASE_OFFSET), ("刈る", AUTHOR)}

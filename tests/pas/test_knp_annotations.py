import logging
import random

import pytest
import rhoknp

from pas_gan.io.errors import InputError
from pas_gan.pas.document.schema import DOCUMENT_SCHEMA, SENTENCE_SCHEMA
from pas_gan.pas.knp.annotations import Answers, read_annotations
from pas_gan.pas.knp.corpus import build_documents, group_documents
from pas_gan.pas.knp.reader import parse_knp, split_blocks
from tests.support import build_knp, build_rel_tag

EXOPHORS = ["著者", "読者", "不特定:人", "不特定:人１", "不特定:状況"]


def build_document_knp(*tags):
    """Return the KNP of a document with three phrases per sentence, one for each of `tags`."""
    return "".join(
        build_knp(
            ("語/名 が/助", 2, a), ("語/名 を/助", 2, b), ("語る/動", -1, c), sid=f"d-{index}"
        )
        for index, (a, b, c) in enumerate(zip(*[iter(tags)] * 3))
    )


def format_tag(tag_type, target, mode=""):
    if isinstance(target, str):
        return build_rel_tag(tag_type, target, mode)
    return build_rel_tag(tag_type, target % 3, mode, f"d-{target // 3}")


def parse_annotations(*tags, schema=DOCUMENT_SCHEMA):
    (document,) = build_documents(parse_knp(build_document_knp(*tags)))
    return read_annotations(document, schema)


def test_every_mention_of_the_tagged_entity_is_accepted():
    annotations = parse_annotations(
        format_tag("=", "著者"),
        "",
        "",
        format_tag("=", 0),
        "",
        format_tag("ガ", 3) + format_tag("ヲ", 1),
    )
    assert list(annotations.arguments) == [5]
    assert annotations.arguments[5]["ガ"][:3] == ((3,), {0, 3, "著者"}, (3,))
    assert annotations.arguments[5]["ヲ"][:3] == ((1,), {1}, (1,))
    assert annotations.coreference[3] == Answers((0,), {0, "著者"}, (0,))


def test_optional_answers_are_not_required_and_out_of_task_answers_are_dropped():
    first = (
        format_tag("ガ", 3)
        + format_tag("ヲ≒", 1)
        + format_tag("ニ", 0)
        + format_tag("ニ", "なし", "？")
    )
    annotations = parse_annotations(
        "",
        "",
        first,
        "",
        "",
        format_tag("ガ", "不特定:人") + format_tag("デ", 4),
        schema=SENTENCE_SCHEMA,
    )
    in_later_sentence, approximate, optional = annotations.arguments[2].values()
    assert in_later_sentence == Answers()
    assert (approximate.tagged, approximate.accepted, approximate.required) == ((1,), {1}, ())
    assert (optional.tagged, optional.accepted, optional.required) == ((0,), set(), ())
    assert annotations.arguments[5] == {"ガ": Answers()}


@pytest.mark.parametrize("seed", range(60))
def test_random_tags_match_rhoknp(seed, caplog):
    caplog.set_level(logging.ERROR)
    rng = random.Random(seed)
    tag_types = ["=", "=", "=構", "=≒", "ガ", "ガ", "ガ≒"]
    tags = [
        "".join(
            format_tag(
                rng.choice(tag_types),
                rng.choice([*range(9), *EXOPHORS]),
                rng.choice(["", "", "OR"]),
            )
            for _ in range(rng.randrange(3))
        )
        for _ in range(9)
    ]
    annotations = parse_annotations(*tags)

    def filter_candidates(referents, end, index):
        return {
            r
            for r in referents
            if r in DOCUMENT_SCHEMA.exophors or (r in range(end) and r != index)
        }

    for index, phrase in enumerate(
        rhoknp.Document.from_knp(build_document_knp(*tags)).base_phrases
    ):
        arguments = [
            a.exophora_referent.type.value if a.is_special() else a.base_phrase.global_index
            for a in phrase.pas.get_arguments("ガ", include_nonidentical=True)
        ]
        answers = annotations.arguments.get(index, {}).get("ガ", Answers())
        assert answers.accepted == filter_candidates(arguments, index // 3 * 3 + 3, index)
        coreferents = [
            other.global_index for other in phrase.get_coreferents(include_nonidentical=True)
        ]
        coreferents += [
            e.exophora_referent.type.value for e in phrase.entities_all if e.exophora_referent
        ]
        assert annotations.coreference.get(index, Answers()).accepted == filter_candidates(
            coreferents, index, index
        )


def test_dangling_tag_error_has_line_number():
    with pytest.raises(InputError, match=r"<knp>:11: .*base phrase 7"):
        parse_annotations("", "", build_rel_tag("ガ", 7, sid="d-0"))
    with pytest.raises(InputError, match=r"<knp>:11: .*sentence 'other-1'"):
        parse_annotations("", "", build_rel_tag("ガ", 0, sid="other-1"))


def test_tag_that_points_to_another_part_is_skipped():
    assert parse_annotations("", "", format_tag("ガ", 30)).arguments == {}


@pytest.mark.parametrize(
    "documents",
    [
        {"w209901-0000000001": ["-1-01", "-1-02", "-2"], "w209901-0000000002": ["-1"]},
        {"wiki99999991": ["-00-01", "-00-02", "-01"], "wiki99999992": ["-00"]},
        {"202701011200-0": ["-0", "-1"], "202701011200-1": ["-0"]},
        {"990101001": ["-001-01 括弧削除", "-001-02 括弧始:（", "-002"], "990101002": ["-001"]},
        {"1": ["-1", "-2"], "2": ["-1"], "f2-1": ["-1"]},
        {"": ["1 KNP:5.0", "2 KNP:5.0", "3 KNP:5.0"]},
    ],
)
def test_sentences_are_grouped_by_id_prefix(documents):
    ids = [name + suffix for name, suffixes in documents.items() for suffix in suffixes]
    text = "".join(build_knp(("語/名", -1), sid=sid) for sid in ids)
    expected = [(name, len(suffixes)) for name, suffixes in documents.items()]
    for units in (parse_knp(text), split_blocks(text.splitlines(), "a.knp")):
        assert [(name, len(list(group))) for name, group in group_documents(units)] == expected


def test_duplicate_or_missing_id_starts_a_document():
    texts = [build_knp(("語/名", -1), sid=sid) for sid in ["a-1", "a-2", "a-1", "", ""]]
    assert [len(d.sentences) for d in build_documents(parse_knp("".join(texts)))] == [2, 1, 1, 1]

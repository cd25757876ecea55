import json

import pytest

from pas_gan.cli.main import main
from pas_gan.io.errors import InputError
from pas_gan.pas.document.schema import DOCUMENT_SCHEMA
from pas_gan.pas.evaluation import document_scoring
from pas_gan.pas.evaluation.comparison import read_predictions, score_files
from pas_gan.pas.evaluation.gold_links import COREFERENCE, DEP, OVERT, read_gold
from pas_gan.pas.knp.corpus import build_documents
from pas_gan.pas.knp.reader import parse_knp
from tests.support import SAMPLE, build_knp, build_rel_tag


def build_story(buy_tags="", eat_tags="", pronoun_tags="", name="d"):
    first = build_knp(
        ("姉/名 が/助", 3), ("焼き/名", 2), ("芋/名 を/助", 3),
        ("買う/動", -1, buy_tags), sid=f"{name}-1"
    )  # fmt: skip
    return first + build_knp(
        ("それ/名 も/助", 1, pronoun_tags), ("食べる/動", -1, eat_tags), sid=f"{name}-2"
    )


def format_link(case, sentence, phrase, name="d"):
    return build_rel_tag(case, phrase, sid=f"{name}-{sentence}")


# Slots: two overt, one exophoric, one intersentential and one dependent. One coreference link.
BUY_TAGS = format_link("ガ", 1, 0) + format_link("ヲ", 1, 2)
GOLD = build_story(
    BUY_TAGS + build_rel_tag("ニ", "著者"),
    format_link("ガ", 1, 0) + format_link("ヲ", 2, 0),
    format_link("=", 1, 2),
)


def parse_document(text):
    (document,) = build_documents(parse_knp(text))
    return document


def score_document(predicted):
    counts = document_scoring.tally(
        parse_document(GOLD), read_predictions(parse_document(predicted))
    )
    return document_scoring.scores(counts)


def test_read_gold_returns_tagged_and_accepted_answers():
    gold = read_gold(parse_document(GOLD), DOCUMENT_SCHEMA)
    assert (gold.arguments[5]["ヲ"].tagged, gold.arguments[5]["ヲ"].accepted) == ((4,), {2, 4})
    assert gold.get_answers(4, COREFERENCE).required == (2,)
    assert not gold.get_answers(5, "ニ").accepted
    assert [gold.is_intersentential(5, case) for case in ("ガ", "ヲ", "ニ")] == [True, False, False]


@pytest.mark.parametrize(("tag_type", "expected"), [("ガ", OVERT), ("ガ≒", DEP)])
def test_approximate_answer_is_never_overt(tag_type, expected):
    gold = read_gold(parse_document(build_story(format_link(tag_type, 1, 0))), DOCUMENT_SCHEMA)
    assert gold.classify_answer(3, "ガ", 0) == expected


def test_each_category_is_counted_separately():
    scores = score_document(
        build_story(
            BUY_TAGS + format_link("デ", 1, 1),
            build_rel_tag("ガ", "著者") + format_link("ヲ", 1, 2),
            format_link("=", 1, 0),
        )
    )
    assert (scores["all_precision"], scores["all_recall"]) == (3 / 4, 3 / 5)
    assert (scores["overt_f1"], scores["exophora_f1"], scores["coreference_f1"]) == (1, 0, 0)
    # 芋 corefers with それ, so it is correct. It counts as a phrase of an earlier sentence.
    assert (scores["zero_in_text_precision"], scores["zero_in_text_recall"]) == (1, 1 / 2)
    assert (scores["earlier_sentence_recall"], scores["other_cases_precision"]) == (0, 0)
    assert score_document(GOLD)["earlier_sentence_recall"] == 1


def test_slot_coreferent_with_author_is_not_intersentential():
    gold = parse_document(GOLD.replace("+ 3D\n姉", f"+ 3D {build_rel_tag('=', '著者')}\n姉"))
    counts = document_scoring.tally(
        gold, read_predictions(parse_document(build_story("", build_rel_tag("ガ", "著者"))))
    )
    assert counts[:, document_scoring.INTERSENTENTIAL].sum() == 0
    assert document_scoring.scores(counts)["all_precision"] == 1


def test_judge_returns_a_result_for_each_link():
    predictions = read_predictions(
        parse_document(
            build_story(
                "", build_rel_tag("ガ", "著者") + format_link("ヲ", 1, 2), format_link("=", 1, 2)
            )
        )
    )
    results = document_scoring.judge(parse_document(GOLD), predictions)
    assert [(result.phrase, result.relation, result.is_correct) for result in results] == [
        (1, "ガ", False), (1, "ヲ", True), (0, "=", True),
    ]  # fmt: skip


def test_phrases_with_different_boundaries_align_by_content_word():
    eat_tags = format_link("ガ", 1, 0) + format_link("ヲ", 1, 4)
    scores = score_document(
        build_knp(
            ("姉/名 が/助", 2), ("焼き/名 芋/名 を/助", 2),
            ("買う/動", 5, format_link("ガ", 1, 0) + format_link("ヲ", 1, 1)),
            ("それ/名", 5, format_link("=", 1, 1)),
            ("も/助", 5), ("食べる/動", -1, eat_tags), sid="d-1",
        )
    )  # fmt: skip
    assert (scores["all_precision"], scores["all_recall"], scores["coreference_f1"]) == (
        1,
        4 / 5,
        1,
    )


def test_two_phrases_aligned_with_one_gold_phrase_count_as_correct_once():
    first = build_knp(
        ("姉/名 が/助", 3), ("焼き/名 芋/名 を/助", 3), ("買/動", 3, format_link("ガ", 1, 0)),
        ("う/動", -1, format_link("ガ", 1, 1)), sid="d-1",
    )  # fmt: skip
    scores = score_document(first + build_knp(("それ/名 も/助 食べる/動", -1), sid="d-2"))
    assert (scores["all_precision"], scores["all_recall"]) == (1 / 2, 1 / 5)


def test_different_text_raises_value_error():
    with pytest.raises(ValueError, match="characters"):
        score_document(build_knp(("姉/名", -1)))


@pytest.fixture
def write_files(tmp_path):
    def write_files(gold, predicted, encoding="utf-8"):
        (tmp_path / "gold.knp").write_text(gold, encoding=encoding)
        (tmp_path / "predicted.knp").write_text(predicted, encoding="utf-8")
        return str(tmp_path / "gold.knp"), str(tmp_path / "predicted.knp")

    return write_files


def test_gold_has_f1_of_one_against_itself():
    scores = score_files(SAMPLE, SAMPLE)
    assert [scores[f"document_{name}_f1"] for name in ("all", "overt", "dep", "zero")] == [1] * 4


def test_antecedent_in_previous_document_is_incorrect(write_files):
    gold = GOLD + build_story(format_link("ガ", 1, 0, "e"), name="e")
    predicted = GOLD + build_story(format_link("ガ", 1, 0), name="e").replace("e-1", "d-3").replace(
        "e-2", "d-4"
    )
    scores = score_files(*write_files(gold, predicted))
    assert (scores["document_all_precision"], scores["document_all_recall"]) == (5 / 6, 5 / 6)


def test_knp_without_ids_is_scored_correctly_or_rejected(write_files):
    def remove_ids(text):
        return "".join(line for line in text.splitlines(True) if not line.startswith("#"))

    with pytest.raises(InputError, match=r"predicted\.knp:\d+: .*S-ID"):
        score_files(*write_files(GOLD, remove_ids(GOLD)))
    scores = score_files(*write_files(GOLD, remove_ids(build_story(BUY_TAGS.replace("d-1", "")))))
    assert scores["document_overt_f1"] == 1


def test_score_command_uses_per_file_encodings_for_japanese(write_files, capsys):
    gold, predicted = write_files(GOLD, GOLD, "euc-jp")
    assert main(["score", gold, predicted, "--encoding", f"{gold}=euc-jp"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["case_f1"], scores["document_coreference_f1"]) == (1, 1)


def test_score_command_uses_per_file_encodings_for_chinese(tmp_path, capsys):
    paths = [tmp_path / name for name in ("gold.txt", "ours.txt", "training.txt")]
    for path, encoding in zip(paths, ["gbk", "utf-8", "utf-16"]):
        path.write_text("今天 下雨\n", encoding=encoding)
    gold, predicted, training = map(str, paths)
    encodings = ["--encoding", f"{gold}=gbk", "--encoding", f"{training}=utf-16"]
    assert main(["score", gold, predicted, "--training", training, *encodings]) == 0
    assert json.loads(capsys.readouterr().out)["f1"] == 1

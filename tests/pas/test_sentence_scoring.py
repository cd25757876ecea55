import pytest

from pas_gan.io.errors import InputError
from pas_gan.pas.evaluation.comparison import score_files
from tests.support import SAMPLE, build_knp, build_rel_tag


def build_sentence(first="", second=""):
    return build_knp(
        ("猫/名 は/助", 2), ("魚/名 を/助", 2), ("捕る/動", 4, first), ("庭/名 に/助", 4),
        ("埋める/動", -1, second),
    )  # fmt: skip


# 捕る has a dep, an overt and an empty slot. 埋める has two in-sentence zeros and an overt slot.
GOLD = build_sentence(
    build_rel_tag("ガ", 0) + build_rel_tag("ヲ", 1),
    build_rel_tag("ガ", 0) + build_rel_tag("ヲ", 1) + build_rel_tag("ニ", 3),
)


@pytest.fixture
def score_knp(tmp_path):
    def score_knp(predicted, gold=GOLD):
        (tmp_path / "gold.knp").write_text(gold, encoding="utf-8")
        (tmp_path / "predicted.knp").write_text(predicted, encoding="utf-8")
        return score_files(tmp_path / "gold.knp", tmp_path / "predicted.knp")

    return score_knp


def test_gold_has_f1_of_one_against_itself():
    scores = score_files(SAMPLE, SAMPLE)
    assert [scores[f"{g}_f1"] for g in ("case", "zero", "in_sentence", "exophora")] == [1.0] * 4


def test_false_positive_counts_under_its_own_kind_except_in_filled_slot_protocol(score_knp):
    scores = score_knp(
        build_sentence(
            build_rel_tag("ガ", 0) + build_rel_tag("ニ", "著者"),
            build_rel_tag("ガ", 0) + build_rel_tag("ヲ", 3),
        )
    )
    # Case: 猫 is correct and 庭 is a false positive. Zero: 猫 is correct and 著者 is not.
    assert (scores["case_precision"], scores["case_recall"]) == (1 / 2, 1)
    assert (scores["zero_precision"], scores["zero_recall"]) == (1 / 2, 1 / 2)
    assert (scores["in_sentence_precision"], scores["exophora_dat_precision"]) == (1, 0)
    assert scores["case_f1"] == pytest.approx(2 / 3)
    assert (scores["zero_nom_f1"], scores["zero_acc_f1"]) == (1, 0)
    assert (scores["filled_case_f1"], scores["filled_zero_precision"]) == (1, 1 / 2)


def test_overt_gold_slot_is_skipped_but_overt_false_positive_is_counted(score_knp):
    assert (
        score_knp(build_sentence(build_rel_tag("ガ", 0) + build_rel_tag("ヲ", 3)))["zero_precision"]
        == 0
    )
    assert (
        score_knp(build_sentence(build_rel_tag("ガ", 0) + build_rel_tag("ヲ", 3)))["case_precision"]
        == 1
    )
    assert (
        score_knp(
            build_sentence(build_rel_tag("ガ", 0) + build_rel_tag("ヲ", 1)),
            build_sentence(build_rel_tag("ガ", 0)),
        )["case_precision"]
        == 0.5
    )


def test_different_parse_is_aligned_by_span(score_knp):
    first = build_knp(
        ("猫/名 は/助", 2), ("魚/名 を/助", 2), ("捕る/動", -1, build_rel_tag("ガ", 0))
    )
    second = build_knp(("庭/名 に/助 埋める/動", -1, build_rel_tag("ガ", "著者")))
    scores = score_knp(first + second)
    assert (scores["case_f1"], scores["zero_f1"]) == (1, 0)


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (GOLD.replace("庭", "畑"), "text differs"),
        (GOLD + GOLD, "gold corpus ends before"),
        ("", "predicted corpus ends before"),
    ],
    ids=range(3),
)
def test_different_text_raises_input_error(score_knp, predicted, message):
    with pytest.raises(InputError, match=rf"\.knp:\d+: .*{message}"):
        score_knp(predicted)

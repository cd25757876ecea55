import pytest

from pas_gan.io.errors import InputError
from pas_gan.pas.document.schema import (
    AUTHOR,
    FIRST_PHRASE,
    NULL,
    READER,
    ArgumentKind,
    find_predicates,
)
from pas_gan.pas.features.sentence import build_target_mask
from pas_gan.pas.knp.reader import parse_knp
from pas_gan.pas.knp.slots import expand_answers, is_excluded, read_slots
from tests.support import build_knp, build_rel_tag


@pytest.mark.parametrize(
    ("words", "as_dependent", "as_root"),
    [
        ("走る/動", True, True),
        ("赤い/形 。/記", True, True),
        ("学生/名 だ/判", True, True),
        ("学生/名 。/記", False, True),
        ("走り/連用 、/記", True, True),
        ("走り/連用 に/助", True, True),
        ("走り/連用 が/助", False, False),
        ("走り/連用 」/記 の/助", False, False),
        ("赤/形 さ/さ を/助", False, False),
        ("静か/語幹", False, False),
        ("赤/形 さ/さ だ/判", True, True),
        ("。/記", False, False),
    ],
)
def test_find_predicates(words, as_dependent, as_root):
    (sentence,) = parse_knp(build_knp((words, 1), (words, -1)))
    predicates = find_predicates(sentence)
    assert (0 in predicates, 1 in predicates) == (as_dependent, as_root)


def parse_frame(*tags):
    """Return a sentence and the slots of 渡す, which has two dependents and a head."""
    phrases = [("私/名 は/助", 2), ("客/名 に/助 は/助", 2), ("渡す/動", 3, "".join(tags))]
    (sentence,) = parse_knp(
        build_knp(*phrases, ("品/名 を/助", 5), ("店/名 で/助", 5), ("選ぶ/動", -1))
    )
    return sentence, read_slots(sentence)[2]


@pytest.mark.parametrize(
    ("tags", "answers", "kind"),
    [
        ([build_rel_tag("ニ", 1)], [FIRST_PHRASE + 1], ArgumentKind.OVERT),
        ([build_rel_tag("ニ", 0)], [FIRST_PHRASE], ArgumentKind.DEP),
        ([build_rel_tag("ニ", 3)], [FIRST_PHRASE + 3], ArgumentKind.DEP),
        ([build_rel_tag("ニ", 4)], [FIRST_PHRASE + 4], ArgumentKind.ZERO),
        ([build_rel_tag("ニ", "読者")], [READER], ArgumentKind.EXOPHORA),
        (
            [build_rel_tag("ニ", "著者"), build_rel_tag("ニ", 4, "AND")],
            [FIRST_PHRASE + 4, AUTHOR],
            ArgumentKind.ZERO,
        ),
        (
            [build_rel_tag("ニ", 4), build_rel_tag("ニ", 1, "？")],
            [FIRST_PHRASE + 4],
            ArgumentKind.ZERO,
        ),
        ([build_rel_tag("ニ", 1), build_rel_tag("ニ", "なし", "？")], [NULL], None),
        ([build_rel_tag("ニ", 1, sid="earlier")], [NULL], None),
        ([build_rel_tag("ニ", 2)], [NULL], None),
        ([build_rel_tag("ニ", "不特定:人")], [NULL], None),
        ([build_rel_tag("ニ≒", 1)], [NULL], None),
    ],
)
def test_slot_answers_and_kind(tags, answers, kind):
    assert parse_frame(*tags)[1][2] == (tuple(answers), kind)


def test_one_argument_in_two_cases_excludes_the_predicate():
    assert is_excluded(parse_frame(build_rel_tag("ガ", 0), build_rel_tag("ヲ", 0))[1])
    assert not is_excluded(
        parse_frame(build_rel_tag("ガ", 0), build_rel_tag("ヲ", 3), build_rel_tag("ヲ", 0, "OR"))[1]
    )
    assert not is_excluded(parse_frame()[1])


def test_pronouns_are_equivalent_to_author_and_reader():
    sentence, _ = parse_frame()
    assert expand_answers(sentence, [AUTHOR]) == {AUTHOR, FIRST_PHRASE}
    assert expand_answers(sentence, [FIRST_PHRASE + 1]) == {READER, FIRST_PHRASE + 1}
    assert expand_answers(sentence, [FIRST_PHRASE + 3]) == {FIRST_PHRASE + 3}


def test_dangling_tag_error_has_line_number():
    with pytest.raises(InputError, match=r"<knp>:12: .*base phrase 9"):
        parse_frame(build_rel_tag("ガ", 9))


def test_malformed_tag_raises_input_error():
    malformed = build_rel_tag("ガ", 0).replace('" target', " target")
    (sentence,) = parse_knp(build_knp(("猫/名 が/助", 1), ("走る/動", -1, malformed)))
    with pytest.raises(InputError, match=":7: a rel tag is malformed"):
        read_slots(sentence)


def test_compound_ending_in_a_pronoun_is_not_the_reader():
    text = build_knp(
        ("鈴木/名 君/さ が/助", 3), ("宿泊/名", 2), ("客/名 に/助", 3), ("話す/動", 5),
        ("君/名 も/助", 5), ("聞く/動", -1),
    )  # fmt: skip
    (sentence,) = parse_knp(text.replace("* 3D\n+ 3D\n客", "+ 3D\n客"))
    assert expand_answers(sentence, [READER]) == {READER, FIRST_PHRASE + 4}


def test_training_targets_match_the_accepted_answers():
    (sentence,) = parse_knp(
        build_knp(
            ("私/名 の/助", 1), ("番/名 だ/判", 2), ("行く/動", -1, build_rel_tag("ガ", "著者"))
        )
    )
    mask = build_target_mask(sentence, sentence, [2], ["ガ", "ヲ"])
    assert [row.nonzero()[0].tolist() for row in mask[0]] == [[AUTHOR, FIRST_PHRASE], [NULL]]

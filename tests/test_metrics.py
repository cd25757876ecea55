import pytest

from pas_gan.metrics import MatchCounts


def test_counts_add_up_to_micro_averaged_scores():
    counts = MatchCounts.from_sets({1, 2}, {2, 3, 4}) + MatchCounts(correct=1, predicted=2, gold=2)
    assert counts == MatchCounts(correct=2, predicted=4, gold=5)
    expected = {"zero_precision": 1 / 2, "zero_recall": 2 / 5, "zero_f1": 4 / 9}
    assert counts.get_scores("zero_") == pytest.approx(expected)


def test_empty_counts_score_zero():
    assert MatchCounts().get_scores() == {"precision": 0, "recall": 0, "f1": 0}

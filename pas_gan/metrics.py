"""Precision, recall and F1, from counts that add up over sentences, documents and processes."""

from collections.abc import Set
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class MatchCounts:
    """The numbers of correct, predicted and gold items. A score with a denominator of 0 is 0."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @classmethod
    def from_sets(cls, predicted: Set[object], gold: Set[object]) -> MatchCounts:
        return cls(len(predicted & gold), len(predicted), len(gold))

    def __add__(self, other: MatchCounts) -> MatchCounts:
        return MatchCounts(
            self.correct + other.correct, self.predicted + other.predicted, self.gold + other.gold
        )

    @property
    def precision(self) -> float:
        return divide_or_zero(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return divide_or_zero(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return divide_or_zero(2 * self.correct, self.predicted + self.gold)

    def get_scores(self, prefix: str = "") -> dict[str, float]:
        """Return precision, recall and F1, with `prefix` before each key."""
        return {
            f"{prefix}precision": self.precision,
            f"{prefix}recall": self.recall,
            f"{prefix}f1": self.f1,
        }


def divide_or_zero(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0.0

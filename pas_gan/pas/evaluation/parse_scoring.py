"""F1 of morphemes, base phrases, bunsetsu and dependencies, matched by character span."""

from collections.abc import Hashable, Iterable

import numpy as np

from pas_gan.metrics import MatchCounts
from pas_gan.pas.document.sentence import ROOT, Sentence

UNITS = ("morpheme", "tagged_morpheme", "phrase", "bunsetsu", "dependency")


def count_matches(gold: Sentence, parse: Sentence) -> np.ndarray:
    """Return the correct, predicted and gold counts for each of `UNITS`. Shape: (unit, count)"""
    pairs = zip(_extract_units(parse), _extract_units(gold))
    return np.array(
        [(len(found & expected), len(found), len(expected)) for found, expected in pairs]
    )


def sum_counts(counts: Iterable[np.ndarray]) -> np.ndarray:
    return sum(counts, np.zeros((len(UNITS), 3), dtype=np.int64))


def compute_scores(counts: np.ndarray) -> dict[str, float]:
    return {f"{unit}_f1": MatchCounts(*row).f1 for unit, row in zip(UNITS, counts.tolist())}


def _extract_units(sentence: Sentence) -> list[set[Hashable]]:
    morphemes, phrases = sentence.get_morpheme_spans(), sentence.get_phrase_spans()
    starts = [span[0] for span, phrase in zip(phrases, sentence.phrases) if phrase.starts_bunsetsu]
    return [
        set(morphemes),
        {(span, m.pos, m.detailed_pos) for span, m in zip(morphemes, sentence.morphemes)},
        set(phrases),
        set(zip(starts, [*starts[1:], None])),
        {(span, phrases[p.head]) for span, p in zip(phrases, sentence.phrases) if p.head != ROOT},
    ]

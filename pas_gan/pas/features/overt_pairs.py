"""Selectional preference features for `overt_pair_validator`, counted in raw text.

An overt pair is a predicate and the noun that, with a case particle, immediately precedes it. Such
a noun is almost always the predicate's argument, so counting needs no parser.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from pas_gan.pas.document.schema import PARTICLES, Schema
from pas_gan.pas.document.sentence import Morpheme, normalize_word

# (predicate, particle, noun)
type OvertPair = tuple[str, str, str]

FEATURE_COUNT = 5
# A key component that matches no counted noun or particle.
NO_WORD = " "

_WILDCARD = ""
# Passive and causative suffixes alternate the verb's cases, so such predicates are skipped.
_VOICE_SUFFIXES = frozenset(["れる", "られる", "せる", "させる"])


def find_overt_pairs(morphemes: Sequence[Morpheme]) -> Iterator[OvertPair]:
    for index in range(1, len(morphemes) - 1):
        noun, particle, predicate, *following = morphemes[index - 1 : index + 4]
        if particle.detailed_pos != "格助詞" or noun.pos != "名詞":
            continue
        next_lemmas = [morpheme.lemma for morpheme in following]
        is_verbal_noun = predicate.detailed_pos == "サ変名詞" and next_lemmas[:1] == ["する"]
        is_predicate = predicate.pos in ("動詞", "形容詞") or is_verbal_noun
        if is_predicate and _VOICE_SUFFIXES.isdisjoint(next_lemmas):
            yield normalize_word(predicate.lemma), particle.surface, normalize_word(noun.lemma)


class OvertPairCounts:
    """The joint and marginal counts of overt pairs: the terms of pointwise mutual information."""

    def __init__(self, pair_counts: Iterable[tuple[OvertPair, int]]) -> None:
        totals: Counter[OvertPair] = Counter()
        for pair, count in pair_counts:
            for key in _build_count_keys(*pair):
                totals[key] += count
        self._totals: Mapping[OvertPair, int] = dict(totals)

    def compute_features(self, schema: Schema, predicate: str, nouns: Sequence[str]) -> np.ndarray:
        """Return log(1 + count), in shape (candidates, cases, FEATURE_COUNT)."""
        # NULL and the exophors have no noun, so they get only the predicate's marginal counts.
        candidates = [NO_WORD] * schema.first_phrase + list(nouns)
        get_count = self._totals.get
        counts = [
            get_count(key, 0)
            for noun in candidates
            for case in schema.cases
            for key in _build_count_keys(predicate, PARTICLES.get(case) or NO_WORD, noun)
        ]
        return np.log1p(np.array(counts, np.float32)).reshape(len(candidates), -1, FEATURE_COUNT)


def _build_count_keys(predicate: str, particle: str, noun: str) -> tuple[OvertPair, ...]:
    return (
        (predicate, particle, noun),
        (predicate, particle, _WILDCARD),
        (predicate, _WILDCARD, _WILDCARD),
        (_WILDCARD, particle, noun),
        (_WILDCARD, _WILDCARD, noun),
    )

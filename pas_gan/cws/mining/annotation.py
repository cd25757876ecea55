"""Distant annotation: forward maximum matching of mined words, and a teacher for the other text."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pas_gan.cws.dictionary.matching import Lexicon
from pas_gan.cws.inference.models import Teacher
from pas_gan.cws.mining.miner import MinedWord, Miner
from pas_gan.cws.mining.pseudo_labels import BoundaryProbabilities, ScoredBatch
from pas_gan.cws.text.batch import CharacterBatch, WordSpans
from pas_gan.cws.text.characters import simplify, to_half_width
from pas_gan.io.terminal import get_logger
from pas_gan.numerics import logit

logger = get_logger(__name__)


@dataclass
class AnnotatedCorpus:
    """Iterates over a teacher's boundary probabilities, corrected by the matches of `lexicon`.

    max_cost: a correction is discarded if the absolute logits of the teacher's decisions that it
        reverses sum to this value or more.
    """

    mined_words: list[MinedWord]
    pseudo_labels: BoundaryProbabilities
    known_words: Collection[str]
    lexicon: Lexicon
    max_cost: float | None = None

    def __iter__(self) -> Iterator[ScoredBatch]:
        for batch, probabilities in self.pseudo_labels:
            corrected = apply_lexicon(self.lexicon, batch, probabilities)
            if self.max_cost is not None:
                corrected = _revert_costly_corrections(probabilities, corrected, self.max_cost)
            yield ScoredBatch(batch, corrected)

    def format_blocks(self) -> Iterator[str]:
        """Blocks of lines, with spaces between words."""
        return (
            WordSpans.from_boundaries(batch, probabilities > 0.5).format_lines()
            for batch, probabilities in self
        )

    def summarize_oov_rates(self, gold: Iterable[list[str]] | None = None) -> dict[str, Any]:
        """The OOV entries of `summary.json`."""
        sentences = map(str.split, self.format_blocks())
        mined_words = (entry.word for entry in self.mined_words)
        rates = compute_oov_rates(sentences, self.known_words, mined_words, gold)
        return {"oov_rates": rates, "oov_by_gold": gold is not None}


def annotate_corpus(
    pseudo_labels: BoundaryProbabilities,
    known_words: Collection[str],
    miner: Miner,
    extra_words: Iterable[str] = (),
    excluded_words: Iterable[str] = (),
    max_cost: float | None = None,
) -> AnnotatedCorpus:
    """Mine words other than `excluded_words`, and match them together with `extra_words`."""
    mined_words = miner.mine_words(pseudo_labels, {*known_words, *excluded_words})
    logger.info("mined %d words", len(mined_words))
    lexicon = Lexicon([*extra_words, *(entry.word for entry in mined_words)])
    return AnnotatedCorpus(mined_words, pseudo_labels, known_words, lexicon, max_cost)


@dataclass
class DistantAnnotator:
    """A teacher whose output is corrected by a lexicon: the paper's DA system."""

    teacher: Teacher
    lexicon: Lexicon

    @property
    def known_words(self) -> Collection[str]:
        return self.teacher.known_words

    @property
    def simplifies(self) -> bool:
        return self.teacher.simplifies

    def predict_probabilities(self, batch: CharacterBatch) -> np.ndarray:
        return apply_lexicon(self.lexicon, batch, self.teacher.predict_probabilities(batch))

    def predict_boundaries(self, batch: CharacterBatch) -> np.ndarray:
        return self.predict_probabilities(batch) > 0.5


def apply_lexicon(lexicon: Lexicon, batch: CharacterBatch, probabilities: np.ndarray) -> np.ndarray:
    """Correct boundary `probabilities` so that the matches of `lexicon` are words.

    A match inside a predicted word is ignored: a mined word is often a substring of a longer word
    that is too rare to be mined.
    """
    constrained = replace(batch, constraints=batch.constraints.copy())
    lexicon.add_constraints(constrained, probabilities > 0.5)
    # The batch's own constraints, which may include user words, take precedence.
    return batch.apply_constraints(constrained.apply_constraints(probabilities))


def _revert_costly_corrections(
    probabilities: np.ndarray, corrected: np.ndarray, max_cost: float
) -> np.ndarray:
    """Each span between two boundaries that both segmentations share is reverted as a unit."""
    before, after = probabilities > 0.5, corrected > 0.5
    span_ids = np.cumsum(before & after)
    costs = np.bincount(span_ids, np.abs(logit(probabilities, 1e-3)) * (before != after))
    return np.where(costs[span_ids] < max_cost, corrected, probabilities)


def compute_oov_rates(
    annotated: Iterable[list[str]],
    known_words: Collection[str],
    mined_words: Iterable[str],
    gold: Iterable[list[str]] | None = None,
) -> dict[str, float]:
    """The out-of-vocabulary token rate of `gold`, or else of `annotated`, for each vocabulary."""
    annotated_counts = _count_normalized_words(annotated)
    target_counts = annotated_counts if gold is None else _count_normalized_words(gold)
    source_words = set(map(simplify, known_words))
    vocabularies = {
        "source": source_words,
        "source and mined words": {*source_words, *map(simplify, mined_words)},
    }
    if gold is not None:
        vocabularies["source and annotated text"] = {*source_words, *annotated_counts}
    token_count = target_counts.total()
    return {
        name: sum(count for word, count in target_counts.items() if word not in words) / token_count
        for name, words in vocabularies.items()
    }


def _count_normalized_words(sentences: Iterable[list[str]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in Counter(word for words in sentences for word in words).items():
        counts[simplify(to_half_width(word))] += count
    return counts

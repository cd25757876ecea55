"""The domain-specific word miner, and the scorers that estimate p_val for its candidates.

p_val is the paper's name for the probability that an n-gram is a valid word.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pas_gan.cws.mining.ngrams import SEPARATOR, Candidates, MiningCorpus, find_frequent_ngrams
from pas_gan.cws.mining.pseudo_labels import ScoredBatch
from pas_gan.cws.text.characters import HAN, simplify, to_codes
from pas_gan.io.errors import InputError
from pas_gan.numerics import logit, sigmoid

# Particles, prepositions, conjunctions, pronouns and light verbs.
STOP_WORDS = "的了和与及或而且但在于从把被将由为以是有这那该此其之也都就又很不所"

type Scorer = Callable[[Candidates], np.ndarray]


class PaperScorer:
    """The paper's p_val = σ(N[MIS] + N[ES] + N[tf-idf]), where N is min-max normalisation.

    Its range is 0.5 to σ(3) = 0.953, so the paper's threshold of 0.95 rejects almost everything.
    """

    def __call__(self, candidates: Candidates) -> np.ndarray:
        statistics = np.exp(candidates.cohesion), candidates.entropy, candidates.tf_idf
        return sigmoid(np.sum([*map(_normalize_min_max, statistics)], axis=0))


class BoundaryScorer:
    """Logistic regression on the paper's statistics and the segmenter's boundary probabilities.

    Phrases also have high cohesion and entropy. They differ from words in having a high-probability
    inner boundary, or a first or last character that is often a single-character word.
    """

    # Fitted by recipes/cws_scorer.py on the DM and PT dev sets.
    WEIGHTS = (0.4, 1.07, 0.09, -0.52, -0.28, 0.44, -1.12, -0.73, -0.77, -1.57)
    BIAS = -3.03

    def __call__(self, candidates: Candidates) -> np.ndarray:
        features = self.extract_features(candidates)
        logits = np.sum([weight * feature for weight, feature in zip(self.WEIGHTS, features)], 0)
        return sigmoid(logits + self.BIAS) * self.is_plausible(candidates)

    @staticmethod
    def is_plausible(candidates: Candidates) -> np.ndarray:
        """False for a candidate that is usually a fragment of a longer word."""
        return (candidates.edges > 0.3) & (candidates.entropy > 0.5)

    @staticmethod
    def extract_features(candidates: Candidates) -> Iterator[np.ndarray]:
        yield candidates.cohesion
        yield np.minimum(candidates.entropy, 3)
        yield logit(candidates.edges, 0.01)
        yield logit(candidates.inside, 0.01)
        yield np.log(candidates.count, dtype=np.float32)
        yield candidates.length == 2
        yield candidates.length == 4  # usually two words
        yield candidates.length > 4
        yield candidates.first_singleton_rate
        yield candidates.last_singleton_rate


SCORERS: dict[str, Callable[[], Scorer]] = {"boundary": BoundaryScorer, "paper": PaperScorer}


class MinedWord(NamedTuple):
    """A row of `lexicon.tsv`. `Candidates` defines the statistics."""

    word: str
    count: int  # type: ignore[assignment]
    p_val: float
    cohesion: float
    entropy: float
    tf_idf: float
    edges: float
    inside: float


@dataclass
class Miner:
    """Selects the n-grams of Han characters whose p_val from `scorer` is at least `threshold`.

    min_count: by default 2 per million characters, which also bounds the candidates' memory.
    stop_words: the characters that no mined word may contain.
    """

    scorer: Scorer = field(default_factory=BoundaryScorer)
    threshold: float = 0.25
    min_count: int | None = None
    max_length: int = 7
    stop_words: str = STOP_WORDS

    def mine_words(
        self, batches: Iterable[ScoredBatch], known_words: Collection[str]
    ) -> list[MinedWord]:
        """The words that are not in `known_words`, in descending order of rank."""
        corpus = self.build_corpus(batches)
        candidates = self.find_candidates(corpus)
        if not len(candidates):
            return []
        p_vals = self.compute_p_vals(corpus, candidates)
        rows = np.flatnonzero(p_vals >= self.threshold)
        ranking_scores = self.compute_ranking_scores(corpus, candidates[rows], p_vals[rows])
        rows = rows[np.lexsort([candidates.start[rows], -ranking_scores])]
        selected = candidates[rows]
        columns = [
            selected.count,
            p_vals[rows],
            selected.cohesion,
            selected.entropy,
            selected.tf_idf,
            selected.edges,
            selected.inside,
        ]
        table = zip(selected.get_words(corpus), *(column.tolist() for column in columns))
        excluded_words = set(map(simplify, known_words))
        return [MinedWord(*row) for row in table if simplify(row[0]) not in excluded_words]

    def compute_p_vals(self, corpus: MiningCorpus, candidates: Candidates) -> np.ndarray:
        return self.scorer(candidates)

    def compute_ranking_scores(
        self, corpus: MiningCorpus, candidates: Candidates, p_vals: np.ndarray
    ) -> np.ndarray:
        return p_vals

    def find_candidates(self, corpus: MiningCorpus) -> Candidates:
        min_count = self.min_count or max(2, len(corpus.codes) // 500_000)
        return find_frequent_ngrams(corpus, min_count, self.max_length)

    def build_corpus(self, batches: Iterable[ScoredBatch]) -> MiningCorpus:
        stop_codes = to_codes(simplify(self.stop_words))
        codes, original_codes, probabilities, line_starts = [], [], [], []
        offset = 0
        for batch, batch_probabilities in batches:
            is_allowed = (batch.character_types == HAN) & ~np.isin(
                batch.normalized_codes, stop_codes
            )
            codes.append(np.where(is_allowed, batch.normalized_codes, SEPARATOR))
            original_codes.append(batch.codes)
            probabilities.append(batch_probabilities.astype(np.float16))
            line_starts.append(offset + np.append(0, batch.get_line_ends()[:-1]))
            offset += len(batch_probabilities)
        if not codes:
            raise InputError("there is no text to mine")
        columns = codes, original_codes, probabilities, line_starts
        return MiningCorpus(*map(np.concatenate, columns))


def _normalize_min_max(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)

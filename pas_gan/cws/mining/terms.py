"""Term extraction: words and compounds that are far more frequent in a domain than in general."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from pas_gan.cws.dictionary.general import (
    MAX_LOOKUP_LENGTH,
    CategoryDictionary,
    get_min_frequencies,
    has_tag,
)
from pas_gan.cws.mining.miner import Miner
from pas_gan.cws.mining.ngrams import Candidates, MiningCorpus

# The approximate size, in characters, of the corpus behind the dictionary's frequencies.
_GENERAL_CORPUS_SIZE = 100_000_000
_MIN_KEYNESS = 20
# The dictionary frequencies from which a word is a function word: with one of `_FUNCTION_TAGS`,
# and with any tag but a noun's.
_MIN_TAGGED_FREQUENCY, _MIN_UNTAGGED_FREQUENCY = 512, 16384
_FUNCTION_TAGS = ("d", "m", "t")


@dataclass
class TermMiner(Miner):
    """A miner that includes multi-word compounds, and excludes general vocabulary.

    Terms are ranked by log(count) × log²(keyness) × edges × p_val^¼, where keyness is the ratio of
    a term's relative frequency in the corpus to that in `general_dictionary`.
    """

    max_length: int = 12
    general_dictionary: CategoryDictionary = field(
        default_factory=lambda: CategoryDictionary.from_entries(())
    )

    def compute_p_vals(self, corpus: MiningCorpus, candidates: Candidates) -> np.ndarray:
        p_vals = super().compute_p_vals(corpus, candidates)
        compound_p_vals = (
            expit(2 * (candidates.cohesion - 3.5))
            * expit(3 * (candidates.entropy - 1.5))
            * candidates.edges**2
            * (candidates.length > 2)
        )
        rows = np.flatnonzero((compound_p_vals > p_vals) & (compound_p_vals >= self.threshold))
        rows = rows[~self._is_phrase(corpus, candidates[rows])]
        p_vals[rows] = compound_p_vals[rows]
        rows = np.flatnonzero(p_vals >= self.threshold)
        p_vals[rows] *= self._compute_keyness(corpus, candidates[rows]) >= _MIN_KEYNESS
        return p_vals

    def compute_ranking_scores(
        self, corpus: MiningCorpus, candidates: Candidates, p_vals: np.ndarray
    ) -> np.ndarray:
        log_keyness = np.log(self._compute_keyness(corpus, candidates))
        return np.log(candidates.count) * log_keyness**2 * candidates.edges * p_vals**0.25

    def _compute_keyness(self, corpus: MiningCorpus, candidates: Candidates) -> np.ndarray:
        categories = self._get_categories(corpus, candidates.start, candidates.length)
        smoothed_general_counts = get_min_frequencies(categories) + 3
        relative_frequencies = candidates.count / np.count_nonzero(corpus.codes)
        return relative_frequencies / smoothed_general_counts * _GENERAL_CORPUS_SIZE

    def _is_phrase(self, corpus: MiningCorpus, candidates: Candidates) -> np.ndarray:
        """Whether each candidate's first occurrence starts or ends with a function word."""
        starts, lengths = candidates.start, candidates.length
        offsets = np.arange(self.max_length)
        # Shape: (candidates, max_length)
        is_boundary = (
            corpus.boundary_probabilities.take(starts[:, None] + offsets, mode="clip") > 0.5
        )
        is_boundary &= (offsets > 0) & (offsets < lengths[:, None])
        first_word_ends = np.where(is_boundary, offsets, lengths[:, None]).min(axis=1)
        last_word_starts = np.where(is_boundary, offsets, 0).max(axis=1)
        return self._is_function_word(corpus, starts, first_word_ends) | self._is_function_word(
            corpus, starts + last_word_starts, lengths - last_word_starts
        )

    def _is_function_word(
        self, corpus: MiningCorpus, starts: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        categories = self._get_categories(corpus, starts, lengths)
        frequencies = get_min_frequencies(categories)
        is_noun = has_tag(categories, "n", "vn") & (lengths > 1)
        # "" covers all rare tags; a single character with one is usually a bound morpheme.
        has_function_tag = has_tag(categories, *_FUNCTION_TAGS) | (
            has_tag(categories, "") & (lengths > 1)
        )
        return (has_function_tag & (frequencies >= _MIN_TAGGED_FREQUENCY)) | (
            ~is_noun & (frequencies >= _MIN_UNTAGGED_FREQUENCY)
        )

    def _get_categories(
        self, corpus: MiningCorpus, starts: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        codes = corpus.codes.take(starts[:, None] + np.arange(MAX_LOOKUP_LENGTH), mode="clip")
        return self.general_dictionary.get_categories(codes, lengths)

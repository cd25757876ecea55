"""The word miner and its scorers, as components that a config can construct."""

from dataclasses import dataclass

import numpy as np
from allennlp.common import FromParams, Registrable

from pas_gan.cws.mining import miner
from pas_gan.cws.mining.ngrams import Candidates


class WordScorer(Registrable):
    """Maps candidates to p_val, between 0 and 1. Subclass and register it to add a scorer."""

    default_implementation = "boundary"

    def __call__(self, candidates: Candidates) -> np.ndarray:
        raise NotImplementedError


@WordScorer.register("boundary")
class BoundaryScorer(miner.BoundaryScorer, WordScorer):
    """Logistic regression on n-gram statistics and boundary probabilities. It has no parameters."""


@WordScorer.register("paper")
class PaperScorer(miner.PaperScorer, WordScorer):
    """The p_val formula of Ding et al. (2020). It has no parameters."""


@dataclass
class Miner(miner.Miner, FromParams):
    """The domain-specific word miner of Ding et al. (2020).

    # Parameters

    scorer : `WordScorer`, optional (default = `"boundary"`)
        Computes the p_val of each candidate.
    threshold : `float`, optional (default = `0.25`)
        The minimum p_val.
    min_count : `int`, optional (default = `None`)
        The minimum number of occurrences. By default 2 per million characters, and at least 2.
    max_length : `int`, optional (default = `7`)
        The maximum word length, in characters.
    stop_words : `str`, optional (default = `STOP_WORDS`)
        The characters that no mined word may contain.
    """

    scorer: WordScorer = BoundaryScorer()  # noqa: RUF009  # it is stateless
    min_count: int | None = None

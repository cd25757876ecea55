"""Fit the weights of the miner's `BoundaryScorer`, and print them.

python recipes/cws_scorer.py BASE DATA/dm DATA/pt

BASE is a base segmenter. Each directory has `raw.txt.gz` and `dev.txt`. An example is an occurrence
of a candidate in dev that the base segmenter splits; its label is whether it is a gold word.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from pas_gan.cws.inference.models import Teacher, load_teacher
from pas_gan.cws.mining.miner import BoundaryScorer, Miner
from pas_gan.cws.mining.pseudo_labels import predict_boundaries
from pas_gan.cws.text.batch import build_labelled_batch
from pas_gan.cws.text.corpus import read_raw_corpus, read_segmented_corpus


def build_examples(base: Teacher, directory: Path) -> tuple[np.ndarray, list[bool], list[float]]:
    """Features, labels and sample weights."""
    miner = Miner()
    corpus = miner.build_corpus(
        predict_boundaries(base, read_raw_corpus([directory / "raw.txt.gz"]))
    )
    candidates = miner.find_candidates(corpus)
    candidates = candidates[BoundaryScorer.is_plausible(candidates)]
    row_by_word = {
        word: row
        for row, word in enumerate(candidates.get_words(corpus))
        if word not in base.known_words
    }

    batch, gold = build_labelled_batch(list(read_segmented_corpus(directory / "dev.txt")))
    predicted = base.predict_boundaries(batch)
    rows, labels = [], []
    for start in range(len(predicted)):
        for end in range(start + 2, start + miner.max_length + 1):
            word = batch.text[start:end]
            if word in row_by_word and predicted[start + 1 : end].any():
                rows.append(row_by_word[word])
                labels.append(gold[start] and gold[end] and not gold[start + 1 : end].any())
    # Frequent words are down-weighted, so that a few do not dominate the fit.
    counts = Counter(rows)
    weights = [counts[row] ** -0.5 for row in rows]
    return np.column_stack(list(BoundaryScorer.extract_features(candidates)))[rows], labels, weights


if __name__ == "__main__":
    base = load_teacher(sys.argv[1])
    examples = [build_examples(base, Path(directory)) for directory in sys.argv[2:]]
    model = LogisticRegression(C=3, max_iter=1000).fit(*map(np.concatenate, zip(*examples)))
    print("WEIGHTS =", tuple(round(float(weight), 2) for weight in model.coef_[0]))
    print("BIAS =", model.intercept_[0].round(2))

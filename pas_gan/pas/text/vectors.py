"""Train word vectors on raw text, keyed by the normalized lemmas that the models use.

The method is a truncated SVD of the positive pointwise mutual information (PPMI) between words and
their contexts, with the smoothing and eigenvalue weighting of Levy, Goldberg and Dagan (2015).
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath
from pas_gan.io.output import open_output
from pas_gan.io.reading import read_text_lines
from pas_gan.io.records import Source
from pas_gan.pas.document.sentence import normalize_word
from pas_gan.pas.knp.reader import read_knp
from pas_gan.pas.text.morphology import analyze_morphemes
from pas_gan.pas.text.splitting import split_sentences

_CONTEXT_SMOOTHING = 0.75
_SENTENCES_PER_CHUNK = 20_000
# The standard deviation of a vector's elements, close to that of skip-gram vectors.
_ELEMENT_SCALE = 0.3


def read_lemma_sequences(sources: Sequence[Source]) -> Iterator[list[str]]:
    """Yield the lemmas of each sentence. Plain text is tokenized, and KNP is read as it is."""
    texts = read_text_lines([source for source in sources if source.format != "knp"])
    tokenized = (analyze_morphemes(span.text) for text in texts for span in split_sentences(text))
    parsed = (
        sentence.morphemes
        for source in sources
        if source.format == "knp"
        for sentence in read_knp(source.path, source.encoding)
    )
    for morphemes in chain(tokenized, parsed):
        yield [morpheme.lemma for morpheme in morphemes]


def train_vectors(
    sources: Sequence[Source],
    output: StrPath | None,
    dimensions: int = 100,
    window: int = 5,
    min_count: int = 5,
    epochs: int = 5,
    workers: int = 1,
) -> None:
    """Write vectors in word2vec's text format, the most frequent word first.

    `epochs` is the number of power iterations of the SVD, and `workers` its number of threads.
    """
    with open_output(output) as stream:
        sentences = (list(map(normalize_word, lemmas)) for lemmas in read_lemma_sequences(sources))
        words, counts, cooccurrences = count_cooccurrences(sentences, window)
        kept_ids = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        if not len(kept_ids):
            raise InputError(f"no word occurs {min_count} times; add text or lower --min-count")
        right_contexts = cooccurrences[kept_ids][:, kept_ids]
        # Left and right contexts are separate features, since a particle marks what precedes it.
        ppmi = compute_ppmi(sparse.hstack([right_contexts.T, right_contexts]))
        with threadpool_limits(workers):
            vectors = _factorize_matrix(ppmi, dimensions, epochs)
        print(len(kept_ids), dimensions, file=stream)
        for index, vector in zip(kept_ids, vectors.tolist()):
            print(words[index], *(f"{value:.4f}" for value in vector), file=stream)


def count_cooccurrences(
    sentences: Iterable[list[str]], window: int
) -> tuple[list[str], np.ndarray, sparse.csr_array]:
    """Return the words, their counts, and how often each column's word follows each row's.

    A pair at distance d has the weight (window - d + 1) / window, as in word2vec.
    """
    word_ids: dict[str, int] = defaultdict(lambda: len(word_ids))
    counts, total = np.zeros(0, np.int64), sparse.csr_array((0, 0), dtype=np.float64)
    for chunk in batched(sentences, _SENTENCES_PER_CHUNK):
        ids = np.fromiter(map(word_ids.__getitem__, chain.from_iterable(chunk)), np.int32)
        sentence_ids = np.repeat(np.arange(len(chunk)), [len(sentence) for sentence in chunk])
        size = len(word_ids)
        counts = np.pad(counts, (0, size - len(counts))) + np.bincount(ids, minlength=size)
        total.resize((size, size))
        for distance in range(1, min(window, max(map(len, chunk))) + 1):
            is_pair = sentence_ids[:-distance] == sentence_ids[distance:]
            weights = np.full(is_pair.sum(), (window - distance + 1) / window)
            pairs = ids[:-distance][is_pair], ids[distance:][is_pair]
            total += sparse.csr_array((weights, pairs), shape=(size, size))
    return list(word_ids), counts, total


def compute_ppmi(cooccurrences: sparse.sparray) -> sparse.csr_array:
    """max(0, log(P(context | word) / P(context))), with P(context) ∝ count(context) ^ 0.75."""
    pairs = sparse.coo_array(cooccurrences)
    context_weights = pairs.sum(0) ** _CONTEXT_SMOOTHING
    ratios = (
        pairs.data / pairs.sum(1)[pairs.row] * context_weights.sum() / context_weights[pairs.col]
    )
    values = np.log(ratios).clip(min=0).astype(np.float32)
    return sparse.csr_array((values, (pairs.row, pairs.col)), shape=pairs.shape)


def _factorize_matrix(ppmi: sparse.csr_array, dimensions: int, iteration_count: int) -> np.ndarray:
    """Return U √Σ with rows of equal length. Dimensions beyond the matrix's rank are zero."""
    left, singular_values, _ = randomized_svd(
        ppmi, min(dimensions, *ppmi.shape), n_iter=iteration_count, random_state=0
    )
    vectors = np.pad(left * np.sqrt(singular_values), ((0, 0), (0, dimensions - left.shape[1])))
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
    return vectors / lengths * (_ELEMENT_SCALE * np.sqrt(dimensions))

"""Count the frequent n-grams of a corpus, and compute their word-formation statistics.

    cohesion(t) = log of the minimum over j of p(t) / (p(t[:j]) p(t[j:]))   (the paper's MIS)
    entropy(t)  = the smaller of the entropies of t's left and right neighbours   (ES)
    tf_idf(t)   = p(t) log(lines / lines that contain t)

Only frequent n-grams are extended, and the corpus is sharded by first character, so memory stays
a small multiple of the corpus size.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from pas_gan.cws.text.characters import CODE_BITS, HASH_MULTIPLIER, from_codes

SEPARATOR = 0
_SHARD_SIZE = 1 << 20
# A rare character that is segmented as a word is usually just unknown to the segmenter.
_SINGLETON_SMOOTHING = 20


@dataclass
class MiningCorpus:
    """The concatenated text to mine.

    codes: normalised code points, with `SEPARATOR` at both ends and at every character that no
        word may contain.
    original_codes: the code points before normalisation.
    """

    codes: np.ndarray
    original_codes: np.ndarray
    boundary_probabilities: np.ndarray
    line_starts: np.ndarray


@dataclass
class Candidates:
    """A table of n-grams, as one array per column.

    start: the offset of the first occurrence.
    edges: the smaller of the mean boundary probabilities before and after the n-gram.
    inside: the largest mean boundary probability within the n-gram.
    first_singleton_rate, last_singleton_rate: how often, in the whole corpus, the first and the
        last character are segmented as single-character words.
    """

    start: np.ndarray
    length: np.ndarray
    count: np.ndarray
    entropy: np.ndarray
    tf_idf: np.ndarray
    edges: np.ndarray
    inside: np.ndarray
    cohesion: np.ndarray
    first_singleton_rate: np.ndarray
    last_singleton_rate: np.ndarray

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: np.ndarray) -> Candidates:
        return Candidates(*(getattr(self, field.name)[rows] for field in fields(self)))

    def get_words(self, corpus: MiningCorpus) -> list[str]:
        """The surface form of each n-gram's first occurrence."""
        return [
            from_codes(corpus.original_codes[start : start + length])
            for start, length in zip(self.start.tolist(), self.length.tolist())
        ]


def find_frequent_ngrams(corpus: MiningCorpus, min_count: int, max_length: int) -> Candidates:
    """Every n-gram of 2 to `max_length` characters that occurs at least `min_count` times."""
    character_count = int(np.count_nonzero(corpus.codes))
    columns: list[list[np.ndarray]] = [[] for _ in fields(Candidates)]
    for positions in _shard_positions(corpus.codes):
        for table in _extend_ngrams(corpus, positions, min_count, max_length, character_count):
            for column, field in zip(columns, fields(table)):
                column.append(getattr(table, field.name))
    ngrams = Candidates(*(np.concatenate(columns.pop(0)) for _ in fields(Candidates)))
    ngrams.cohesion = _compute_cohesion(ngrams, corpus.codes, character_count)
    # So far only the unigram rows have singleton rates.
    is_unigram = ngrams.length == 1
    rate_by_code = np.zeros(1 << CODE_BITS, np.float32)
    rate_by_code[corpus.codes[ngrams.start[is_unigram]]] = ngrams.first_singleton_rate[is_unigram]
    ngrams.first_singleton_rate = rate_by_code[corpus.codes[ngrams.start]]
    ngrams.last_singleton_rate = rate_by_code[corpus.codes[ngrams.start + ngrams.length - 1]]
    return ngrams[~is_unigram]


def _shard_positions(codes: np.ndarray) -> Iterator[np.ndarray]:
    shard_count = min(255, len(codes) // _SHARD_SIZE + 1)
    shard_ids = np.where(
        codes == SEPARATOR, np.uint8(shard_count), (codes % shard_count).astype(np.uint8)
    )
    return (np.flatnonzero(shard_ids == shard_id) for shard_id in range(shard_count))


def _extend_ngrams(
    corpus: MiningCorpus,
    positions: np.ndarray,
    min_count: int,
    max_length: int,
    character_count: int,
) -> Iterator[Candidates]:
    """The frequent n-grams that start at `positions`, one length at a time."""
    ngram_ids = np.zeros(len(positions), np.int64)
    for length in range(1, max_length + 1):
        last_codes = corpus.codes[positions + length - 1]
        keys = (ngram_ids << CODE_BITS | last_codes)[last_codes != SEPARATOR]
        # A stable sort keeps the occurrences of each n-gram in corpus order.
        order = np.argsort(keys, kind="stable")
        positions = positions[last_codes != SEPARATOR][order]
        counts = np.diff(_find_run_starts(keys[order]), append=len(keys))
        is_frequent = counts >= min_count
        positions, counts = positions[is_frequent.repeat(counts)], counts[is_frequent]
        ngram_ids = np.arange(len(counts)).repeat(counts)
        yield _compute_statistics(corpus, positions, ngram_ids, counts, length, character_count)


def _compute_statistics(
    corpus: MiningCorpus,
    positions: np.ndarray,
    ngram_ids: np.ndarray,
    counts: np.ndarray,
    length: int,
    character_count: int,
) -> Candidates:
    probabilities = corpus.boundary_probabilities

    def average_probability(offset: int) -> np.ndarray:
        return np.bincount(ngram_ids, probabilities[positions + offset]) / counts

    left_entropy = _compute_entropy(ngram_ids, corpus.codes[positions - 1], counts)
    right_entropy = _compute_entropy(ngram_ids, corpus.codes[positions + length], counts)
    line_numbers = np.searchsorted(corpus.line_starts, positions, side="right")
    line_counts = np.bincount(ngram_ids[_find_run_starts(ngram_ids << 32 | line_numbers)])
    inside = np.zeros(len(counts))
    for offset in range(1, length):
        inside = np.maximum(inside, average_probability(offset))
    singleton_rates = np.zeros(len(counts))
    if length == 1:
        singleton_counts = np.bincount(
            ngram_ids, probabilities[positions] * probabilities[positions + 1]
        )
        singleton_rates = singleton_counts / (counts + _SINGLETON_SMOOTHING)
    statistics = [
        np.minimum(left_entropy, right_entropy),
        counts / max(character_count, 1) * np.log(len(corpus.line_starts) / line_counts),
        np.minimum(average_probability(0), average_probability(length)),
        inside,
        np.zeros(len(counts)),  # cohesion needs the counts of all shards
        singleton_rates,
        singleton_rates,
    ]
    return Candidates(
        positions[counts.cumsum() - counts].astype(np.int32),
        np.full(len(counts), length, np.int8),
        counts.astype(np.int32),
        *(column.astype(np.float32) for column in statistics),
    )


def _compute_entropy(
    ngram_ids: np.ndarray, neighbours: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """A separator is a certain word boundary, so each one counts as a distinct neighbour."""
    pairs, pair_counts = np.unique(
        (ngram_ids << CODE_BITS | neighbours)[neighbours != SEPARATOR], return_counts=True
    )
    weighted_logs = np.bincount(pairs >> CODE_BITS, pair_counts * np.log(pair_counts), len(counts))
    return np.log(counts) - weighted_logs / counts


def _compute_cohesion(ngrams: Candidates, codes: np.ndarray, character_count: int) -> np.ndarray:
    """Every substring of a frequent n-gram is frequent, so `ngrams` has its count."""
    starts_by_length = {
        length: ngrams.start[ngrams.length == length]
        for length in np.unique(ngrams.length).tolist()
    }
    count_tables = {}
    for length, starts in starts_by_length.items():
        hashes = _hash_spans(codes, starts, length)
        order = hashes.argsort()
        count_tables[length] = hashes[order], ngrams.count[ngrams.length == length][order]

    def get_counts(starts: np.ndarray, length: int) -> np.ndarray:
        hashes, counts = count_tables[length]
        return counts[hashes.searchsorted(_hash_spans(codes, starts, length))].astype(np.float64)

    cohesion = np.zeros(len(ngrams), np.float32)
    for length, starts in starts_by_length.items():
        max_products = np.ones(len(starts))
        for split in range(1, length):
            products = get_counts(starts, split) * get_counts(starts + split, length - split)
            max_products = np.maximum(max_products, products)
        rows = ngrams.length == length
        cohesion[rows] = np.log(ngrams.count[rows] * float(character_count) / max_products)
    return cohesion


def _hash_spans(codes: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(length):
        hashes = (hashes ^ codes[starts + offset]) * HASH_MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    return hashes


def _find_run_starts(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(values, prepend=-1))

"""Synthetic training data for recipes/cws_bundled.py.

- Dictionary contexts put every dictionary word into a clause, for the teachers to label.
- Overlapping pairs are two words whose junction forms a third, as 结合 and 成分 form 合成.
  The hashed n-gram model classifies each boundary independently, so it may join all three.
  Real text has too few such ambiguities to learn from.
"""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, batched, groupby, product
from typing import NamedTuple

import numpy as np

from pas_gan.cws.inference.ngram_model import (
    LEFT_CONTEXT,
    MAX_WEIGHT,
    WEIGHT_COUNT,
    WEIGHT_PER_LOGIT,
    HashedNgramModel,
    hash_ngrams,
)
from pas_gan.cws.text.batch import CharacterBatch
from pas_gan.io.word_lists import Entry

CLAUSES_PER_LINE = 8
_CONTEXT_WORDS = 3
_MIN_CONTEXTS_PER_WORD, _MAX_CONTEXTS_PER_WORD = 2, 6
# Longer dictionary entries are often phrases.
_MAX_JOINED_WORD_LENGTH = 3

_MAX_OVERLAPPING_WORD_LENGTH = 3
_MAX_PAIRS_PER_WORD = 8
# The target logit for the boundary of a pair in isolation. Context may lower it.
_MARGIN = 3


class SyntheticLine(NamedTuple):
    """`spans` has the offsets in `text` of the inserted dictionary words."""

    text: str
    spans: list[tuple[int, int]]


def generate_dictionary_contexts(
    entries: Sequence[Entry], sentences: Iterable[list[str]]
) -> Iterator[SyntheticLine]:
    """Substitute each word for words with the same tag in clauses of `sentences`. It is seeded."""
    rng = random.Random(0)
    entries = [entry for entry in entries if len(entry.word) > 1]
    contexts_by_tag = _collect_contexts({entry.word: entry.tag for entry in entries}, sentences)
    default_contexts = max(contexts_by_tag.values(), key=len)
    clauses = []
    for word, frequency, tag in entries:
        log_frequency = int(frequency or 0).bit_length()
        count = min(max(log_frequency - 4, _MIN_CONTEXTS_PER_WORD), _MAX_CONTEXTS_PER_WORD)
        for left, right in rng.choices(contexts_by_tag.get(tag, default_contexts), k=count):
            clauses.append((left, word, right))
    rng.shuffle(clauses)
    for line_clauses in batched(clauses, CLAUSES_PER_LINE):
        text, spans = "", []
        for left, word, right in line_clauses:
            spans.append((len(text + left), len(text + left + word)))
            text += f"{left}{word}{right}，"
        yield SyntheticLine(text[:-1] + "。", spans)


def _collect_contexts(
    tag_by_word: dict[str, str | None], sentences: Iterable[list[str]]
) -> dict[str | None, list[tuple[str, str]]]:
    """For each tag, the left and right context of every occurrence of a word with that tag."""
    contexts = defaultdict(list)
    for words in sentences:
        for clause in (list(run) for is_text, run in groupby(words, str.isalnum) if is_text):
            for index, word in enumerate(clause):
                if word in tag_by_word:
                    left = clause[max(index - _CONTEXT_WORDS, 0) : index]
                    right = clause[index + 1 : index + 1 + _CONTEXT_WORDS]
                    contexts[tag_by_word[word]].append(("".join(left), "".join(right)))
    return contexts


def apply_span_prior(
    lines: Sequence[SyntheticLine],
    batch: CharacterBatch,
    probabilities: np.ndarray,
    odds_ratio: float,
) -> np.ndarray:
    """Shift a teacher's boundary `probabilities` towards the inserted words by `odds_ratio`.

    Confident predictions are not reversed, so the teacher's segmentation standard is preserved.
    """
    factors = np.ones(len(probabilities), np.float32)
    for line, line_end in zip(lines, batch.get_line_ends().tolist()):
        line_factors = factors[line_end - len(line.text) :]
        for start, end in line.spans:
            is_joined = end - start <= _MAX_JOINED_WORD_LENGTH
            line_factors[start + 1 : end] = 1 / odds_ratio if is_joined else 1
            line_factors[start] = line_factors[end] = odds_ratio
    weighted = factors * probabilities
    return weighted / (weighted + 1 - probabilities)


class WeightedSampler:
    def __init__(self, frequencies: Mapping[str, float]) -> None:
        self._words = list(frequencies)
        self._cumulative_weights = list(accumulate(frequencies.values()))

    def sample_word(self, rng: random.Random) -> str:
        return rng.choices(self._words, cum_weights=self._cumulative_weights)[0]


def generate_overlapping_pairs(
    frequencies: Mapping[str, float], vocabulary: Collection[str]
) -> Iterator[list[str]]:
    """Clauses of a pair between two random words. No pair concatenates to a `vocabulary` word."""
    rng = random.Random(0)
    sampler = WeightedSampler(frequencies)
    reversed_frequencies = {word[::-1]: frequency for word, frequency in frequencies.items()}
    pairs = list(_sample_pairs(frequencies, rng))
    pairs += [(right[::-1], left[::-1]) for left, right in _sample_pairs(reversed_frequencies, rng)]
    rng.shuffle(pairs)
    for left, right in pairs:
        if left + right not in vocabulary:
            yield [sampler.sample_word(rng), left, right, sampler.sample_word(rng)]


def _sample_pairs(
    frequencies: Mapping[str, float], rng: random.Random
) -> Iterator[tuple[str, str]]:
    """Pairs in which a suffix of the left word and the next character form a word."""
    words_by_suffix: dict[str, dict[str, float]] = defaultdict(dict)
    for word, frequency in frequencies.items():
        for length in range(1, min(len(word), _MAX_OVERLAPPING_WORD_LENGTH - 1) + 1):
            words_by_suffix[word[-length:]][word] = frequency
    suffix_samplers = {suffix: WeightedSampler(words) for suffix, words in words_by_suffix.items()}
    overlap_samplers = {}
    for suffix, words in words_by_suffix.items():
        overlapping_words = {
            word: frequency
            for word, frequency in words.items()
            if len(suffix) == 1 and word[:-1] in suffix_samplers
        }
        if overlapping_words:
            overlap_samplers[suffix] = WeightedSampler(overlapping_words)
    for word, frequency in frequencies.items():
        if len(word) > 1 and word[0] in overlap_samplers:
            for _ in range(min(round(frequency**0.5), _MAX_PAIRS_PER_WORD)):
                overlapping_word = overlap_samplers[word[0]].sample_word(rng)
                yield suffix_samplers[overlapping_word[:-1]].sample_word(rng), word


def split_merged_pairs(
    model: HashedNgramModel, frequent_words: Collection[str], vocabulary: Collection[str]
) -> HashedNgramModel:
    """A copy of `model` that splits every overlapping pair of two-character `frequent_words`.

    Only the trigram at the junction is updated, and only if it is not in `vocabulary`.
    """
    words_by_first, words_by_last = defaultdict(list), defaultdict(list)
    for word in sorted(word for word in frequent_words if len(word) == 2):
        words_by_first[word[0]].append(word)
        words_by_last[word[1]].append(word)
    texts = [
        text
        for last, first in product(words_by_last, words_by_first)
        for left in words_by_last[last]
        if last + first in vocabulary or left + first in vocabulary
        for right in words_by_first[first]
        if (text := left + right) not in vocabulary and text[1:] not in vocabulary
    ]
    batch = CharacterBatch.from_lines(texts)
    logits = model.predict_logits(batch)
    junctions = batch.get_line_ends() - 2
    junctions = junctions[(logits[junctions[:, None] + [-1, 0, 1]] <= [0, _MARGIN, 0]).all(axis=1)]
    trigrams = hash_ngrams(model.get_input_codes(batch))[-1][junctions - 1]
    trigrams, rows = np.unique(trigrams, return_inverse=True)
    increments = np.zeros(len(trigrams))
    np.maximum.at(increments, rows, (_MARGIN - logits[junctions]) * WEIGHT_PER_LOGIT)
    entry_bytes, column = model.get_weights(trigrams), LEFT_CONTEXT + 1
    entry_bytes[:, column] = np.minimum(entry_bytes[:, column] + increments, MAX_WEIGHT)
    slots, entry_bytes[:, WEIGHT_COUNT] = model.compute_slots(trigrams)
    entries = model.entries.copy()
    entries[slots] = entry_bytes.view("<u8")[:, 0]
    return replace(model, entries=entries)

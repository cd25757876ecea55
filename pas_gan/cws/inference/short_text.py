"""A scalar fast path for one short text, such as a query, where NumPy's call overhead dominates.

It gives the same tokens as the vectorised code, which tests/cws/test_short_text.py checks. It
applies only to the n-gram model, and to text that matches `SUPPORTED_TEXT`.
"""

import re
import struct
from functools import cache, lru_cache
from itertools import count
from operator import lshift

from pas_gan.cws.dictionary.general import hash_word, load_hashed_dictionary
from pas_gan.cws.inference.ngram_model import (
    FIRST_POSITION,
    LEFT_CONTEXT,
    MAX_ORDER,
    WEIGHT_COUNT,
    WEIGHT_PER_LOGIT,
    HashedNgramModel,
)
from pas_gan.cws.inference.search import MAX_LENGTH, MIN_LENGTH, SearchExpander
from pas_gan.cws.text.batch import LINE_PADDING, CharacterBatch
from pas_gan.cws.text.characters import HASH_MULTIPLIER, normalize_character
from pas_gan.cws.text.rules import PLAIN_CHARACTERS, SPLIT, UNCONSTRAINED, has_only_pair_constraints

# The start and end of a token.
type Span = tuple[int, int]

# For longer texts, the vectorised code is faster.
MAX_CUT_LENGTH = 12
MAX_SEARCH_LENGTH = 40

_CACHE_SIZE = 1 << 15
_MULTIPLIER, _HASH_MASK = int(HASH_MULTIPLIER), (1 << 64) - 1
# The first n-gram that affects position 1 starts at minus the length of the left padding.
_LEFT_PADDING = " " * (FIRST_POSITION - 1)
_RIGHT_PADDING = " " * (LEFT_CONTEXT + MAX_ORDER - 1)
# Scores are summed in one integer that has a 16-bit field for each position.
_FIELD_BITS = 16
_FIRST_FIELD = len(_LEFT_PADDING) + LEFT_CONTEXT
_SIGN_BITS = int.from_bytes(b"\x80" * WEIGHT_COUNT)
_WEIGHT_BIAS = int.from_bytes(b"\x00\x80" * WEIGHT_COUNT)
_pack_fields = struct.Struct(f"<{WEIGHT_COUNT}H").pack
# The score of a boundary that a rule requires, which exceeds every crossing threshold.
_SPLIT_SCORE = 30 * WEIGHT_PER_LOGIT

# It has no connector, no combining character, and no whitespace other than spaces.
SUPPORTED_TEXT = re.compile(rf"[0-9A-Za-z{PLAIN_CHARACTERS}]+")
_HAN_RUN = re.compile(r"[\u4e00-\u9fff]{2,}")
_SYMBOL = re.compile(r"\W")
_ALPHANUMERIC_RUN = re.compile(r"[0-9A-Za-z]{2,}")
_UNIFORM_RUN = re.compile(r"[A-Za-z]{2,}|[0-9]{4,}")


class ShortTextSegmenter:
    """Segments without a user dictionary. It memoises n-gram weights and subwords."""

    def __init__(self, model: HashedNgramModel, expander: SearchExpander) -> None:
        self._get_entry = model.entries.item
        self._hash_shift = model.hash_shift
        self._crossing_thresholds, self._inner_thresholds = (
            [round(threshold * WEIGHT_PER_LOGIT) for threshold in thresholds]
            for thresholds in (expander.crossing_thresholds, expander.inner_thresholds)
        )
        self._max_crossing_cost = max(self._crossing_thresholds)
        self._get_unigram = cache(self._compute_unigram)
        self._get_bigram = lru_cache(_CACHE_SIZE)(self._compute_bigram)
        self._get_trigram_weights = lru_cache(_CACHE_SIZE)(self._compute_trigram_weights)
        self._get_subwords = lru_cache(_CACHE_SIZE)(self._compute_subwords)

    def find_words(self, text: str) -> list[Span]:
        return _split_words(text, self._compute_scores(text))

    def find_search_tokens(self, text: str) -> list[Span]:
        """Return the tokens of `SearchExpander` and `SubwordCache`, sorted."""
        scores = self._compute_scores(text)
        spans = _split_words(text, scores) + self._find_han_tokens(text, scores)
        for run in _ALPHANUMERIC_RUN.finditer(text):
            spans.append(run.span())
            spans += [part.span() for part in _UNIFORM_RUN.finditer(text, *run.span())]
        tokens = set(spans)
        for start, end in spans:
            if end - start > 1:
                for subword_start, subword_end in self._get_subwords(text[start:end]):
                    tokens.add((start + subword_start, start + subword_end))
        return sorted(tokens)

    def _find_han_tokens(self, text: str, scores: list[int]) -> list[Span]:
        spans, max_cost = [], self._max_crossing_cost
        for run in _HAN_RUN.finditer(text):
            run_start, run_end = run.span()
            for start in range(run_start, run_end - 1):
                if (score := scores[start + 1]) >= max_cost:
                    continue
                cost = -scores[start] if scores[start] <= 0 else 0
                thresholds = self._inner_thresholds
                for end in range(start + MIN_LENGTH, min(start + MAX_LENGTH, run_end) + 1):
                    if score > 0:
                        cost += score
                        if cost >= max_cost:
                            break
                        thresholds = self._crossing_thresholds
                    score = scores[end]
                    if score > 0 and cost == 0 and scores[start] > 0:
                        continue  # a word
                    total_cost = cost if score > 0 else cost - score
                    if total_cost < thresholds[-1] and (
                        total_cost < thresholds[0]
                        or total_cost < thresholds[_get_digit_class(text[start:end])]
                    ):
                        spans.append((start, end))
        return spans

    def _compute_subwords(self, token: str) -> tuple[Span, ...]:
        words = self.find_words(token)
        if len(words) == 1:
            return ()
        for start, end in words[:]:
            if end - start > 1:
                subwords = self._get_subwords(token[start:end])
                words += [(start + first, start + last) for first, last in subwords]
        return tuple(words)

    def _compute_scores(self, text: str) -> list[int]:
        """Return a score for each position, with the constraints applied."""
        padded = f"{_LEFT_PADDING}{text}{_RIGHT_PADDING}"
        weights = map(self._get_trigram_weights, padded, padded[1:], padded[2:])
        sign_bits, size, fields = _get_field_layout(len(text))
        # The sign bits act as a bias, which keeps a negative field from borrowing from the next.
        total = sum(map(lshift, weights, count(0, _FIELD_BITS)), sign_bits) ^ sign_bits
        scores = [*fields.unpack_from(total.to_bytes(size, "little"))]
        scores[0] = scores[-1] = _SPLIT_SCORE
        if not has_only_pair_constraints(text):
            constraints = CharacterBatch.from_lines([text]).constraints[LINE_PADDING:-LINE_PADDING]
            for position, constraint in enumerate(constraints.tolist()):
                if constraint != UNCONSTRAINED:
                    scores[position] = _SPLIT_SCORE if constraint == SPLIT else -_SPLIT_SCORE
        elif not text.isalpha():
            for symbol in _SYMBOL.finditer(text):
                scores[symbol.start()] = scores[symbol.end()] = _SPLIT_SCORE
        return scores

    def _compute_unigram(self, character: str) -> tuple[int, int]:
        """Return the hash and the weights."""
        key = (normalize_character(character) + _MULTIPLIER) * _MULTIPLIER & _HASH_MASK
        return key, self._look_up_weights(key)

    def _compute_bigram(self, first: str, second: str) -> tuple[int, int]:
        """Return the hash, and the sum of the weights of the bigram and its prefix."""
        key, weights = self._get_unigram(first)
        key = (key ^ normalize_character(second)) * _MULTIPLIER & _HASH_MASK
        return key, weights + self._look_up_weights(key)

    def _compute_trigram_weights(self, first: str, second: str, third: str) -> int:
        key, weights = self._get_bigram(first, second)
        key = (key ^ normalize_character(third)) * _MULTIPLIER & _HASH_MASK
        return weights + self._look_up_weights(key)

    def _look_up_weights(self, key: int) -> int:
        """`HashedNgramModel.get_weights` for one hash, with the weights as 16-bit fields."""
        high_bits = key >> self._hash_shift
        entry = self._get_entry(high_bits >> 8)
        if entry >> 8 * WEIGHT_COUNT != high_bits & 0xFF:
            return 0
        biased_weights = (entry ^ _SIGN_BITS).to_bytes(8, "little")[:WEIGHT_COUNT]
        return int.from_bytes(_pack_fields(*biased_weights), "little") - _WEIGHT_BIAS


def _split_words(text: str, scores: list[int]) -> list[Span]:
    spans, start = [], 0
    for end in range(1, len(scores)):
        if scores[end] > 0:
            if text[start] != " ":
                spans.append((start, end))
            start = end
    return spans


@cache
def _get_field_layout(length: int) -> tuple[int, int, struct.Struct]:
    """Return the fields' sign bits, their size in bytes, and the format of the text's scores."""
    field_count = len(_LEFT_PADDING) + length + len(_RIGHT_PADDING) + WEIGHT_COUNT
    fields = struct.Struct(f"<{2 * _FIRST_FIELD}x{length + 1}h")
    return int.from_bytes(b"\x80\x00" * field_count), 2 * field_count, fields


@lru_cache(_CACHE_SIZE)
def _get_digit_class(word: str) -> int:
    """Return the index of the threshold for `word`."""
    return min(load_hashed_dictionary().get_word_frequency_digits(hash_word(word)), 3)

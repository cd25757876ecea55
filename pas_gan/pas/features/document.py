"""The document model's inputs: sentence windows, encoder tokens and the phrase table."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from pas_gan.pas.document.document import CONTEXT_SENTENCES
from pas_gan.pas.document.sentence import (
    ROOT,
    Morpheme,
    Sentence,
    get_model_token_indices,
    normalize_word,
)
from pas_gan.pas.features.lookup import build_length_mask, compute_row_starts, pad_rows
from pas_gan.pas.features.parser import IGNORE_INDEX, NO_BOUNDARY, PHRASE_BOUNDARY
from pas_gan.pas.text.morphology import analyze_morphemes

# In morphemes. A window exceeds these if one target sentence and its predecessor do.
MAX_WINDOW_LENGTH = 150
_MAX_CONTEXT_LENGTH = 60

# A head offset is the distance from a phrase to its head, and 0 for a root.
UNKNOWN_HEAD_OFFSET = 10_000

_CONTENT_POS = ("名詞", "動詞", "形容詞", "未定義語")


class Window(NamedTuple):
    """Sentences `start:end` are the input. `start:target_start` are context, without output."""

    start: int
    target_start: int
    end: int


def split_into_windows(lengths: Sequence[int], offset: int = 0) -> Iterator[Window]:
    """Cover sentences of `lengths` with overlapping windows, so that the cost is linear.

    `offset` is added to every sentence index.
    """
    target_start = 0
    while target_start < len(lengths):
        start = max(target_start - 1, 0)
        min_start = max(target_start - CONTEXT_SENTENCES, 0)
        while start > min_start and sum(lengths[start - 1 : target_start]) <= _MAX_CONTEXT_LENGTH:
            start -= 1
        end = target_start + 1
        length = sum(lengths[start:end])
        while end < len(lengths) and (length := length + lengths[end]) <= MAX_WINDOW_LENGTH:
            end += 1
        yield Window(offset + start, offset + target_start, offset + end)
        target_start = end


@dataclass
class PhraseTable:
    """The base phrases of many sentences, as flat arrays with indices over all the sentences.

    starts, ends: the token span of each phrase.
    sentence_indices: the sentence of each phrase.
    lemma_hashes: equal for phrases with the same content words, even out-of-vocabulary ones, and 0
        for a phrase without content words.
    head_offsets: the head that the input supplies for each phrase, or `UNKNOWN_HEAD_OFFSET`.
    sentence_starts: the first phrase of each sentence, followed by the phrase count.
    """

    starts: np.ndarray
    ends: np.ndarray
    sentence_indices: np.ndarray
    lemma_hashes: np.ndarray
    head_offsets: np.ndarray
    sentence_starts: np.ndarray

    @classmethod
    def from_boundaries(
        cls, sentence_lengths: np.ndarray, boundaries: np.ndarray, lemma_hashes: np.ndarray
    ) -> Self:
        """`boundaries` and `lemma_hashes` have one entry for each token."""
        sentence_edges = np.append(0, np.cumsum(sentence_lengths))
        is_phrase_start = np.append(boundaries != NO_BOUNDARY, True)
        is_phrase_start[sentence_edges] = True
        phrase_edges = np.flatnonzero(is_phrase_start)
        sentence_starts = np.searchsorted(phrase_edges, sentence_edges)
        return cls(
            phrase_edges[:-1],
            phrase_edges[1:],
            np.repeat(np.arange(len(sentence_lengths)), np.diff(sentence_starts)),
            np.diff(np.append(0, np.cumsum(lemma_hashes, dtype=np.int64))[phrase_edges]),
            np.full(len(phrase_edges) - 1, UNKNOWN_HEAD_OFFSET),
            sentence_starts,
        )

    def get_root_mask(self) -> np.ndarray:
        """Return whether each phrase is the last of its sentence."""
        return np.isin(np.arange(len(self.starts)) + 1, self.sentence_starts)

    def get_local_indices(self) -> np.ndarray:
        """Return the index of each phrase within its sentence."""
        return np.arange(len(self.starts)) - self.sentence_starts[self.sentence_indices]

    def get_window_bounds(self, windows: Sequence[Window]) -> np.ndarray:
        """Return `windows` in phrase indices, with shape (window_count, 3)."""
        return self.sentence_starts[np.array(windows, dtype=np.int64).reshape(-1, 3)]

    def build_batch(self, bounds: np.ndarray) -> dict[str, np.ndarray]:
        """Return the network's inputs, each of shape (window_count, max_phrase_count).

        The keys are input names in exported graphs. Sentence indices start at 1; 0 is padding.
        """
        mask = build_length_mask(count_window_phrases(bounds))
        phrases = (bounds[:, :1] + np.arange(mask.shape[1]))[mask]
        columns = {
            "first_words": self.starts[phrases],
            "last_words": self.ends[phrases] - 1,
            "sentences": self.sentence_indices[phrases] + 1,
            "keys": self.lemma_hashes[phrases],
            "head_offsets": self.head_offsets[phrases],
        }
        return {name: pad_rows(values, mask, 0) for name, values in columns.items()}


def count_window_phrases(bounds: np.ndarray) -> np.ndarray:
    """Return the phrase count of each row of `PhraseTable.get_window_bounds`."""
    return bounds[:, 2] - bounds[:, 0]


class EncoderInput:
    """The tokens of `sentences`: those morphemes that the encoder receives.

    In a sentence that has phrases, every morpheme is a token. In any other, whitespace, emoticons
    and parentheticals are skipped, and the network predicts the phrases.

    token_indices: for each sentence, the indices of the morphemes that are tokens.
    sentence_tokens, sentence_lengths: for each sentence, its tokens and their count.
    tokens: the concatenation of `sentence_tokens`.
    """

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences = sentences
        self.token_indices: list[Sequence[int]] = []
        self.sentence_tokens: list[Sequence[Morpheme]] = []
        for sentence in sentences:
            morphemes = sentence.morphemes
            indices = (
                range(len(morphemes)) if sentence.phrases else get_model_token_indices(morphemes)
            )
            self.token_indices.append(indices)
            self.sentence_tokens.append(
                morphemes if len(indices) == len(morphemes) else [morphemes[i] for i in indices]
            )
        self.sentence_lengths = np.array(list(map(len, self.sentence_tokens)), dtype=np.int64)
        self.tokens = [token for tokens in self.sentence_tokens for token in tokens]

    def build_phrase_table(self, boundaries: np.ndarray) -> PhraseTable:
        """Phrases and heads in the input take precedence over the predicted `boundaries`."""
        lengths = self.sentence_lengths
        has_phrases = np.array([bool(sentence.phrases) for sentence in self.sentences], dtype=bool)
        phrase_starts = [
            first_token + phrase.start
            for first_token, sentence in zip(compute_row_starts(lengths).tolist(), self.sentences)
            for phrase in sentence.phrases
        ]
        boundaries = np.where(np.repeat(has_phrases, lengths), NO_BOUNDARY, boundaries)
        boundaries[phrase_starts] = PHRASE_BOUNDARY
        table = PhraseTable.from_boundaries(lengths, boundaries, hash_lemmas(self.tokens))
        table.head_offsets[has_phrases[table.sentence_indices]] = [
            _compute_head_offset(index, phrase.head)
            for sentence in self.sentences
            for index, phrase in enumerate(sentence.phrases)
        ]
        return table


def strip_annotations(sentence: Sentence, given: str) -> Sentence:
    """Return the model input for a gold `sentence`.

    `given` is what remains: the whole `parse`, the morphemes and `phrases`, or only the `text`.
    """
    if given == "parse":
        return sentence
    if given == "text":
        return Sentence(sentence.id, analyze_morphemes(sentence.text), [])
    phrases = [phrase._replace(head=IGNORE_INDEX, features="") for phrase in sentence.phrases]
    return replace(sentence, phrases=phrases, lines=(), phrase_lines=())


def hash_lemmas(morphemes: Iterable[Morpheme]) -> np.ndarray:
    """Return a hash of each content word's lemma, and 0 for each function word."""
    return np.fromiter(map(_hash_lemma, morphemes), dtype=np.int32)


@lru_cache(maxsize=1 << 15)
def _hash_lemma(morpheme: Morpheme) -> int:
    if morpheme.pos not in _CONTENT_POS:
        return 0
    return zlib.crc32(normalize_word(morpheme.lemma).encode(errors="replace")) >> 1


def _compute_head_offset(phrase_index: int, head: int) -> int:
    if head == IGNORE_INDEX:
        return UNKNOWN_HEAD_OFFSET
    return 0 if head == ROOT else head - phrase_index

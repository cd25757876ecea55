"""Data augmentation by swapping an argument's content word: Kurita et al. (2018), section 4.3."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pas_gan.io.errors import InputError
from pas_gan.pas.document.schema import SENTENCE_SCHEMA
from pas_gan.pas.document.sentence import Sentence, find_content_word, normalize_word
from pas_gan.pas.knp.slots import read_slots


class NeighbourSampler:
    """Samples one of a word's nearest neighbours, with probability ∝ cosine ** `power`.

    A pruned embedding table maps many words to one vector. The first of them represents the group,
    since a swap within it would not change the model's input.
    """

    def __init__(
        self,
        words: Sequence[str],
        vectors: np.ndarray,
        neighbour_count: int = 20,
        power: float = 10,
    ) -> None:
        unique_vectors, first_indices, rows = np.unique(
            vectors, axis=0, return_index=True, return_inverse=True
        )
        norms = np.linalg.norm(unique_vectors, axis=1, keepdims=True).clip(1e-9)
        self._unit_vectors = unique_vectors / norms
        self._words = [words[index] for index in first_indices.tolist()]
        self._row_by_word = dict(zip(words, rows.ravel().tolist()))
        self._neighbour_count = min(neighbour_count, len(unique_vectors) - 1)
        self._power = power

    def __contains__(self, word: str) -> bool:
        return word in self._row_by_word

    def compute_distribution(self, word: str) -> dict[str, float]:
        row, count = self._row_by_word[word], self._neighbour_count
        cosines = self._unit_vectors @ self._unit_vectors[row]
        cosines[row] = -np.inf
        nearest_rows = np.sort(np.argpartition(-cosines, count)[:count])
        weights = cosines[nearest_rows].astype(np.float64).clip(min=1e-9) ** self._power
        return dict(zip([self._words[index] for index in nearest_rows], weights / weights.sum()))

    def sample_neighbour(self, word: str, rng: random.Random) -> str:
        words, weights = zip(*self.compute_distribution(word).items())
        return rng.choices(words, weights)[0]


def generate_augmented_sentences(
    sentences: Sequence[Sentence], sampler: NeighbourSampler, rng: random.Random
) -> Iterator[Sentence]:
    """Yield `len(sentences)` sentences, each a copy with one argument's content word swapped."""
    swappable = [
        (sentence, word_indices)
        for sentence in sentences
        if (word_indices := _find_swappable_words(sentence, sampler))
    ]
    if not swappable:
        raise InputError(
            f"`vectors` has no entry for any argument in the corpus ({len(sentences)} sentences)"
        )
    rng.shuffle(swappable)
    for output_index in range(len(sentences)):
        sentence, word_indices = swappable[output_index % len(swappable)]
        index = rng.choice(word_indices)
        morphemes = list(sentence.morphemes)
        word = sampler.sample_neighbour(normalize_word(morphemes[index].lemma), rng)
        morphemes[index] = morphemes[index]._replace(surface=word, reading=word, lemma=word)
        yield replace(sentence, morphemes=morphemes, lines=())


def _find_swappable_words(sentence: Sentence, sampler: NeighbourSampler) -> list[int]:
    """Return the morpheme indices of the gold arguments' content words that have a vector."""
    slots = (slot for frame in read_slots(sentence).values() for slot in frame)
    offset = SENTENCE_SCHEMA.first_phrase
    phrases = {answer - offset for slot in slots for answer in slot.answers if answer >= offset}
    word_indices = (find_content_word(sentence, phrase) for phrase in sorted(phrases))
    return [
        index
        for index in word_indices
        if normalize_word(sentence.morphemes[index].lemma) in sampler
    ]

"""A teacher's boundary probabilities for raw text: the input of mining and of distillation."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from pas_gan.cws.inference.models import Teacher
from pas_gan.cws.text.batch import CharacterBatch, batch_lines, split_into_chunks
from pas_gan.io.errors import InputError
from pas_gan.io.terminal import show_progress

MAX_CHARACTERS = 50_000_000
_BLOCK_SIZE = 1 << 16

# An order-preserving `map`, which may run on several processes or on a cluster.
type Mapper = Callable[[Callable[[str], np.ndarray], list[str]], Iterable[np.ndarray]]


class ScoredBatch(NamedTuple):
    """A batch of lines, and the probability of a word boundary before each character."""

    batch: CharacterBatch
    probabilities: np.ndarray


@dataclass
class BoundaryProbabilities:
    """The blocks of a corpus and their probabilities, in a few bytes per character.

    Each iteration rebuilds the batches, which are too large to keep for a whole corpus.
    """

    texts: list[str]
    probabilities: list[np.ndarray]

    def __iter__(self) -> Iterator[ScoredBatch]:
        for text, probabilities in zip(self.texts, self.probabilities, strict=True):
            yield ScoredBatch(
                CharacterBatch.from_lines(text.split("\n")), probabilities.astype(np.float32)
            )


def predict_boundaries(
    teacher: Teacher, lines: Iterable[str], mapper: Mapper = map
) -> BoundaryProbabilities:
    """Run `teacher` on `lines`. All lines are read first, so oversized input fails early."""
    texts, probabilities = join_into_blocks(lines), []
    with show_progress(len(texts), "block", "labelling") as advance:
        for block_probabilities in mapper(partial(_predict_block, teacher), texts):
            probabilities.append(block_probabilities)
            advance(1)
    return BoundaryProbabilities(texts, probabilities)


def join_into_blocks(lines: Iterable[str]) -> list[str]:
    """Join `lines` with newlines into texts of about `_BLOCK_SIZE` characters."""
    texts, character_count = [], 0
    for block in batch_lines(chain.from_iterable(map(split_into_chunks, lines)), _BLOCK_SIZE):
        character_count += sum(map(len, block))
        if character_count > MAX_CHARACTERS:
            raise InputError(
                f"the raw text exceeds the limit of {MAX_CHARACTERS:,} characters; use a sample"
            )
        texts.append("\n".join(block))
    return texts


def _predict_block(teacher: Teacher, text: str) -> np.ndarray:
    return teacher.predict_probabilities(CharacterBatch.from_lines(text.split("\n"))).astype(
        np.float16
    )

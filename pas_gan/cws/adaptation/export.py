"""`pas-gan export`: distil a neural segmenter into a hashed n-gram model."""

import random
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import batched

from pas_gan.cws.adaptation.distillation import (
    DistillationExample,
    Distiller,
    compute_agreement,
    make_examples,
)
from pas_gan.cws.adaptation.inputs import count_han_characters, sample_chinese_lines
from pas_gan.cws.inference.models import Teacher
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.mining.pseudo_labels import Mapper, predict_boundaries
from pas_gan.cws.text.batch import WordSpans
from pas_gan.io.errors import InputError
from pas_gan.io.terminal import get_logger

logger = get_logger(__name__)

# The minimum word F1 against the teacher on held-out lines.
MIN_AGREEMENT = 0.85
_HELD_OUT_FRACTION = 0.15
_MIN_HELD_OUT_CHARACTERS, _MAX_HELD_OUT_CHARACTERS = 80, 20_000

# Shorter raw text is supplemented with synthetic lines that cover the teacher's vocabulary.
_TARGET_CHARACTERS = 1_000_000
_MAX_SAMPLES_PER_WORD = 100
_WORDS_PER_SYNTHETIC_LINE = 12
_SYNTHETIC_WEIGHT = 0.5


def export_segmenter(
    teacher: Teacher, raw_lines: Iterable[str], mapper: Mapper = map
) -> HashedNgramModel:
    """Train from zero weights, so that the model follows the teacher's segmentation standard."""
    training_lines, held_out_lines = _split_held_out(sample_chinese_lines(raw_lines))
    examples = make_examples(predict_boundaries(teacher, training_lines, mapper))
    if (shortfall := _TARGET_CHARACTERS - sum(map(len, training_lines))) > 0:
        lines = _generate_synthetic_lines(examples, teacher.known_words, shortfall)
        examples += make_examples(predict_boundaries(teacher, lines, mapper), _SYNTHETIC_WEIGHT)
    model = Distiller().distil(
        examples, replace(HashedNgramModel.create_empty(), simplifies=teacher.simplifies)
    )

    held_out_examples = make_examples(predict_boundaries(teacher, held_out_lines, mapper))
    agreement = compute_agreement(model, held_out_examples)
    message = f"the exported model's held-out F1 against the archive is {100 * agreement:.1f}"
    if agreement < MIN_AGREEMENT:
        raise InputError(f"{message}, expected at least {100 * MIN_AGREEMENT:.0f}; give more text")
    logger.info("%s", message)
    return model


def _split_held_out(lines: list[str]) -> tuple[list[str], list[str]]:
    """Split `lines` into training and held-out lines, with no line in both."""
    unique_lines = list(dict.fromkeys(lines))
    random.Random(0).shuffle(unique_lines)
    budget = min(_HELD_OUT_FRACTION * sum(map(len, unique_lines)), _MAX_HELD_OUT_CHARACTERS)
    held_out: dict[str, None] = {}
    while len(unique_lines) > 1 and budget > 0:
        budget -= len(line := unique_lines.pop())
        held_out[line] = None
    if (han_count := count_han_characters(held_out)) < _MIN_HELD_OUT_CHARACTERS:
        raise InputError(
            f"the raw text has too few distinct lines: the held-out set has {han_count} Han "
            f"characters, expected at least {_MIN_HELD_OUT_CHARACTERS}; "
            f"{_TARGET_CHARACTERS:,} characters or more are recommended"
        )
    return [line for line in lines if line not in held_out], list(held_out)


def _generate_synthetic_lines(
    examples: Iterable[DistillationExample], known_words: Collection[str], character_count: int
) -> Iterator[str]:
    """Random sequences of the words in `examples` and `known_words`."""
    counts = Counter(sorted(known_words))
    for batch, targets, _ in examples:
        counts.update(WordSpans.from_boundaries(batch, targets > 0.5).get_words())
    words = random.Random(0).choices(
        list(counts),
        [count**0.7 for count in counts.values()],
        k=min(character_count // 2, _MAX_SAMPLES_PER_WORD * len(counts)),
    )
    return map("".join, batched(words, _WORDS_PER_SYNTHETIC_LINE))

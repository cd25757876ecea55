"""Shared code of the Chinese benchmarks.

DATA has a directory for each domain, with `dev.txt`, `test.txt` and optionally `raw*.gz`.
"""

from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from pathlib import Path

from pas_gan.cws.evaluation import WordCounts
from pas_gan.cws.text.corpus import read_raw_corpus, read_segmented_corpus

type BatchSegmenter = Callable[[list[str]], Iterable[Sequence[str]]]


def create_argument_parser(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("data", metavar="DATA", type=lambda path: Path(path).resolve())
    return parser


def read_gold_sentences(data: Path, domain: str, split: str = "test") -> list[list[str]]:
    return list(read_segmented_corpus(data / domain / f"{split}.txt"))


def read_training_raw_lines(data: Path, domain: str) -> list[str]:
    """Return the raw lines of `domain` that are not in its dev or test split."""
    held_out = {
        "".join(words)
        for split in ("dev", "test")
        for words in read_gold_sentences(data, domain, split)
    }
    lines = read_raw_corpus([data / domain / "raw.txt.gz"])
    return [line for line in lines if "".join(line.split()) not in held_out]


def sample_raw_lines(data: Path, megabytes: float) -> list[str]:
    """Return the raw lines of all domains, truncated or repeated to `megabytes`."""
    lines, size = [], 0
    for line in cycle(read_raw_corpus(sorted(data.glob("*/raw*.gz")))):
        lines.append(line)
        size += len(line.encode()) + 1
        if size >= megabytes * 1e6:
            break
    return lines


def compute_f1(cut_many: BatchSegmenter, sentences: list[list[str]]) -> float:
    counts = WordCounts()
    for gold_words, words in zip(sentences, cut_many(["".join(words) for words in sentences])):
        counts.add_sentence(gold_words, words)
    return 100 * counts.compute_scores()["f1"]

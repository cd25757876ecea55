"""Prepare raw documents for a teacher to label, as shards of equal size.

    python recipes/ja_raw_documents.py documents/*.txt.gz --most-characters 500000 \
        --annotated kwdlc/knp wac/knp --held-out benchmarks/genre_labels.jsonl -o runs/raw

A document is excluded if it shares a sentence with the annotated corpora or the held-out documents.
A quarter of the rest are augmented by deleting topics and sentences, to imitate informal text.
"""

import argparse
import json
import math
import random
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from pas_gan.io.files import read_lines
from pas_gan.io.output import open_output
from pas_gan.pas.document.sentence import normalize_word
from pas_gan.pas.knp.corpus import read_corpus

_SENTENCE = re.compile(r"[^。！？!?]+[。！？!?]*")
_PARENTHESIS = re.compile(r"\([^()]*\)")
_TOPIC = re.compile(r"^[一-鿿ァ-ーの]{1,10}[はが]、?(?=.{5})")
# Shorter sentences, such as greetings, occur in every corpus.
_MIN_KEY_LENGTH = 12
_AUGMENTATION_PROBABILITY = 0.25
# A line whose number is a multiple of this is held out, so that each genre has unseen text.
_HELD_OUT_INTERVAL = 20


def extract_sentence_keys(text: str) -> set[str]:
    """Return the normalized sentences of `text`, without parentheticals, as in the corpora."""
    sentences = _SENTENCE.findall(_PARENTHESIS.sub("", normalize_word(text)))
    return {sentence for sentence in sentences if len(sentence) >= _MIN_KEY_LENGTH}


def augment_document(document: str, rng: random.Random) -> str:
    """Sample consecutive sentences, and randomly delete topics and the final full stop."""
    sentences = _SENTENCE.findall(document) or [document]
    start = rng.randrange((len(sentences) + 1) // 2)
    first, *rest = sentences[start : start + rng.randint(1, 5)]
    text = first + "".join(_TOPIC.sub("", s) if rng.random() < 0.5 else s for s in rest)
    return text.removesuffix("。") if rng.random() < 0.3 else text


def read_held_out_documents(labels_path: Path, files: list[Path]) -> Iterator[str]:
    records = map(json.loads, read_lines(labels_path))
    locations = {(record["file"], record["line"]) for record in records}
    for file in files:
        name = file.name.partition(".")[0]
        for line_number, line in enumerate(read_lines(file), start=1):
            if (name, line_number) in locations or line_number % _HELD_OUT_INTERVAL == 0:
                yield line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="one document per line")
    parser.add_argument(
        "--most-characters", type=float, default=math.inf, help="the limit per file"
    )
    parser.add_argument("--annotated", nargs="+", required=True)
    parser.add_argument("--held-out", type=Path, required=True)
    parser.add_argument("--parts", type=int, default=6, help="the number of shards")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()

    texts = [sentence.text for sentence in read_corpus(args.annotated)]
    texts += read_held_out_documents(args.held_out, args.files)
    excluded_keys = set().union(*map(extract_sentence_keys, texts))
    rng = random.Random(1)
    documents = []
    for file in args.files:
        lines = [
            line
            for line_number, line in enumerate(read_lines(file), start=1)
            if line_number % _HELD_OUT_INTERVAL
            and excluded_keys.isdisjoint(extract_sentence_keys(line))
        ]
        rng.shuffle(lines)
        lines = [
            augment_document(line, rng) if rng.random() < _AUGMENTATION_PROBABILITY else line
            for line in lines
        ]
        totals = accumulate(map(len, lines))
        documents += [line for line, total in zip(lines, totals) if total <= args.most_characters]
    rng.shuffle(documents)

    args.output.mkdir(parents=True, exist_ok=True)
    for shard in range(args.parts):
        with open_output(args.output / f"{shard}.txt") as output:
            print(*documents[shard :: args.parts], sep="\n", file=output)
    print(f"{len(documents):,} documents, {sum(map(len, documents)):,} characters")


if __name__ == "__main__":
    main()

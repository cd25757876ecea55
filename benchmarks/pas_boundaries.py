"""F1 of sentence boundaries, compared with GiNZA and ja_sentence_segmenter.

    python benchmarks/pas_boundaries.py kwdlc/id/split_for_pas/test.id wac/id/dev.id \\
        --documents DIRECTORY --peers ginza-venv/bin/python

The sentences of each corpus document are concatenated, without its extracted parentheticals, and
scored both as one line and wrapped at 40 columns. DIRECTORY contains the review and chat files that
boundary_labels.json names, one document per line. There, a position is a gold boundary if all three
tools predict it. Where they disagree, the JSON file has a model's label, made blind to the tool.
A boundary that no tool predicts is not counted.
"""

import argparse
import json
import logging
import random
import subprocess
import time
from itertools import accumulate
from pathlib import Path

from pas_gan.io.files import read_lines
from pas_gan.pas.knp.corpus import read_documents
from pas_gan.pas.text.splitting import split_sentences

LABELS_PATH = Path(__file__).with_name("boundary_labels.json")
CORPUS_DOCUMENT_COUNT = 300
SAMPLE_SIZE = 150

# ja_sentence_segmenter is set up as in its README, but without the step that rewrites the text.
PEER_SCRIPT = """
import functools, json, sys, time, spacy
from ja_sentence_segmenter.common.pipeline import make_pipeline
from ja_sentence_segmenter.concatenate.simple_concatenator import concatenate_matching
from ja_sentence_segmenter.split.simple_splitter import split_newline, split_punctuation
nlp = spacy.load("ja_ginza", exclude=["ner"])
segment = make_pipeline(
    split_newline,
    functools.partial(concatenate_matching, former_matching_rule=r"^(?P<result>.+)(の)$",
                      remove_former_matched=False),
    functools.partial(split_punctuation, punctuations="。!?！？"))
tools = {"GiNZA": lambda texts: [[s.text for s in doc.sents] for doc in nlp.pipe(texts)],
         "ja_sentence_segmenter": lambda texts: [list(segment(text)) for text in texts]}
texts, results = json.load(sys.stdin), {}
for name, tool in tools.items():
    start = time.process_time()
    results[name] = tool(texts), time.process_time() - start
json.dump(results, sys.stdout)
"""

# A document index, and a character offset that does not count whitespace.
type Boundary = tuple[int, int]


def get_boundaries(documents: list[list[str]]) -> set[Boundary]:
    boundaries = set()
    for index, sentences in enumerate(documents):
        ends = list(accumulate(len("".join(sentence.split())) for sentence in sentences))
        boundaries |= {(index, end) for end in ends if 0 < end < ends[-1]}
    return boundaries


def wrap_text(text: str) -> str:
    """Wrap at 20 full-width characters. No line starts with closing punctuation."""
    lines = [""]
    for character in text:
        if len(lines[-1]) >= 20 and character not in "、。」）":
            lines.append("")
        lines[-1] += character
    return "\n".join(lines)


def run_splitters(texts: list[str], peers: str) -> dict[str, tuple[list[list[str]], float]]:
    """Return each tool's sentences for `texts`, and its CPU seconds."""
    process = subprocess.run(
        [peers, "-c", PEER_SCRIPT],
        input=json.dumps(texts),
        text=True,
        stdout=subprocess.PIPE,
        check=True,
    )
    start = time.process_time()
    sentences = [[span.text for span in split_sentences(text)] for text in texts]
    return {"pas-gan": (sentences, time.process_time() - start)} | json.loads(process.stdout)


def main(corpora: list[str], documents: Path, peers: str) -> None:
    logging.disable(logging.WARNING)
    texts: dict[str, list[str]] = {}
    gold: dict[str, set[Boundary]] = {}
    for corpus in corpora:
        sentences = [
            [s.text for s in document.sentences if "括弧始" not in s.lines[0]]
            for document in list(read_documents(corpus))[:CORPUS_DOCUMENT_COUNT]
        ]
        texts[corpus] = ["".join(document) for document in sentences]
        texts[f"{corpus}, wrapped"] = list(map(wrap_text, texts[corpus]))
        gold[corpus] = gold[f"{corpus}, wrapped"] = get_boundaries(sentences)
    labels = json.loads(LABELS_PATH.read_text(encoding="utf-8"))
    for name in labels:
        lines = list(read_lines(documents / name))
        texts[name] = random.Random(0).sample(lines[len(lines) // 2 :], SAMPLE_SIZE)

    results = run_splitters([text for group in texts.values() for text in group], peers)
    print("F1", *results, sep=" | ")
    for (name, group), end in zip(texts.items(), accumulate(map(len, texts.values()))):
        boundaries = [
            get_boundaries(sentences[end - len(group) : end]) for sentences, _ in results.values()
        ]
        if name in labels:
            agreed = set.intersection(*boundaries)
            positives, negatives = (
                {tuple(pair) for pair in labels[name][key]} for key in ("yes", "no")
            )
            gold[name] = agreed - negatives | positives
            for index, offset in sorted(set.union(*boundaries) - agreed - positives - negatives):
                text = "".join(group[index].split())
                context = f"{text[max(offset - 14, 0) : offset]}|{text[offset : offset + 12]}"
                print(f"no label: {name} {index} {offset} {context}")
        scores = [
            200 * len(predicted & gold[name]) / (len(predicted) + len(gold[name]))
            for predicted in boundaries
        ]
        print(f"{name} ({len(gold[name])})", *(f"{score:.1f}" for score in scores), sep=" | ")
    print("CPU seconds", *(f"{seconds:.2f}" for _, seconds in results.values()), sep=" | ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*")
    parser.add_argument("--documents", type=Path, required=True)
    parser.add_argument("--peers", required=True, help="a Python interpreter with both tools")
    main(**vars(parser.parse_args()))

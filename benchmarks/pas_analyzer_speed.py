"""`pas-gan analyze` and `Analyzer` compared with baselines, on the same text and one core.

    python benchmarks/pas_analyzer_speed.py corpus.knp --ginza ginza-venv/bin/python

Plain text has one document a line. Times are CPU seconds, including start-up for our commands
and excluding it for the baselines. The forward pass of xlm-roberta-base is a proxy for KWJA.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import PAS_GAN, ResourceUsage, measure_command, measure_cpu_seconds

from pas_gan import Analyzer
from pas_gan.io.model_file import ModelFile
from pas_gan.pas.document.document import Document
from pas_gan.pas.inference.document_model import FORMAT_VERSION, KIND
from pas_gan.pas.knp.corpus import build_documents, read_corpus
from pas_gan.pas.knp.writer import format_sentence

BASELINE_SENTENCE_COUNT = 400
ACCURATE_DOCUMENT_COUNT = 20

GINZA_SCRIPT = """
import sys, time, spacy
nlp, lines = spacy.load("ja_ginza", exclude=["ner"]), sys.stdin.read().splitlines()
nlp(lines[0]); start = time.process_time()
list(nlp.pipe(lines, batch_size=64)); print(len(lines) / (time.process_time() - start))
"""
TRANSFORMER_SCRIPT = """
import sys, time, torch, transformers
name, lines = sys.argv[1], sorted(sys.stdin.read().splitlines(), key=len)
tokenizer, model = transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name)
batches = [tokenizer(lines[i : i + 16], padding=True, return_tensors="pt") for i in range(0, len(lines), 16)]
with torch.inference_mode():
    model(**batches[-1]); start = time.process_time()
    for batch in batches: model(**batch)
print(len(lines) / (time.process_time() - start))
"""  # noqa: E501


def measure_analyze(*arguments: object) -> ResourceUsage:
    return measure_command([*PAS_GAN, "analyze", *arguments])


def measure_baseline(python: str, code: str, lines: list[str], *arguments: str) -> float:
    """Return the sentences per second that `code` reports under the interpreter `python`."""
    sample = "\n".join(lines[:: max(1, len(lines) // BASELINE_SENTENCE_COUNT)])
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return float(
        subprocess.check_output(
            [python, "-c", code, *arguments], input=sample.encode(), env=environment
        )
    )


def measure_python_api(documents: list[str], sentence_count: int) -> None:
    analyzer = Analyzer.load()
    batched_seconds = measure_cpu_seconds(lambda: analyzer.analyze_many(documents), repeats=1)
    single_seconds = measure_cpu_seconds(lambda: list(map(analyzer.analyze, documents)), repeats=1)
    print(f"analyze_many: {sentence_count / batched_seconds:.0f}/s")
    print(f"analyze: {sentence_count / single_seconds:.0f}/s")


def measure_accurate_model(model_path: str, documents: list[Document]) -> None:
    """Compare it with one pass of all its encoder's layers over the sentences."""
    sample = documents[:: max(1, len(documents) // ACCURATE_DOCUMENT_COUNT)]
    lines = [sentence.text for document in sample for sentence in document.sentences]
    texts = ["".join(sentence.text for sentence in document.sentences) for document in sample]
    name = ModelFile.load(model_path, KIND, FORMAT_VERSION).metadata["encoder"]["model_name"]
    baseline = measure_baseline(sys.executable, TRANSFORMER_SCRIPT, lines, name)
    analyzer = Analyzer.load(model_path)
    analyzer.analyze(texts[0])
    rate = len(lines) / measure_cpu_seconds(lambda: analyzer.analyze_many(texts), repeats=1)
    print(f"{len(lines)} sentences: {rate:.2f}/s, {rate / baseline:.2f} times {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="KNP: a file, a directory or a split")
    parser.add_argument("--ginza", help="a Python interpreter with ginza and ja-ginza")
    parser.add_argument("--accurate", help="measure only this model with a pretrained encoder")
    args = parser.parse_args()

    sentences = list(read_corpus(args.corpus))
    if args.accurate:
        measure_accurate_model(args.accurate, list(build_documents(sentences)))
        return
    lines = [sentence.text for sentence in sentences]
    documents = ["".join(s.text for s in d.sentences) for d in build_documents(sentences)]
    contents = {
        "in.knp": "".join(map(format_sentence, sentences)),
        "in.txt": "\n".join([*documents, ""]),
    }
    baselines = {
        "in.knp": (
            "xlm-roberta-base",
            measure_baseline(
                sys.executable, TRANSFORMER_SCRIPT, lines, "FacebookAI/xlm-roberta-base"
            ),
        )
    }
    if args.ginza:
        baselines["in.txt"] = ("GiNZA", measure_baseline(args.ginza, GINZA_SCRIPT, lines))
    print(
        f"{len(lines)} sentences;", *(f"{name}: {rate:.0f}/s;" for name, rate in baselines.values())
    )

    with tempfile.TemporaryDirectory() as directory:
        for name, content in (contents | {"one.txt": lines[0]}).items():
            Path(directory, name).write_text(content, encoding="utf-8")
        latency = measure_analyze(Path(directory, "one.txt")).wall_seconds
        print(f"first-result latency: {latency:.2f} s")
        for name, formats in {"in.knp": ["knp"], "in.txt": ["table", "jsonl", "html"]}.items():
            for output_format in formats:
                cost = measure_analyze(Path(directory, name), "--format", output_format)
                rate = len(lines) / cost.cpu_seconds
                ratio = (
                    f", {rate / baselines[name][1]:.1f} times {baselines[name][0]}"
                    if name in baselines
                    else ""
                )
                print(
                    f"{name} to {output_format}: {rate:.0f}/s, {cost.peak_megabytes:.0f} MB{ratio}"
                )
    measure_python_api(documents, len(lines))


if __name__ == "__main__":
    main()

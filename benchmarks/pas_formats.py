"""The time of each output format, through `pas-gan analyze` and through Python.

    python benchmarks/pas_formats.py documents.txt --sentences 100000

The file has one document a line. Times are CPU seconds on one core, analysis included.
"""

import argparse
import gc
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import batched
from pathlib import Path

from measuring import PAS_GAN, measure_command, measure_cpu_seconds, print_row, write_lines

from pas_gan import Analyzer
from pas_gan.io.files import read_lines
from pas_gan.pas.output.analysis import Analysis
from pas_gan.pas.text.splitting import split_sentences

PYTHON_FORMATTERS: dict[str, Callable[[Analysis], object]] = {
    "table": str,
    "jsonl": Analysis.to_json,
    "csv": Analysis.to_records,
    "restored": Analysis.restore,
    "knp": Analysis.to_knp,
    "html": Analysis.to_html,
}
ONE_SENTENCE = "姉は小説を読んで、友達に貸した。"


def read_first_documents(path: Path, sentence_count: int) -> list[str]:
    documents = []
    for line in read_lines(path):
        documents.append(line)
        if (sentence_count := sentence_count - len(list(split_sentences(line)))) <= 0:
            return documents
    raise SystemExit(f"{path} has {sentence_count} sentences fewer than --sentences")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--sentences", type=int, default=100_000)
    args = parser.parse_args()
    documents = read_first_documents(args.text, args.sentences)
    analyzer = Analyzer.load()

    def format_one_sentence(formatter: Callable[[Analysis], object]) -> object:
        return formatter(analyzer.analyze(ONE_SENTENCE))

    print_row(
        "Format", "Command, one", "Command, all", "Peak MB", "Python, one (ms)", "Python, all"
    )
    with tempfile.TemporaryDirectory() as directory:
        short_path = write_lines([ONE_SENTENCE], Path(directory, "one.txt"))
        long_path = write_lines(documents, Path(directory, "many.txt"))
        for name, formatter in PYTHON_FORMATTERS.items():
            command = [*PAS_GAN, "analyze", "--format", name]
            latency = min(measure_command([*command, short_path]).cpu_seconds for _ in range(3))
            cost = measure_command([*command, long_path])
            single_seconds = measure_cpu_seconds(partial(format_one_sentence, formatter), 200)
            gc.collect()
            start_time = time.process_time()
            for chunk in batched(documents, 1000):
                list(map(formatter, analyzer.analyze_many(chunk)))
            total_seconds = time.process_time() - start_time
            print_row(
                name,
                latency,
                cost.cpu_seconds,
                round(cost.peak_megabytes),
                1000 * single_seconds,
                total_seconds,
            )


if __name__ == "__main__":
    main()

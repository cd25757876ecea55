"""Time and memory of each command on a typical input, and on one ten times as large.

python benchmarks/growth.py DATA KWDLC RAW_JAPANESE [--only PATTERN] [--workers] [--scale 0.01]

A corpus is repeated as often as needed: the worst case for the miner, since every n-gram then
becomes frequent. The archives and the run that `export` and `report` take are trained on
the bundled samples.
"""

import csv
import json
import math
import re
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import xlsxwriter
from cws_common import create_argument_parser, sample_raw_lines
from measuring import PAS_GAN, measure_command, print_row, write_lines

from pas_gan.bundled import TRAINING_CONFIG
from pas_gan.io.files import read_lines
from pas_gan.pas.knp.corpus import read_corpus
from pas_gan.pas.knp.writer import format_sentence

# Measures the miner alone, with the compact model substituted for the base segmenter.
MINER_SCRIPT = """
import sys
from pas_gan import Segmenter
from pas_gan.cws.text.corpus import read_raw_corpus
from pas_gan.cws.mining.miner import Miner
from pas_gan.cws.mining.pseudo_labels import predict_boundaries
model = Segmenter.load().model
model.predict_probabilities = model.predict_boundaries
Miner().mine_words(predict_boundaries(model, read_raw_corpus(sys.argv[1:])), ())
"""


class Case(NamedTuple):
    """`command` is followed by the arguments that `build_arguments` returns for a size."""

    command: list
    build_arguments: Callable[..., list]
    typical_size: int
    unit: str


def build_cases(args: Namespace, directory: Path) -> dict[str, Case]:
    def write_chinese(megabytes: float) -> list[Path]:
        return [write_lines(sample_raw_lines(args.data, megabytes), directory / "in.txt")]

    def write_chinese_line(megabytes: float) -> list[Path]:
        return [
            write_lines(["".join(sample_raw_lines(args.data, megabytes))], directory / "in.txt")
        ]

    def write_segmented_pair(size: int) -> list[Path]:
        lines = islice(cycle(read_lines(args.data / "pku" / "train.txt.gz")), size)
        return [write_lines(lines, directory / "in.txt")] * 2

    def write_japanese(size: int) -> list[Path]:
        return [write_lines(islice(cycle(read_lines(args.raw)), size), directory / "in.txt")]

    def write_japanese_line(size: int) -> list[Path]:
        return [write_lines(["".join(islice(read_lines(args.raw), size))], directory / "in.txt")]

    def write_knp(size: int) -> list[Path]:
        sentences = islice(cycle(map(format_sentence, read_corpus(args.kwdlc / "knp"))), size)
        return [write_lines(map(str.rstrip, sentences), directory / "in.knp")]

    def write_workbook(texts: Iterable[str]) -> list:
        """With shared strings, as Excel saves them. The number makes each string distinct."""
        with xlsxwriter.Workbook(directory / "in.xlsx") as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_row(0, 0, ["id", "text"])
            for number, text in enumerate(texts, start=1):
                sheet.write_number(number, 0, number)
                sheet.write_string(number, 1, f"{text} {number}")
        return [directory / "in.xlsx", "--column", "text"]

    def write_chinese_workbook(row_count: int) -> list:
        return write_workbook(islice(cycle(sample_raw_lines(args.data, 10)), row_count))

    def write_japanese_workbook(row_count: int) -> list:
        return write_workbook(islice(cycle(read_lines(args.raw)), row_count))

    def write_single_cell(lines: Iterable[str]) -> list:
        with open(directory / "in.csv", "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["id", "text"], [1, "".join(lines)]])
        return [directory / "in.csv", "--column", "text"]

    def write_chinese_cell(megabytes: float) -> list:
        return write_single_cell(sample_raw_lines(args.data, megabytes))

    def write_japanese_cell(size: int) -> list:
        return write_single_cell(islice(cycle(read_lines(args.raw)), size))

    def add_workbook_output(write_input: Callable[..., list]) -> Callable[..., list]:
        return lambda size: [*write_input(size), "-o", directory / "out.xlsx"]

    @cache
    def train_model(config: str) -> Path:
        train = [sys.executable, "-m", "allennlp", "train", TRAINING_CONFIG / f"{config}.jsonnet"]
        subprocess.run([*train, "-s", directory / config], capture_output=True, check=True)
        return directory / config

    def build_japanese_export_arguments(size: int) -> list:
        return [train_model("pas_gen") / "model.tar.gz", "--dev", *write_knp(size)]

    def build_chinese_export_arguments(megabytes: float) -> list[Path]:
        return [train_model("cws_gcnn") / "model.tar.gz", *write_chinese(megabytes)]

    def write_metrics(epochs: int) -> list[Path]:
        metrics = json.loads((train_model("pas_gen") / "metrics.json").read_text())
        for epoch in range(epochs):
            path = directory / "run" / f"metrics_epoch_{epoch}.json"
            write_lines([json.dumps(metrics | {"epoch": epoch})], path)
        return [directory / "run"]

    def build_case(command: str, build_arguments: Callable, typical_size: int, unit: str) -> Case:
        name = command.split()[0]
        output = ["-o", directory / name] if name in ("adapt", "export") else []
        return Case([*PAS_GAN, *command.split(), *output], build_arguments, typical_size, unit)

    return {
        "`analyze`": build_case("analyze", write_japanese, 20_000, "sentences"),
        "`analyze`, the file as one line": build_case(
            "analyze", write_japanese_line, 2_000, "sentences"
        ),
        "`analyze`, KNP in and out": build_case(
            "analyze --format knp", write_knp, 10_000, "sentences"
        ),
        "`analyze --format csv`, one cell": build_case(
            "analyze --format csv", write_japanese_cell, 2_000, "sentences"
        ),
        "`analyze --format jsonl`, one cell": build_case(
            "analyze --format jsonl", write_japanese_cell, 2_000, "sentences"
        ),
        "`analyze`, .xlsx in and out": build_case(
            "analyze", add_workbook_output(write_japanese_workbook), 5_000, "rows"
        ),
        "`vectors`": build_case("vectors", write_japanese, 5_000, "sentences"),
        "`score`, Japanese": build_case(
            "score", lambda size: write_knp(size) * 2, 2_000, "sentences"
        ),
        "`export --dev`": build_case("export", build_japanese_export_arguments, 1_500, "sentences"),
        "`report`": build_case("report", write_metrics, 30, "epochs"),
        "`segment`": build_case("segment", write_chinese, 10, "MB"),
        "`segment`, the file as one line": build_case("segment", write_chinese_line, 10, "MB"),
        "`segment --format jsonl`": build_case("segment --format jsonl", write_chinese, 10, "MB"),
        "`segment --format jsonl`, one line": build_case(
            "segment --format jsonl", write_chinese_line, 10, "MB"
        ),
        "`segment --format csv`, one cell": build_case(
            "segment --format csv", write_chinese_cell, 1, "MB"
        ),
        "`segment`, .xlsx in": build_case("segment", write_chinese_workbook, 50_000, "rows"),
        "`segment`, .xlsx in and out": build_case(
            "segment", add_workbook_output(write_chinese_workbook), 50_000, "rows"
        ),
        "`score`, Chinese": build_case("score", write_segmented_pair, 10_000, "lines"),
        "`mine`": build_case("mine", write_chinese, 1, "MB"),
        "The miner alone": Case([sys.executable, "-c", MINER_SCRIPT], write_chinese, 10, "MB"),
        "`adapt`": build_case("adapt", write_chinese, 1, "MB"),
        "`export`, Chinese": build_case("export", build_chinese_export_arguments, 1, "MB"),
    }


def scale_size(size: int, case: Case, scale: float) -> float:
    return round(size * scale, 6) if case.unit == "MB" and scale < 1 else math.ceil(size * scale)


def measure_growth(name: str, case: Case, scale: float) -> None:
    sizes = [scale_size(size * case.typical_size, case, scale) for size in (1, 10)]
    small, large = (measure_command([*case.command, *case.build_arguments(size)]) for size in sizes)
    print_row(
        name,
        f"{sizes[0]:,} and {sizes[1]:,} {case.unit}",
        f"{small.cpu_seconds:.1f} and {large.cpu_seconds:.1f}",
        f"{small.peak_megabytes:.0f} and {large.peak_megabytes:.0f}",
    )


def measure_workers(name: str, case: Case, size: float) -> None:
    command = [*case.command, *case.build_arguments(size), "--workers"]
    one, two = (min(measure_command([*command, n]).wall_seconds for _ in range(2)) for n in (1, 2))
    print_row(name, f"{size:,} {case.unit}", one, two, one / two)


if __name__ == "__main__":
    parser = create_argument_parser(__doc__)
    parser.add_argument("kwdlc", metavar="KWDLC", type=Path)
    parser.add_argument("raw", metavar="RAW_JAPANESE", type=Path)
    parser.add_argument("--only", metavar="PATTERN", default="", help="the rows to measure")
    parser.add_argument(
        "--workers", action="store_true", help="compare one worker with two instead"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies every input size")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        cases = build_cases(args, Path(directory))
        if args.workers:
            print_row("", "Input", "One worker (s)", "Two (s)", "Ratio")
            sizes = {"`analyze`": 40_000, "`segment`": 300, "`segment --format jsonl`": 100}
            for name, size in sizes.items():
                if re.search(args.only, name):
                    measure_workers(name, cases[name], scale_size(size, cases[name], args.scale))
        else:
            print_row("", "Input", "CPU seconds", "Peak MB")
            for name, case in cases.items():
                if re.search(args.only, name):
                    measure_growth(name, case, args.scale)

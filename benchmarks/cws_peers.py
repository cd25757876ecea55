"""Accuracy and speed compared with jieba, rjieba and pkuseg, where they are installed.

OMP_NUM_THREADS=1 python benchmarks/cws_peers.py DATA --words jieba/dict.txt --image peers.png
"""

import re
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from statistics import mean

from cws_common import (
    BatchSegmenter,
    compute_f1,
    create_argument_parser,
    read_gold_sentences,
    sample_raw_lines,
)
from measuring import PAS_GAN, measure_command, measure_cpu_seconds, print_row, write_lines

from pas_gan import Segmenter
from pas_gan.cws.text.corpus import read_raw_corpus
from pas_gan.io.files import read_lines
from pas_gan.reports.page import COLORS, create_axes

DOMAINS = ["pku", "dl", "dm", "pt", "cityu"]
TASKS = ["cut", "search", "tag"]
# Source code that defines a function for each task that the tool supports.
PEERS = {
    "rjieba": "import rjieba; cut, search, tag = rjieba.cut, rjieba.cut_for_search, rjieba.tag",
    "jieba": "import jieba; jieba.setLogLevel(60); cut, search = jieba.lcut, jieba.lcut_for_search"
    "\ndef tag(text): import jieba.posseg; return jieba.posseg.lcut(text)",
    "pkuseg": "import pkuseg; cut = pkuseg.pkuseg().cut",
}
INSTALLED = [name for name in PEERS if find_spec(name)]
# Slow tools get every n-th line, and skip the large file.
SAMPLING_STRIDES = {"jieba": 10, "pkuseg": 50, "pas_gan, one call per line": 5}
FILTER_PROGRAM = """
import sys
with open(sys.argv[1], encoding="utf-8") as lines:
    sys.stdout.writelines(" ".join(cut(line[:-1])) + "\\n" for line in lines)
"""


def map_over_lines(function: Callable[[str], list]) -> BatchSegmenter:
    return lambda lines: list(map(function, lines))


def load_tools() -> dict[str, dict[str, BatchSegmenter]]:
    segmenter = Segmenter.load()
    batched = [segmenter.cut_many, partial(segmenter.cut_many, mode="search"), segmenter.tag_many]
    unbatched = map(map_over_lines, [segmenter.cut, segmenter.cut_for_search, segmenter.tag])
    tools = {
        "pas_gan": dict(zip(TASKS, batched)),
        "pas_gan, one call per line": dict(zip(TASKS, unbatched)),
    }
    for name in INSTALLED:
        namespace: dict = {}
        exec(PEERS[name], namespace)
        tools[name] = {task: map_over_lines(namespace[task]) for task in TASKS if task in namespace}
    return tools


def read_mixed_lines(data: Path, characters: int = 40_000) -> list[str]:
    """Return the first `characters` of each raw corpus, so that all genres have equal weight."""
    lines = []
    for path in sorted(data.glob("*/raw*.gz")):
        size = 0
        for line in read_raw_corpus([path]):
            lines.append(line)
            if (size := size + len(line)) >= characters:
                break
    return lines


def compare_in_python(data: Path, rounds: int) -> dict[str, tuple[float, float]]:
    """Return each tool's characters per second, and its mean F1 on DM and PT."""
    tools, lines = load_tools(), read_mixed_lines(data)
    speeds: dict[tuple[str, str], float] = {}
    # The tools are interleaved, so that changes in system load affect them equally.
    for _ in range(rounds):
        for task in TASKS:
            for name in (name for name in tools if task in tools[name]):
                sample = lines[:: SAMPLING_STRIDES.get(name, 1)]
                speed = sum(map(len, sample)) / measure_cpu_seconds(
                    partial(tools[name][task], sample), 1
                )
                speeds[name, task] = max(speed, speeds.get((name, task), 0))
    print(f"Million characters per second; a line has {mean(map(len, lines)):.0f} characters")
    print_row("", *TASKS)
    for name, tasks in tools.items():
        print_row(name, *(f"{speeds[name, task] / 1e6:.3g}" for task in tasks))

    print_row("F1", *DOMAINS)
    points = {}
    for name in ["pas_gan", *INSTALLED]:
        scores = {
            domain: compute_f1(tools[name]["cut"], read_gold_sentences(data, domain))
            for domain in DOMAINS
        }
        print_row(name, *scores.values())
        points[name] = speeds[name, "cut"], mean([scores["dm"], scores["pt"]])
    return points


def compare_queries(data: Path, query_count: int = 2000) -> None:
    """Time single calls on distinct five-character queries, with empty caches and again."""
    text = "\n".join(read_mixed_lines(data))
    patterns = {"Han": r"[\u4e00-\u9fff]{5}", "mixed": r"[\u4e00-\u9fff]{2}[0-9A-Za-z][^\n]{2}"}
    print("Microseconds per call on a query: first call, and repeated call")
    print_row("", "", *TASKS)
    for script, pattern in patterns.items():
        queries = list(dict.fromkeys(re.findall(pattern, text)))
        queries = queries[:: max(len(queries) // query_count, 1)]
        cells: dict[str, list[str]] = {}
        for task in TASKS:
            for name, tasks in load_tools().items():
                if name != "pas_gan" and task in tasks:
                    tasks[task](["加载模型"])
                    timings = [
                        measure_cpu_seconds(partial(tasks[task], queries), 1) for _ in range(2)
                    ]
                    cell = ", ".join(f"{1e6 * seconds / len(queries):.0f}" for seconds in timings)
                    cells.setdefault(name, []).append(cell)
        for name, row in cells.items():
            print_row(script, name, *row)


def compare_commands(data: Path, megabytes: int, words: Path | None, directory: Path) -> None:
    lines = sample_raw_lines(data, megabytes)
    large = write_lines(lines, directory / "large.txt")
    small = write_lines(lines[:1], directory / "small.txt")
    options = {"": [], "--search": ["--search"], "--pos": ["--pos"]}
    if words:
        word_list = write_lines(islice(read_lines(words), 300_000), directory / "words.txt")
        options["with 300,000 user words"] = ["--user-dict", word_list]
    commands = {
        f"segment {name}": [*PAS_GAN, "segment", *arguments] for name, arguments in options.items()
    }
    commands |= {name: [sys.executable, "-c", PEERS[name] + FILTER_PROGRAM] for name in INSTALLED}
    print_row("", "start-up (s)", f"{megabytes} MB (s)", "peak MB")
    for name, command in commands.items():
        startup_seconds = min(measure_command([*command, small]).cpu_seconds for _ in range(2))
        run_count = 0 if name in SAMPLING_STRIDES or "--user-dict" in command else 2
        measurements = [measure_command([*command, large]) for _ in range(run_count)]
        best = (
            [min(measurements).cpu_seconds, min(measurements).peak_megabytes]
            if measurements
            else []
        )
        print_row(name, startup_seconds, *best)


def plot_points(points: dict[str, tuple[float, float]], path: Path) -> None:
    axes = create_axes(6.4, 3.6)
    for name, point in points.items():
        axes.scatter(*point, s=50, color=COLORS[0] if name == "pas_gan" else "#7a8394")
        axes.annotate(name, point, (-7, -3), textcoords="offset points", ha="right")
    axes.set(xscale="log", xlabel="characters per second, to lists of words, on one core")
    axes.set(ylabel="word F1, mean of dermatology and patents")
    axes.margins(x=0.18, y=0.1)
    axes.figure.savefig(path, dpi=150)


if __name__ == "__main__":
    parser = create_argument_parser(__doc__)
    parser.add_argument("--words", type=Path, help="a list of 300,000 words or more")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--megabytes", type=int, default=50)
    parser.add_argument("--image", type=Path)
    args = parser.parse_args()
    points = compare_in_python(args.data, args.rounds)
    compare_queries(args.data)
    with tempfile.TemporaryDirectory() as directory:
        compare_commands(args.data, args.megabytes, args.words, Path(directory))
    if args.image:
        plot_points(points, args.image)

"""The paper's sweeps on DM: the threshold, and the amounts of target and of source data.

python benchmarks/cws_sweeps.py DATA RUNS --image docs/images/cws_sweeps.png

One parameter varies at a time. The network is tiny and briefly trained, so only trends are valid.
"""

from pathlib import Path

from cws_common import compute_f1, create_argument_parser, read_gold_sentences
from matplotlib.figure import Figure
from measuring import print_row, write_lines

from pas_gan import Segmenter
from pas_gan.cws.adaptation import run_directory
from pas_gan.cws.adaptation.teachers import train_config
from pas_gan.cws.mining.miner import Miner
from pas_gan.io.files import read_lines
from pas_gan.reports.page import apply_style

DEFAULTS = {"threshold": Miner.threshold, "target": 100, "source": 100}
SWEEPS: dict[str, tuple[str, list[float]]] = {
    "threshold": ("threshold on p_val", [0.1, 0.25, 0.5, 0.9]),
    "target": ("% of the raw DM text", [1, 5, 20, 50, 100]),
    "source": ("% of PKU", [20, 60, 100]),
}


def write_subsample(path: Path, percent: float, output: Path) -> Path:
    lines = (line for number, line in enumerate(read_lines(path)) if number % 100 < percent)
    return write_lines(lines, output)


def evaluate_setting(
    data: Path, runs: Path, threshold: float, target: float, source: float
) -> tuple[float, int]:
    """DAAT's F1 on test, and the number of mined words."""
    corpus = write_subsample(data / "pku/train.txt.gz", source, runs / f"pku-{source}.txt")
    raw = write_subsample(data / "dm/raw.txt.gz", target, runs / f"dm-{target}.txt")
    arguments = {"source": corpus, "size": "tiny"}
    base = train_config("cws_gcnn", runs / f"gcnn-{source}", epochs=3, **arguments)
    run = runs / f"daat-{threshold}-{target}-{source}"
    miner = {"threshold": threshold}
    archive = train_config("cws_daat", run, raw=raw, base=base, miner=miner, **arguments)
    words = run_directory.read_lexicon(run / run_directory.LEXICON_FILE)
    return compute_f1(Segmenter.load(archive).cut_many, read_gold_sentences(data, "dm")), len(words)


if __name__ == "__main__":
    parser = create_argument_parser(__doc__)
    parser.add_argument("runs", metavar="RUNS", type=lambda path: Path(path).resolve())
    parser.add_argument("--image", type=Path)
    args = parser.parse_args()

    figure = Figure(figsize=(9.6, 3), layout="constrained")
    for axes, (name, (label, values)) in zip(figure.subplots(1, 3, sharey=True), SWEEPS.items()):
        settings = (DEFAULTS | {name: value} for value in values)
        scores, counts = zip(
            *(evaluate_setting(args.data, args.runs, **setting) for setting in settings)
        )
        print_row(label, *values)
        print_row("F1", *scores)
        print_row("mined words", *counts)
        apply_style(axes)
        axes.plot(values, scores, marker="o")
        axes.set(xlabel=label)
    figure.supylabel("F1 on DM", fontsize="medium")
    if args.image:
        figure.savefig(args.image, dpi=130)

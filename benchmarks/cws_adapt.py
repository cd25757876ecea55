"""`pas-gan adapt` on DM and PT, with the dev and test lines removed from the raw text.

python benchmarks/cws_adapt.py DATA RUNS --transformer ARCHIVE
"""

import sys
from pathlib import Path

from cws_common import (
    compute_f1,
    create_argument_parser,
    read_gold_sentences,
    read_training_raw_lines,
)
from measuring import measure_command, print_row, write_lines

from pas_gan import Segmenter
from pas_gan.cws.inference.models import BUNDLED_BASE_MODEL

if __name__ == "__main__":
    parser = create_argument_parser(__doc__)
    parser.add_argument("runs", metavar="RUNS", type=Path, help="a new directory")
    parser.add_argument("--transformer", type=Path, help="an archive of cws_transformer.jsonnet")
    parser.add_argument("--jobs", nargs="+", help="only these rows, such as: default 5%%")
    args = parser.parse_args()

    print_row("", "", "characters", "F1", "seconds", "peak MB")
    for domain in ("dm", "pt"):
        lines, test_sentences = (
            read_training_raw_lines(args.data, domain),
            read_gold_sentences(args.data, domain),
        )
        print_row(domain, "bundled", "", compute_f1(Segmenter.load().cut_many, test_sentences))
        jobs: dict[str, tuple[list[str], list]] = {
            "5%": (lines[::20], []),
            "default": (lines, []),
            "labelled": (lines, ["--labelled", args.data / domain / "dev.txt"]),
        }
        if args.transformer:
            jobs["strongest"] = (
                lines,
                ["--teacher", args.transformer, "--teacher", BUNDLED_BASE_MODEL],
            )
        for name in args.jobs or jobs:
            job_lines, options = jobs[name]
            model = args.runs / f"{domain}-{name}"
            raw = write_lines(job_lines, model.with_suffix(".txt"))
            cost = measure_command(
                [sys.executable, "-m", "pas_gan", "adapt", raw, "-o", model, *options]
            )
            score = compute_f1(Segmenter.load(model).cut_many, test_sentences)
            print_row(
                domain,
                name,
                f"{sum(map(len, job_lines)):,}",
                score,
                cost.cpu_seconds,
                cost.peak_megabytes,
            )

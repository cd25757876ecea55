"""The paper's table on DM and PT, with PKU as the source. Finished runs are reused.

python benchmarks/cws_table.py DATA RUNS --mixed-precision
"""

from pathlib import Path
from typing import Any

from cws_common import compute_f1, create_argument_parser, read_gold_sentences
from measuring import print_row

from pas_gan import Segmenter
from pas_gan.cws.adaptation.teachers import train_config

DOMAINS = ["dm", "pt"]
ROWS: dict[str, dict[str, Any]] = {
    "AT": {"system": "at"},
    "DA": {"system": "da"},
    "GCNN (Target)": {"system": "target"},
    "GCNN (Mix)": {"system": "mix"},
    "DAAT without the confusion loss": {"adversarial_weight": 0},
    "DAAT": {},
}


def compute_test_f1(archive: Path, data: Path, domain: str) -> float:
    return compute_f1(Segmenter.load(archive).cut_many, read_gold_sentences(data, domain))


if __name__ == "__main__":
    parser = create_argument_parser(__doc__)
    parser.add_argument("runs", metavar="RUNS", type=lambda path: Path(path).resolve())
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--mixed-precision", action="store_true")
    parser.add_argument("--size", default="default", help="or paper; use another RUNS for it")
    args = parser.parse_args()
    data = args.data
    arguments = {
        "source": data / "pku/train.txt.gz",
        "size": args.size,
        "mixed_precision": args.mixed_precision,
    }

    base = train_config("cws_gcnn", args.runs / "gcnn", dev=data / "pku/dev.txt", **arguments)
    print_row("", *DOMAINS, "pku")
    print_row("GCNN (PKU)", *(compute_test_f1(base, data, domain) for domain in [*DOMAINS, "pku"]))
    for row in args.rows:
        scores = []
        for domain in DOMAINS:
            run = args.runs / f"{domain}-{ROWS[row].get('system', row.lower().replace(' ', '-'))}"
            target = {"raw": data / domain / "raw.txt.gz", "dev": data / domain / "dev.txt"}
            archive = train_config("cws_daat", run, base=base, **arguments, **target, **ROWS[row])
            scores.append(compute_test_f1(archive, data, domain))
        print_row(row, *scores)

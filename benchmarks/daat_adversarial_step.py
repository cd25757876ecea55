"""Whether DAAT's adversarial step matters between scripts, or with little raw text.

    python benchmarks/daat_adversarial_step.py results.jsonl --data DATA --runs RUNS

Each run has a control with a zero weight for the confusion loss. A finished run adds
a line to the results file. Without `--data` it only prints the table.
"""

import argparse
import json
from collections import defaultdict
from itertools import product
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import numpy as np
from cws_common import read_gold_sentences
from pas_experiment_tables import (
    format_bootstrap_gain,
    format_mean_and_std,
    print_table,
    read_results,
)

from pas_gan import Segmenter
from pas_gan.cws.adaptation.teachers import train_config
from pas_gan.cws.evaluation import compute_word_spans
from pas_gan.cws.text.corpus import read_raw_corpus

# A domain's raw text, and the stride at which its lines are sampled.
RAW = {
    "cityu": (
        ["general/raw_wikipedia_traditional.txt.gz", "general/raw_news_traditional.txt.gz"],
        1,
    ),
    "dm": (["dm/raw.txt.gz"], 10),
}
# The target domain and the system.
SETTINGS = {
    "DAAT, Traditional": ("cityu", "daat"),
    "DAAT, a tenth of DM": ("dm", "daat"),
    "AT, Traditional": ("cityu", "at"),
}


def evaluate_archive(archive: Path, data: Path, domain: str) -> dict[str, Any]:
    segmenter, result = Segmenter.load(archive), {}
    for split in ("dev", "test"):
        sentences = read_gold_sentences(data, domain, split)
        predictions = segmenter.cut_many(["".join(words) for words in sentences])
        f1_terms = np.array(
            [
                [
                    2 * len(set(compute_word_spans(expected)) & set(compute_word_spans(predicted))),
                    len(expected) + len(predicted),
                ]
                for expected, predicted in zip(sentences, predictions)
            ]
        ).T
        result[split] = {"f1": round(f1_terms[0].sum() / f1_terms[1].sum(), 4)}
    return result | {"test_documents": f1_terms.tolist()}


def run_experiments(args: argparse.Namespace) -> None:
    data, runs = args.data.resolve(), args.runs.resolve()
    arguments = {"source": data / "pku/train.txt.gz", "size": args.size, "simplify": False}
    base = train_config(
        "cws_gcnn", runs / "base", dev=data / "pku/dev.txt", epochs=args.epochs, **arguments
    )
    base_scores = {}
    for domain, (files, stride) in RAW.items():
        lines = list(read_raw_corpus([data / file for file in files]))[::stride]
        (runs / f"{domain}.txt").write_text("\n".join(lines), "utf-8")
        base_scores[domain] = evaluate_archive(base, data, domain)["test"]

    def run_experiment(setting: str, seed: int, weight: int) -> None:
        domain, system = SETTINGS[setting]
        options = {"raw": runs / f"{domain}.txt", "dev": data / domain / "dev.txt", "base": base}
        options |= {"system": system, "adversarial_weight": weight, "seed": seed}
        archive = train_config(
            "cws_daat", runs / f"{system}-{domain}-{seed}-{weight}", **options, **arguments
        )
        result = {"setting": setting, "seed": seed, "weight": weight, "base": base_scores[domain]}
        line = json.dumps(result | evaluate_archive(archive, data, domain), separators=(",", ":"))
        with args.results.open("a", encoding="utf-8") as stream:
            stream.write(line + "\n")

    finished = {(row["setting"], row["seed"], row["weight"]) for row in read_results(args.results)}
    with ThreadPool(args.jobs) as pool:
        pool.starmap(
            run_experiment,
            [key for key in product(SETTINGS, args.seeds, (1, 0)) if key not in finished],
            1,
        )


def print_results(path: Path) -> None:
    groups = defaultdict(list)
    for result in read_results(path):
        groups[result["setting"], result["weight"]].append(result)
    rows = []
    for setting in SETTINGS:
        if (adversarial := groups[setting, 1]) and (control := groups[setting, 0]):
            scores = [format_mean_and_std(control[:1], "base", "f1")]
            scores += [format_mean_and_std(group, "test", "f1") for group in (control, adversarial)]
            gain = format_bootstrap_gain(adversarial, control, 0)
            rows.append([setting, len(control), *scores, gain])
    print_table(["Setting", "Seeds", "Base", "Control", "Adversarial", "Gain"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--data", type=Path, help="the benchmark data directory")
    parser.add_argument("--runs", type=Path, default=Path("runs/daat_adversarial_step"))
    parser.add_argument("--size", default="default")
    parser.add_argument("--epochs", type=int, default=8, help="of the base segmenter")
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3])
    parser.add_argument("--jobs", type=int, default=1, help="the number of concurrent runs")
    args = parser.parse_args()
    if args.data:
        run_experiments(args)
    print_results(args.results)


if __name__ == "__main__":
    main()

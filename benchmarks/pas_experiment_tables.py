"""Print the results file of pas_experiments.py as Markdown tables.

python benchmarks/pas_experiment_tables.py benchmarks/results/pas_experiments.jsonl
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

type Result = dict[str, Any]
type ResultsBySystem = dict[str, list[Result]]

# For each group, `test_documents` holds two rows, F1's numerator and denominator, by document.
SENTENCE_GROUPS = ("case", "zero", "in_sentence")
DOCUMENT_GROUPS = ("all", "zero", "zero_in_text")
# The system names of the document task start with this.
DOCUMENT_PREFIX = "Documents: "
BOOTSTRAP_SAMPLE_COUNT = 10_000
# These runs only produce inputs for other runs.
_INTERMEDIATE_SYSTEMS = re.compile("Fold|Pretraining")


def read_results(path: Path) -> list[Result]:
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


def group_by_system(results: list[Result]) -> ResultsBySystem:
    systems = defaultdict(list)
    for result in sorted(results, key=lambda result: (result["system"], result["seed"])):
        systems[result["system"]].append(result)
    return systems


def format_bootstrap_gain(system: list[Result], baseline: list[Result], group_index: int) -> str:
    """Format the mean F1 gain over the common seeds, with a paired bootstrap's 95% interval."""
    seeds = {result["seed"] for result in system} & {result["seed"] for result in baseline}
    if system is baseline or not seeds:
        return ""
    document_count = len(system[0]["test_documents"][0])
    samples = np.random.default_rng(0).multinomial(
        document_count, [1 / document_count] * document_count, BOOTSTRAP_SAMPLE_COUNT
    )
    # The first column is the test set without resampling.
    weights = np.vstack([np.ones(document_count), samples]).T

    def compute_mean_f1(results: list[Result]) -> np.ndarray:
        rows = [
            result["test_documents"][2 * group_index : 2 * group_index + 2]
            for result in results
            if result["seed"] in seeds
        ]
        # Shape: (seeds, 2, 1 + samples)
        terms = np.array(rows) @ weights
        return 100 * (terms[:, 0] / terms[:, 1]).mean(0)

    gains = compute_mean_f1(system) - compute_mean_f1(baseline)
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(gains[0], *np.percentile(gains[1:], [2.5, 97.5]))


def format_mean_and_std(results: list[Result], split: str, metric: str) -> str:
    values = [100 * result[split][metric] for result in results if split in result]
    if not values:
        return ""
    return f"{np.mean(values):.1f}" + (f" ± {np.std(values, ddof=1):.1f}" if values[1:] else "")


def format_heading(metric: str) -> str:
    return metric.replace("_", " ").capitalize()


def print_table(header: list[str], rows: list[list[Any]]) -> None:
    """Print a Markdown table, omitting empty columns."""
    if columns := [column for column in zip(header, *rows) if any(column[1:])]:
        headings, *body = zip(*columns)
        for row in [headings, ["---"] * len(headings), *body]:
            print("| " + " | ".join(map(str, row)) + " |")
        print()


def print_validator_metrics(systems: ResultsBySystem) -> None:
    columns = {
        "Validator AUC": ("dev", "validator_auc"),
        "Generator AUC": ("dev", "generator_auc"),
        "Gold preference": ("dev", "validator_prefers_right"),
        "Validator case F1": ("validator_dev", "case_f1"),
        "Validator zero F1": ("validator_dev", "zero_f1"),
    }
    rows = [
        [system, *[format_mean_and_std(results, *column) for column in columns.values()]]
        for system, results in systems.items()
        if "Validator" in system
    ]
    print_table(["Validator", *columns], rows)


def print_scores(systems: ResultsBySystem, groups: Sequence[str], prefix: str = "") -> None:
    """Gains are over Gen for the first two `groups`, and over distillation for the second."""
    rows = []
    for system, results in systems.items():
        suffix = ", paper's sizes" if system.endswith("sizes") else ""
        supervised = systems.get(f"{prefix}Gen{suffix}", [])
        distilled = systems.get(f"{prefix}Distillation{suffix}", [])
        scores = [format_mean_and_std(results, "dev", "zero_f1")]
        scores += [format_mean_and_std(results, "test", f"{group}_f1") for group in groups]
        gains = [
            format_bootstrap_gain(results, baseline, group_index)
            for baseline, group_index in ((supervised, 0), (supervised, 1), (distilled, 1))
        ]
        rows.append([system, len(results), *scores, *gains])
    headings = list(map(format_heading, groups))
    gain_headings = [f"{heading} gain over Gen" for heading in headings[:2]]
    gain_headings.append("Zero gain over distillation")
    print_table(["System", "Seeds", "Dev zero", *headings, *gain_headings], rows)


def print_score_breakdown(systems: ResultsBySystem) -> None:
    by_case = [f"{group}_{case}" for group in ("case", "zero") for case in ("nom", "acc", "dat")]
    metrics = [*by_case, "exophora", "filled_case", "filled_zero"]
    rows = [
        [system, *[format_mean_and_std(results, "test", f"{metric}_f1") for metric in metrics]]
        for system, results in systems.items()
    ]
    print_table(["System", *map(format_heading, metrics)], rows)


def print_costs(systems: ResultsBySystem) -> None:
    keys = ["supervised_steps", "raw_sentences", "cpu_seconds"]
    rows = [
        [system, *[f"{np.mean([result[key] for result in results]):,.0f}" for key in keys]]
        for system, results in systems.items()
    ]
    print_table(["System", "Supervised steps", "Raw texts", "CPU seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    path = parser.parse_args().results
    if not (systems := group_by_system(read_results(path))):
        parser.error(f"results file {path} is missing or empty")
    sentence_systems: ResultsBySystem = {}
    document_systems: ResultsBySystem = {}
    for system, results in systems.items():
        if "test" in results[0] and not _INTERMEDIATE_SYSTEMS.search(system):
            is_document_task = system.startswith(DOCUMENT_PREFIX)
            (document_systems if is_document_task else sentence_systems)[system] = results
    print_validator_metrics(systems)
    print_scores(sentence_systems, SENTENCE_GROUPS)
    print_scores(document_systems, DOCUMENT_GROUPS, DOCUMENT_PREFIX)
    print_score_breakdown(sentence_systems)
    print_costs(systems)


if __name__ == "__main__":
    main()

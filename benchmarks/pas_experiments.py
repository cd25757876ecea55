"""Reproduce Tables 5 to 7 of Kurita et al. (2018), and repeat them with stronger validators.

    python benchmarks/pas_experiments.py --kwdlc kwdlc --raw raw.txt --vectors vectors.txt --jobs 4

A completed run appends one line to the results file and is then skipped. An interrupted run resumes
from its checkpoint. pas_experiment_tables.py prints the tables from the results file.
"""

import argparse
import json
import multiprocessing
import multiprocessing.connection
import re
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from allennlp.commands.train import train_model_from_file
from allennlp.common import Params
from allennlp.data import DatasetReader, Instance, allennlp_collate
from pas_experiment_plan import Run, plan_runs
from pas_experiment_tables import DOCUMENT_PREFIX, SENTENCE_GROUPS, read_results

from pas_gan.bundled import TRAINING_CONFIG
from pas_gan.pas.components.frozen_encoder import FrozenEncoder
from pas_gan.pas.components.layers import to_array
from pas_gan.pas.components.sentence.readers import SentenceExample
from pas_gan.pas.document.schema import DOCUMENT_SCHEMA
from pas_gan.pas.evaluation import document_scoring, sentence_scoring
from pas_gan.pas.inference.sentence_model import decode_arguments
from pas_gan.plugin import (
    CandidateValidator,
    KnpDocumentsReader,
    KwdlcKnpReader,
    RawCorpusReader,
    RawDocumentsReader,
)

# The corpus-level scores, and the result of `compute_f1_terms`.
type Scores = tuple[dict[str, float], list[list[int]]]

_REPORTED_METRICS = re.compile(r"(?!filled_.*_(nom|acc|dat)).*_f1|.*_(auc|prefers_right)")


class Job(NamedTuple):
    function: Callable[[], None]
    dependencies: tuple[str, ...] = ()


def train_model(run: Run, args: argparse.Namespace) -> Any:
    run_directory = args.runs / run.name
    arguments = {"kwdlc": args.kwdlc, "vectors": args.vectors, "seed": run.seed} | run.arguments
    call = ", ".join(f"{key}={json.dumps(value)}" for key, value in arguments.items())
    config_path = run_directory.with_suffix(".jsonnet")
    import_path = json.dumps(f"{TRAINING_CONFIG / run.config}.jsonnet")
    config_path.write_text(f"(import {import_path})({call}) + {{{run.overrides}}}")
    has_checkpoint = any(run_directory.glob("model_state_*"))
    if not has_checkpoint:
        shutil.rmtree(run_directory, ignore_errors=True)
    return train_model_from_file(
        config_path,
        run_directory,
        recover=has_checkpoint,
        file_friendly_logging=True,
        return_model=True,
    )


def run_experiment(run: Run, args: argparse.Namespace) -> None:
    """Train and evaluate `run`, and append its result to the results file."""
    model = train_model(run, args).cpu().eval()
    run_directory = args.runs / run.name
    metrics = json.loads((run_directory / "metrics.json").read_text())
    prefix = "best_validation_"
    dev_metrics = {
        name.removeprefix(prefix): value
        for name, value in metrics.items()
        if name.startswith(prefix)
    }
    pretraining = [args.runs / name for name in run.dependencies if "pretraining" in name]
    result = {
        "name": run.name,
        "system": run.system,
        "seed": run.seed,
        "supervised_steps": sum(map(count_supervised_steps, [*pretraining, run_directory])),
        "raw_sentences": metrics.get("training_raw_instances", 0),
        "cpu_seconds": round(time.process_time()),
        "dev": select_metrics(dev_metrics),
    }
    params = Params.from_file(run_directory / "config.json")
    reader = DatasetReader.from_params(params["dataset_reader"])
    splits = {name: f"{args.kwdlc}/id/split_for_pas/{name}.id" for name in ("dev", "test")}
    is_document_task = run.system.startswith(DOCUMENT_PREFIX)
    if metrics["phase"] != "validator":
        score_corpus = score_documents if is_document_task else score_sentences
        scores, result["test_documents"] = score_corpus(model, reader.read(splits["test"]))
        result["test"] = select_metrics(scores)
    elif isinstance(model.validator, CandidateValidator) and not is_document_task:
        for name, path in splits.items():
            scores, _ = score_sentences(model, reader.read(path), use_validator=True)
            result[f"validator_{name}"] = select_metrics(scores)
    with args.results.open("a", encoding="utf-8") as stream:
        stream.write(json.dumps(result, ensure_ascii=False, separators=(",", ":")) + "\n")


def count_supervised_steps(run_directory: Path) -> int:
    metrics = json.loads((run_directory / "metrics.json").read_text())
    steps = ("supervised", "pseudo", "labelled", "reparsed")
    return sum(metrics.get(f"training_{step}_updates", 0) for step in steps)


def score_sentences(
    model: Any, instances: Iterable[Instance], use_validator: bool = False
) -> Scores:
    """With `use_validator`, decode the validator's scores instead of the generator's."""
    generator = getattr(model, "generator", model)
    counts_by_document = defaultdict(list)
    for chunk in batched(instances, 32):
        for instance in chunk:
            instance.index_fields(model.vocab)
        batch = allennlp_collate(list(chunk))
        with torch.no_grad():
            outputs = generator(**batch)
            if use_validator:
                scores = model.validator.compute_log_scores(generator.build_slots(outputs, **batch))
                outputs["choices"] = decode_arguments(to_array(scores))
        rows = iter(outputs["choices"].tolist())
        for example in batch["examples"]:
            choices = {predicate: next(rows) for predicate in example.predicates}
            predicted = sentence_scoring.build_predicted_frames(example.sentence, choices)
            counts_by_document[example.sentence.path].append(
                sentence_scoring.count_matches(example.gold, predicted)
            )
    counts = np.array(list(map(sentence_scoring.sum_counts, counts_by_document.values())))
    groups = [
        counts[:, sentence_scoring.STRICT, sentence_scoring.GROUPS[group]]
        for group in SENTENCE_GROUPS
    ]
    return sentence_scoring.compute_scores(counts.sum(0)), compute_f1_terms(groups)


def score_documents(model: Any, instances: Iterable[Instance]) -> Scores:
    generator = getattr(model, "generator", model)
    counts = np.array(
        [
            document_scoring.tally(instance["examples"].metadata.gold, outputs["predictions"])
            for chunk in batched(instances, 16)
            for instance, outputs in zip(chunk, generator.forward_on_instances(list(chunk)))
        ]
    )
    case_counts = counts[:, : len(document_scoring.SCORED_CASES)]
    in_text, exophora = document_scoring.IN_TEXT, document_scoring.EXOPHORA
    groups = [
        case_counts[:, :, kinds] for kinds in (slice(exophora + 1), [in_text, exophora], [in_text])
    ]
    return document_scoring.scores(counts.sum(0)), compute_f1_terms(groups)


def compute_f1_terms(groups: list[np.ndarray]) -> list[list[int]]:
    """Return F1's numerator and denominator by document, for each (documents, _, _, 3) array."""
    terms = []
    for counts in groups:
        correct, predicted, gold = counts.sum((1, 2)).T
        terms += [(2 * correct).tolist(), (predicted + gold).tolist()]
    return terms


def select_metrics(metrics: dict[str, float]) -> dict[str, float]:
    return {
        name: round(value, 4)
        for name, value in metrics.items()
        if _REPORTED_METRICS.fullmatch(name)
    }


def cache_encoder_states(reader: DatasetReader, corpus: Any, model_name: str) -> None:
    """Populate the frozen encoder's cache in large batches, on a GPU if one is available."""
    encoder = FrozenEncoder(model_name, mixed_precision=True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    examples = (instance["examples"].metadata for instance in reader.read(corpus))
    rows = (
        example.sentence.morphemes if isinstance(example, SentenceExample) else example.tokens
        for example in examples
    )
    for buffer in batched(rows, 4096):
        for batch in batched(sorted(buffer, key=len), 256 if device.type == "cuda" else 32):
            encoder.get_states(batch, device)


def run_with_log(function: Callable[[], None], log_path: Path) -> None:
    sys.stdout = sys.stderr = log_path.open("w", buffering=1)
    function()


def run_jobs(jobs: dict[str, Job], max_processes: int, log_directory: Path) -> None:
    """Run each job in its own process, once all of its dependencies have exited."""
    context = multiprocessing.get_context("spawn")
    running: dict[str, Any] = {}
    while jobs:
        ready = [
            name
            for name, job in jobs.items()
            if name not in running and jobs.keys().isdisjoint(job.dependencies)
        ]
        for name in ready[: max_processes - len(running)]:
            arguments = jobs[name].function, log_directory / f"{name}.log"
            running[name] = context.Process(target=run_with_log, name=name, args=arguments)
            running[name].start()
        name_by_sentinel = {process.sentinel: name for name, process in running.items()}
        for sentinel in multiprocessing.connection.wait(list(name_by_sentinel)):
            name = name_by_sentinel[sentinel]
            (process := running.pop(name)).join()
            print(time.strftime("%X"), name, "failed" if process.exitcode else "done", flush=True)
            del jobs[name]


def plan_jobs(args: argparse.Namespace) -> dict[str, Job]:
    """Return all jobs by name, in topological order."""
    corpora = {"labelled": (KwdlcKnpReader(), args.kwdlc), "raw": (RawCorpusReader(), args.raw)}
    if args.documents:
        cases, exophors = list(DOCUMENT_SCHEMA.cases), list(DOCUMENT_SCHEMA.exophors)
        corpora["documents"] = KnpDocumentsReader(cases, exophors), args.kwdlc
        corpora["raw_documents"] = RawDocumentsReader(), args.documents
    encoders = {"encoder": args.encoder, "small_encoder": args.small_encoder}
    cache_jobs = {
        f"states_{encoder_name}_{corpus_name}": Job(
            partial(cache_encoder_states, reader, corpus, model_name)
        )
        for encoder_name, model_name in encoders.items()
        for corpus_name, (reader, corpus) in corpora.items()
    }
    return cache_jobs | {
        run.name: Job(partial(run_experiment, run, args), run.dependencies)
        for run in plan_runs(args)
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kwdlc", required=True)
    parser.add_argument("--raw", nargs="+", required=True)
    parser.add_argument("--pairs", nargs="+", help="corpus for overt pair counts (default: --raw)")
    parser.add_argument("--documents", nargs="+", help="raw documents, for the document task")
    parser.add_argument("--vectors", required=True)
    parser.add_argument("--encoder", default="FacebookAI/xlm-roberta-large")
    parser.add_argument("--small-encoder", default="FacebookAI/xlm-roberta-base")
    parser.add_argument(
        "--only",
        default="",
        help="regular expression for run names such as gen_adv_1; their dependencies run too",
    )
    parser.add_argument("--jobs", type=int, default=1, help="maximum number of concurrent runs")
    parser.add_argument("--runs", type=Path, default=Path("runs/experiments"))
    parser.add_argument("--results", type=Path, default=Path("runs/experiments/results.jsonl"))
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    args.runs.mkdir(parents=True, exist_ok=True)
    jobs = plan_jobs(args)
    completed = {result["name"] for result in read_results(args.results)}
    run_names = {name for name in jobs if not name.startswith("states")}
    selected = {name for name in run_names if re.search(args.only, name)} - completed
    # One pass in reverse topological order finds all transitive dependencies.
    for name in reversed(jobs):
        if name in selected:
            selected |= set(jobs[name].dependencies) - completed
    run_jobs({name: job for name, job in jobs.items() if name in selected}, args.jobs, args.runs)


if __name__ == "__main__":
    main()

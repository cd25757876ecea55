"""The training runs of pas_experiments.py, each a call of a shipped config.

Stages that several systems share are trained once: each seed's pretraining, and each validator.
"""

import argparse
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pas_experiment_tables import DOCUMENT_PREFIX

from pas_gan.pas.knp.corpus import list_corpus_files

SEEDS = (1, 2, 3)
FOLD_COUNT = 2

_PRETRAINING_ONLY = "trainer+: {phases: [$.pretraining {selects: true}], moving_average: null}"
_SKIP_PRETRAINING = "trainer+: {phases: super.phases[1:]}"
_VALIDATOR_ONLY = (
    "trainer+: {phases: [super.phases[1] {selects: true}], validation_metric: '+validator_auc'}"
)
# System name -> (validator name, generator_weight)
_FROZEN_VALIDATOR_SYSTEMS = {
    "Distillation": ("encoder", 0),
    "Encoder": ("encoder", 0.5),
    "Overt pairs": ("overt pairs", 0.5),
}
# System name -> generator_weight
_FROZEN_VALIDATOR_DOCUMENT_SYSTEMS = {"Distillation": 0, "Small encoder": 0.5}
# Variant name -> the `remedies` argument of pas_adv
_ADVERSARIAL_VARIANTS = {
    "raw loss × 0.1": {"raw_weight": 0.1},
    "NULL left out": {"skip_null": True},
    "balanced labels": {"balance_labels": True},
    "sampled answers": {"sample_proposals": True},
}


class Run(NamedTuple):
    """`overrides` is Jsonnet merged into the config. `dependencies` are names of other jobs."""

    system: str
    config: str
    seed: int
    arguments: dict[str, Any]
    overrides: str = ""
    dependencies: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return re.sub(r"\W+", "_", f"{self.system} {self.seed}").lower()


def plan_runs(args: argparse.Namespace) -> list[Run]:
    """Return all runs in topological order."""
    return [*_plan_sentence_runs(args), *(_plan_document_runs(args) if args.documents else [])]


def _plan_sentence_runs(args: argparse.Namespace) -> Iterator[Run]:
    def make_run(system: str, config: str, seed: int, overrides: str = "", **arguments: Any) -> Run:
        return Run(system, config, seed, {"size": "small", "epochs": 5} | arguments, overrides)

    pretraining = {
        seed: make_run("Pretraining", "pas_gen", seed, _PRETRAINING_ONLY) for seed in SEEDS
    }
    yield from pretraining.values()

    paths = list(map(str, list_corpus_files(f"{args.kwdlc}/id/split_for_pas/train.id")))
    fold_runs, held_out = [], []
    for fold in range(FOLD_COUNT):
        train_paths = [path for index, path in enumerate(paths) if index % FOLD_COUNT != fold]
        overrides = f"data+:: {{train: {json.dumps(train_paths)}}}"
        fold_runs.append(make_run(f"Fold {fold}", "pas_gen", 1, overrides))
        archive_path = _get_archive_path(args, fold_runs[-1])
        held_out.append({"corpus": paths[fold::FOLD_COUNT], "generator": archive_path})
    yield from fold_runs

    validator_runs = {}
    for name, (config, uses_held_out) in _build_validator_configs(args).items():
        run = make_run(
            f"Validator: {name}", "pas_adv", 1, _VALIDATOR_ONLY, raw=args.raw, validator=config
        )
        dependencies = _get_cache_job_names("labelled", name)
        if uses_held_out:
            run.arguments["held_out"] = held_out
            dependencies += tuple(fold_run.name for fold_run in fold_runs)
        validator_runs[name] = run._replace(dependencies=dependencies)
        yield _initialize_generator(args, pretraining[1], validator_runs[name])

    for seed in SEEDS:
        runs = [make_run("Gen", "pas_gen", seed, _SKIP_PRETRAINING)]
        for system, (name, weight) in _FROZEN_VALIDATOR_SYSTEMS.items():
            cache_jobs = _get_cache_job_names("raw", name)
            runs.append(
                _make_frozen_validator_run(
                    args, system, seed, validator_runs[name], weight, cache_jobs
                )
            )
        runs.append(make_run("Gen+Adv", "pas_adv", seed, _SKIP_PRETRAINING, raw=args.raw))
        for name, remedies in _ADVERSARIAL_VARIANTS.items():
            arguments = {"raw": args.raw, "remedies": remedies}
            runs.append(
                make_run(f"Gen+Adv, {name}", "pas_adv", seed, _SKIP_PRETRAINING, **arguments)
            )
        runs.append(
            make_run("Self-training", "pas_self_training", seed, _SKIP_PRETRAINING, raw=args.raw)
        )
        yield from (_initialize_generator(args, pretraining[seed], run) for run in runs)
        yield make_run("Gen+Aug", "pas_aug", seed)

    paper_arguments: dict[str, Any] = {"size": "paper", "epochs": 7, "mixed_precision": True}
    yield make_run("Gen, paper's sizes", "pas_gen", 1, **paper_arguments)
    yield make_run("Gen+Aug, paper's sizes", "pas_aug", 1, **paper_arguments)
    yield make_run("Gen+Adv, paper's sizes", "pas_adv", 1, raw=args.raw, **paper_arguments)


def _plan_document_runs(args: argparse.Namespace) -> Iterator[Run]:
    def make_run(system: str, seed: int, overrides: str, **arguments: Any) -> Run:
        arguments |= {"raw": args.documents, "epochs": 10}
        return Run(DOCUMENT_PREFIX + system, "pas_document_adv", seed, arguments, overrides)

    def format_supervised_phase(phase_index: int) -> str:
        """Return overrides that run only that phase, without the validator and raw text."""
        phase = f"super.phases[{phase_index}] {{steps: $.supervised, selects: true}}"
        return f"model: $.generator, trainer+: {{phases: [{phase}]}}"

    pretraining = {
        seed: make_run("Pretraining", seed, format_supervised_phase(0)) for seed in SEEDS
    }
    yield from pretraining.values()

    config, _ = _build_validator_configs(args)["small encoder"]
    validator_run = make_run("Validator: small encoder", 1, _VALIDATOR_ONLY, validator=config)
    dependencies = _get_cache_job_names("documents", "small encoder")
    yield _initialize_generator(
        args, pretraining[1], validator_run._replace(dependencies=dependencies)
    )

    cache_jobs = _get_cache_job_names("raw_documents", "small encoder")
    for seed in SEEDS:
        runs = [make_run("Gen", seed, format_supervised_phase(2))]
        for system, weight in _FROZEN_VALIDATOR_DOCUMENT_SYSTEMS.items():
            runs.append(
                _make_frozen_validator_run(
                    args, DOCUMENT_PREFIX + system, seed, validator_run, weight, cache_jobs
                )
            )
        yield from (_initialize_generator(args, pretraining[seed], run) for run in runs)


def _get_cache_job_names(corpus_name: str, validator_name: str) -> tuple[str, ...]:
    """Return the job that caches the corpus's encoder states, if the validator has an encoder."""
    encoder_name = validator_name.partition(",")[0].replace(" ", "_")
    return (f"states_{encoder_name}_{corpus_name}",) if encoder_name.endswith("encoder") else ()


def _get_archive_path(args: argparse.Namespace, run: Run) -> str:
    return str(args.runs / run.name / "model.tar.gz")


def _initialize_generator(args: argparse.Namespace, pretraining: Run, run: Run) -> Run:
    """Return `run` with its generator loaded from the archive of `pretraining`."""
    generator = {"type": "from_archive", "archive_file": _get_archive_path(args, pretraining)}
    return run._replace(
        overrides=f"generator:: {json.dumps(generator)}, {run.overrides}",
        dependencies=(pretraining.name, *run.dependencies),
    )


def _make_frozen_validator_run(
    args: argparse.Namespace,
    system: str,
    seed: int,
    validator_run: Run,
    generator_weight: float,
    cache_jobs: tuple[str, ...],
) -> Run:
    """Return a run of the last phase only, with the frozen validator of `validator_run`."""
    arguments = dict(validator_run.arguments)
    arguments.pop("held_out", None)
    arguments["validator"] = arguments["validator"] | {"generator_weight": generator_weight}
    weights_path = str(args.runs / validator_run.name / "best.th")
    rule = json.dumps(["^validator", {"type": "pretrained", "weights_file_path": weights_path}])
    overrides = f"model+: {{initializer: {{regexes: [{rule}]}}}}, "
    overrides += "trainer+: {phases: [super.phases[2]], no_grad: ['^validator']}"
    dependencies = (validator_run.name, *cache_jobs)
    return Run(system, validator_run.config, seed, arguments, overrides, dependencies)


def _build_validator_configs(args: argparse.Namespace) -> dict[str, tuple[dict[str, Any], bool]]:
    """Map each validator's name to its config, and to whether it trains on held-out errors."""
    large, small = (
        {"type": "encoder_validator", "pretrained": {"model_name": model_name}}
        for model_name in (args.encoder, args.small_encoder)
    )
    return {
        "encoder": (large, False),
        "encoder, seen errors": (large | {"error_weight": 1}, False),
        "encoder, held-out errors": (large, True),
        "small encoder": (small, False),
        "overt pairs": ({"type": "overt_pair_validator", "corpus": args.pairs or args.raw}, False),
        "candidates": ({"type": "candidate_validator"}, False),
        "paper": ({}, False),
        "paper, held-out errors": ({}, True),
    }

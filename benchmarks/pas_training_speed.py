"""Measure the single-thread CPU time of reading and training, and count the corpus's slots.

    PYTHONPATH=. python benchmarks/pas_training_speed.py --kwdlc KWDLC --raw RAW --vectors FILE

The generator has the paper's sizes. The compared systems alternate on the same labelled batches.
"""

import argparse
import copy
import json
import tempfile
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import rhoknp
import torch
from allennlp.commands.train import TrainModel
from allennlp.common import Params
from measuring import measure_cpu_seconds

from pas_gan.pas.document.schema import SENTENCE_SCHEMA, ArgumentKind
from pas_gan.pas.knp.corpus import list_corpus_files, read_corpus
from pas_gan.pas.knp.slots import is_excluded, read_slots
from pas_gan.training import AlternatingTrainer
from tests.pas.reference_generator import build_reference_paths, convert_to_reference
from tests.support import write_config


def count_slots(kwdlc: str) -> None:
    cases = SENTENCE_SCHEMA.cases
    for split in ("train", "dev", "test"):
        sentences = list(read_corpus(f"{kwdlc}/id/split_for_pas/{split}.id"))
        counts = Counter(
            (case, slot.kind)
            for sentence in sentences
            for frame in read_slots(sentence).values()
            if not is_excluded(frame)
            for case, slot in zip(cases, frame)
        )
        dep_counts = [counts[case, ArgumentKind.DEP] for case in cases]
        zero_counts = [
            counts[case, ArgumentKind.ZERO] + counts[case, ArgumentKind.EXOPHORA] for case in cases
        ]
        print(f"{split}: {len(sentences)} sentences, dep {dep_counts}, zero {zero_counts}")


def time_reading(kwdlc: str) -> None:
    seconds = measure_cpu_seconds(lambda: sum(1 for _ in read_corpus(kwdlc)), repeats=1)
    texts = (path.read_text("utf-8") for path in list_corpus_files(kwdlc))
    documents = map(rhoknp.Document.from_knp, texts)
    rhoknp_seconds = measure_cpu_seconds(lambda: sum(1 for _ in documents), repeats=1)
    print(
        f"reading KWDLC: {seconds:.2f} s, rhoknp {rhoknp_seconds:.1f} s, "
        f"ratio {rhoknp_seconds / seconds:.1f}"
    )


def time_supervised_epoch(trainer: AlternatingTrainer, step_count: int) -> None:
    """Compare the optimised generator with the reference implementation."""
    generator = trainer.model.generator
    models = {"optimised": generator, "reference": convert_to_reference(copy.deepcopy(generator))}
    optimizers = {
        name: torch.optim.Adam(model.parameters(), fused=True) for name, model in models.items()
    }

    def run_step(name: str, batch: dict[str, Any]) -> None:
        optimizers[name].zero_grad()
        models[name](**batch)["loss"].backward()
        optimizers[name].step()

    totals: defaultdict[str, float] = defaultdict(float)
    # Negative indices are warm-up steps.
    for step_index in range(-2, step_count):
        batch = trainer.data_loader.get_next_batch("labelled")
        # Building the reference paths is not timed, since a reader could precompute them.
        batch["structure"]["reference_paths"] = build_reference_paths(batch["examples"])
        for name in models:
            seconds = measure_cpu_seconds(partial(run_step, name, batch), repeats=1)
            totals[name] += seconds * (step_index >= 0)
    epochs = step_count / len(trainer.data_loader.streams["labelled"])
    optimised, reference = totals["optimised"] / epochs, totals["reference"] / epochs
    print(
        f"supervised epoch: {optimised:.0f} s, reference implementation {reference:.0f} s, "
        f"ratio {optimised / reference:.2f}"
    )


def time_adversarial_cycle(trainer: AlternatingTrainer, cycle_count: int) -> None:
    totals: defaultdict[str, float] = defaultdict(float)
    # Index -1 is a warm-up cycle.
    for cycle_index in range(-1, cycle_count):
        for step in trainer.phases[-1].steps:
            seconds = measure_cpu_seconds(partial(list, trainer.runner.run_step(step)), repeats=1)
            totals[step.name] += seconds * (cycle_index >= 0)
    means = [f"{name} {1000 * total / cycle_count:.0f} ms" for name, total in totals.items()]
    ratio = sum(totals.values()) / totals["supervised"]
    print(f"cycle: {', '.join(means)}; Gen+Adv / Gen {ratio:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("kwdlc", "raw", "vectors"):
        parser.add_argument(f"--{name}", required=True)
    args = parser.parse_args()
    torch.set_num_threads(1)
    count_slots(args.kwdlc)
    time_reading(args.kwdlc)
    with tempfile.TemporaryDirectory() as directory:
        call = ", ".join(f"{name}={json.dumps(value)}" for name, value in vars(args).items())
        params = Params.from_file(write_config(Path(directory), "pas_adv", call))
        for key in ("random_seed", "numpy_seed", "pytorch_seed"):
            params.pop(key)
        trainer = TrainModel.from_params(params, serialization_dir=directory, local_rank=0).trainer
        time_adversarial_cycle(trainer, cycle_count=40)
        time_supervised_epoch(trainer, step_count=40)


if __name__ == "__main__":
    main()

"""What the trainer saves: checkpoints, the best weights, and a fine-tuned model's config.

Files are written atomically, and a checkpoint holds enough state for a recovered run to end with
the same weights as an uninterrupted one.
"""

import datetime
import json
import os
import random
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from allennlp.common.file_utils import cached_path
from allennlp.common.util import peak_cpu_memory
from allennlp.models import Model
from allennlp.models.archival import CONFIG_NAME
from allennlp.training import Checkpointer, Trainer
from allennlp.training.metric_tracker import MetricTracker
from overrides import overrides

from pas_gan.io.files import StrPath
from pas_gan.io.output import open_output, write_atomically
from pas_gan.training.distributed import all_gather, get_rank, wait_at_barrier
from pas_gan.training.optimization import WeightAverage
from pas_gan.training.schedule import Phase, Step
from pas_gan.training.streams import Stream

# The sum and the count of each loss, by name.
type LossTotals = dict[str, tuple[float, int]]


def _save_atomically(state: Any, path: StrPath) -> None:
    with write_atomically(path) as partial_path, open(partial_path, "wb") as file:
        torch.save(state, file)


@Checkpointer.register("atomic")
class AtomicCheckpointer(Checkpointer):
    """A checkpointer that writes by atomic rename, so that a kill cannot corrupt a checkpoint.

    # Parameters

    serialization_dir : `str`
        The directory of the checkpoints. AllenNLP passes it.
    save_every_num_seconds : `float`, optional (default = `None`)
        The interval between checkpoints. Unlike AllenNLP's, it also works in a distributed run.
    **kwargs
        The other arguments of AllenNLP's `Checkpointer`.
    """

    def __init__(
        self, serialization_dir: str, save_every_num_seconds: float | None = None, **kwargs: Any
    ) -> None:
        # The base class rejects an interval in a distributed run. Here only the primary saves.
        super().__init__(serialization_dir, **kwargs)
        self._save_every_num_seconds = save_every_num_seconds

    @overrides
    def save_checkpoint(self, trainer: Trainer) -> None:
        checkpoint = trainer.get_checkpoint_state()
        if checkpoint is not None:
            state = checkpoint.trainer_state
            counters = state["epochs_completed"], state["batches_in_epoch_completed"]
            # A checkpoint is discovered by its model file, so that file is written last.
            _save_atomically(state, self._training_state_path(*counters))
            _save_atomically(checkpoint.model_state, self._model_state_path(*counters))
        super().save_checkpoint(trainer)  # skips the existing files, and removes old checkpoints

    @overrides
    def _remove_checkpoint(self, epochs_completed: int, batches_in_epoch_completed: int) -> None:
        """AllenNLP removes files by a glob, in which batch 1 also matches batch 12."""
        for get_path in (self._model_state_path, self._training_state_path):
            Path(get_path(epochs_completed, batches_in_epoch_completed)).unlink(missing_ok=True)


@dataclass
class Progress:
    """The trainer's counters and metrics. AllenNLP's own counters count cycles as batches."""

    phase: int = 0
    epoch_in_phase: int = 0
    updates: dict[str, int] = field(default_factory=dict)
    epoch_losses: LossTotals = field(default_factory=dict)
    seconds: float = 0.0
    metrics: dict[str, Any] = field(default_factory=dict)

    def record_update(self, step: Step, losses: dict[str, float]) -> None:
        self.updates[step.name] = self.updates.get(step.name, 0) + 1
        for name, value in losses.items():
            total, count = self.epoch_losses.get(name, (0.0, 0))
            self.epoch_losses[name] = (total + value, count + 1)

    def collect_training_metrics(self, streams: Mapping[str, Stream]) -> dict[str, float]:
        """Return the epoch's mean losses, which are then reset, and the run's cumulative counts."""
        metrics = compute_mean_losses(all_gather(self.epoch_losses))
        metrics |= {f"{name}_updates": count for name, count in self.updates.items()}
        for name, stream in streams.items():
            metrics[f"{name}_instances"] = sum(all_gather(stream.instances_drawn))
        self.epoch_losses = {}
        return metrics

    def record_epoch(self, metrics: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Return `metrics` plus those of the best epoch, the total duration and the peak memory."""
        self.seconds += seconds
        best = {name: value for name, value in self.metrics.items() if name.startswith("best_")}
        self.metrics = best | metrics
        self.metrics["training_duration"] = str(datetime.timedelta(seconds=self.seconds))
        for worker, byte_count in peak_cpu_memory().items():
            self.metrics[f"peak_worker_{worker}_memory_MB"] = byte_count / 2**20
        return self.metrics


def compute_mean_losses(totals_by_process: list[LossTotals]) -> dict[str, float]:
    return {
        name: sum(totals[name][0] for totals in totals_by_process)
        / max(1, sum(totals[name][1] for totals in totals_by_process))
        for name in totals_by_process[0]
    }


@dataclass
class RunState:
    """The checkpointed state other than the weights and `Progress`.

    Each of `components` has a `state_dict` that is the same in every process.
    """

    components: Mapping[str, Any]
    streams: Mapping[str, Stream]
    average: WeightAverage | None
    trainable_parameters: list[torch.nn.Parameter]
    device: torch.device
    _process_states: list[dict[str, Any]] = field(default_factory=list)

    def gather_process_states(self) -> None:
        """Every process must call this before the primary calls `state_dict`."""
        streams = {name: stream.state_dict() for name, stream in self.streams.items()}
        self._process_states = all_gather({"random": self._get_random_state(), "streams": streams})

    def state_dict(self) -> dict[str, Any]:
        return {name: component.state_dict() for name, component in self.components.items()} | {
            "averages": self.average.averages if self.average else [],
            "processes": self._process_states,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, component in self.components.items():
            component.load_state_dict(state[name])
        if self.average:
            self.average.reset_averages(self.trainable_parameters)
            self.average.load_averages(state["averages"])
        process_state = state["processes"][get_rank()]
        for name, stream in self.streams.items():
            stream.load_state_dict(process_state["streams"][name])
        self._set_random_state(process_state["random"])

    def _get_random_state(self) -> dict[str, Any]:
        """Return the state of every random generator, in types that `torch.load` accepts."""
        algorithm, keys, *rest = np.random.get_state()
        return {
            "python": random.getstate(),
            "numpy": (algorithm, np.asarray(keys).tolist(), *rest),
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state(self.device) if self.device.type == "cuda" else None,
        }

    def _set_random_state(self, state: dict[str, Any]) -> None:
        random.setstate(state["python"])
        np.random.set_state(state["numpy"])
        torch.set_rng_state(state["torch"])
        if self.device.type == "cuda" and state["cuda"] is not None:
            torch.cuda.set_rng_state(state["cuda"], self.device)


class BestWeights:
    """Saves the best weights of the run and of each phase: the latest, without validation data."""

    def __init__(
        self,
        model: torch.nn.Module,
        serialization_dir: str,
        metric: str | list[str],
        patience: int | None,
        is_primary: bool,
    ) -> None:
        self.run_tracker = MetricTracker(metric)
        self.phase_tracker = MetricTracker(metric, patience)
        self._model = model
        self._serialization_dir = serialization_dir
        self._is_primary = is_primary

    def get_path(self, phase: Phase | None = None) -> str:
        name = f"best_{phase.name}.th" if phase else "best.th"
        return os.path.join(self._serialization_dir, name)

    def save_if_best(self, phase: Phase, validation_metrics: dict[str, float]) -> bool:
        """Return whether the current weights are the best of the whole run."""
        if _update_tracker(self.phase_tracker, validation_metrics) and phase.keep_best:
            self._save_weights(self.get_path(phase))
        if not (phase.selects and _update_tracker(self.run_tracker, validation_metrics)):
            return False
        self._save_weights(self.get_path())
        return True

    def _save_weights(self, path: str) -> None:
        if self._is_primary:
            _save_atomically(self._model.state_dict(), path)
        wait_at_barrier()


def _update_tracker(tracker: MetricTracker, validation_metrics: dict[str, float]) -> bool:
    """Return whether `validation_metrics` are the best so far."""
    if validation_metrics:
        tracker.add_metrics(validation_metrics)
    return tracker.is_best_so_far()


def read_base_model_config(serialization_dir: StrPath) -> dict[str, Any] | None:
    """Return the config of the model that a `from_archive` run fine-tunes; otherwise `None`."""
    if not Path(serialization_dir, CONFIG_NAME).exists():
        return None
    model_config = run_model_config = _read_config(serialization_dir)["model"]
    while isinstance(model_config, dict) and model_config.get("type") == "from_archive":
        model_config = _read_config(cached_path(model_config["archive_file"]))["model"]
    return None if model_config is run_model_config else model_config


def inline_model_config(
    serialization_dir: StrPath, model: Model, model_config: dict[str, Any]
) -> None:
    """Replace `from_archive` with `model_config`, so that the run loads without that archive."""
    # AllenNLP saved the new corpus's vocabulary, but the model uses the extended old one.
    model.vocab.save_to_files(str(Path(serialization_dir, "vocabulary")))
    config = _read_config(serialization_dir) | {"model": model_config}
    with open_output(Path(serialization_dir, CONFIG_NAME)) as output:
        json.dump(config, output, indent=4)


def _read_config(archive_path: StrPath) -> dict[str, Any]:
    if Path(archive_path).is_dir():
        return json.loads(Path(archive_path, CONFIG_NAME).read_bytes())
    with tarfile.open(archive_path) as archive:
        config = next(member for member in archive if Path(member.name) == Path(CONFIG_NAME))
        return json.load(archive.extractfile(config))  # type: ignore[arg-type]

"""The trainer for any schedule that alternates between several losses, such as a GAN's."""

import re
import time
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from typing import Any

import torch
from allennlp.common import Lazy, Tqdm
from allennlp.common.checks import ConfigurationError, check_for_gpu
from allennlp.common.util import dump_metrics, int_to_device
from allennlp.data import DataLoader
from allennlp.models import Model
from allennlp.nn.parallel import DdpAccelerator, TorchDdpAccelerator
from allennlp.training import Checkpointer, GradientDescentTrainer, Trainer
from allennlp.training.callbacks import TrainerCallback
from allennlp.training.optimizers import Optimizer
from allennlp.training.trainer import TrainerCheckpoint
from allennlp.training.util import description_from_metrics
from overrides import overrides

from pas_gan.io.output import write_atomically
from pas_gan.io.terminal import get_logger
from pas_gan.training.callbacks import CallbackDispatcher
from pas_gan.training.checkpoints import (
    AtomicCheckpointer,
    BestWeights,
    Progress,
    RunState,
    compute_mean_losses,
    inline_model_config,
    read_base_model_config,
)
from pas_gan.training.distributed import all_gather, destroy_group_at_exit
from pas_gan.training.optimization import (
    StepRunner,
    WeightAverage,
    autocast,
    build_optimizers,
    needs_loss_scaling,
    supports_mixed_precision,
)
from pas_gan.training.schedule import Phase
from pas_gan.training.streams import StreamsLoader

logger = get_logger(__name__)

_ALLENNLP_COUNTERS = ("epochs_completed", "batches_in_epoch_completed", "total_batches_completed")


@Trainer.register("alternating")
class AlternatingTrainer(GradientDescentTrainer):
    """Alternating optimisation: runs phases in order, each repeating a cycle of steps.

    It implements the adversarial schedules of Kurita et al. (2018) and Ding et al. (2020). Every
    step calls the model's `forward`, as `DistributedDataParallel` requires.

    # Parameters

    model : `Model`
        AllenNLP passes the model.
    serialization_dir : `str`
        AllenNLP passes the run's directory.
    data_loader : `DataLoader`
        AllenNLP passes the config's `data_loader`, which must have the type `streams`.
    phases : `list[Phase]`
        The phases, in order.
    optimizers : `dict[str, Optimizer]`
        Optimizers by name. Each covers the parameters of the steps that use it.
    validation_data_loader : `DataLoader`, optional (default = `None`)
        AllenNLP passes it. Without one, the latest weights count as the best.
    validation_metric : `str | list[str]`, optional (default = `"-loss"`)
        The metric that selects the best epoch, or several to sum. Each begins with `+` or `-`.
    patience : `int`, optional (default = `None`)
        Early stopping: a phase ends after this many epochs without improvement.
    grad_norm : `float`, optional (default = `None`)
        The maximum gradient norm of the parameters that a step updates.
    moving_average : `WeightAverage`, optional (default = `None`)
        If given, validation and the archive use averaged weights.
    no_grad : `list[str]`, optional (default = `None`)
        Regular expressions for the names of parameters to freeze.
    use_amp : `bool`, optional (default = `False`)
        Mixed precision: bfloat16, or float16 with loss scaling on a GPU that lacks bfloat16.
        A CPU that lacks it uses float32.
    checkpointer : `Checkpointer`, optional (default = `AtomicCheckpointer`)
        `None` disables checkpoints.
    callbacks : `list[TrainerCallback]`, optional (default = `None`)
        One cycle is reported to them as one batch. See also `PhaseCallback`.
    enable_default_callbacks : `bool`, optional (default = `True`)
        Whether AllenNLP's default callbacks are added.
    cuda_device : `int`, optional (default = the first GPU, if there is one)
        The index of a GPU, or -1 for the CPU.
    distributed, local_rank, world_size, ddp_accelerator
        AllenNLP passes these, from the config's `distributed` key.
    """

    data_loader: StreamsLoader
    _batches_in_epoch_completed: int
    _total_batches_completed: int

    def __init__(
        self,
        model: Model,
        serialization_dir: str,
        data_loader: DataLoader,
        phases: list[Phase],
        optimizers: dict[str, Lazy[Optimizer]],
        validation_data_loader: DataLoader | None = None,
        validation_metric: str | list[str] = "-loss",
        patience: int | None = None,
        grad_norm: float | None = None,
        moving_average: WeightAverage | None = None,
        no_grad: list[str] | None = None,
        use_amp: bool = False,
        checkpointer: Lazy[Checkpointer] | None = Lazy(AtomicCheckpointer),  # noqa: B008
        callbacks: list[Lazy[TrainerCallback]] | None = None,
        enable_default_callbacks: bool = True,
        cuda_device: int | None = None,
        distributed: bool = False,
        local_rank: int = 0,
        world_size: int = 1,
        ddp_accelerator: DdpAccelerator | None = None,
    ) -> None:
        steps = [step for phase in phases for step in phase.steps]
        if not isinstance(data_loader, StreamsLoader):
            raise ConfigurationError("the `alternating` trainer needs a `streams` data_loader")
        if not any(phase.selects for phase in phases):
            raise ConfigurationError("at least one phase must have `selects: true`")
        data_loader.validate_stream_names(steps)
        for name, parameter in model.named_parameters():
            if any(re.search(pattern, name) for pattern in no_grad or []):
                parameter.requires_grad_(False)

        if cuda_device is None:
            cuda_device = 0 if torch.cuda.is_available() else -1
        check_for_gpu(cuda_device)
        if use_amp and not supports_mixed_precision(int_to_device(cuda_device)):
            logger.warning(
                "use_amp has no effect: this CPU lacks bfloat16, so training uses float32"
            )
        wrapped_model = None
        if distributed:
            accelerator = ddp_accelerator or TorchDdpAccelerator(
                find_unused_parameters=True, cuda_device=cuda_device
            )
            model, wrapped_model = accelerator.wrap_model(model)
        elif cuda_device >= 0:
            model = model.cuda(cuda_device)

        self.phases = phases
        self.optimizers = build_optimizers(model, steps, optimizers)
        super().__init__(
            model,
            next(iter(self.optimizers.values()), None),
            data_loader,
            patience=patience,
            validation_metric=validation_metric,
            validation_data_loader=validation_data_loader,
            num_epochs=sum(phase.epochs for phase in phases),
            serialization_dir=serialization_dir,
            checkpointer=checkpointer
            and checkpointer.construct(serialization_dir=serialization_dir),
            cuda_device=cuda_device,
            callbacks=[
                callback.construct(serialization_dir=serialization_dir)
                for callback in callbacks or []
            ],
            distributed=distributed,
            local_rank=local_rank,
            world_size=world_size,
            use_amp=use_amp and needs_loss_scaling(int_to_device(cuda_device)),
            enable_default_callbacks=enable_default_callbacks,
            run_confidence_checks=False,  # the check would pass one step's batch to every loss
            ddp_wrapped_model=wrapped_model,
        )
        self.progress = Progress()
        self._dispatcher = CallbackDispatcher(self, self._callbacks, self._primary)
        self._best_weights = BestWeights(
            model, serialization_dir, validation_metric, patience, self._primary
        )
        self._average = moving_average
        self.runner = StepRunner(
            model,
            self._pytorch_model,
            self.data_loader,
            steps,
            self.optimizers,
            grad_norm,
            partial(autocast, self.cuda_device, use_amp),
            self._scaler,
            self._dispatcher.dispatch_backward,
        )
        components = {
            "metric_tracker": self._best_weights.run_tracker,
            "phase_tracker": self._best_weights.phase_tracker,
            **({"scaler": self._scaler} if self._scaler else {}),
            **{f"optimizer/{name}": optimizer for name, optimizer in self.optimizers.items()},
            **{f"callback/{index}": callback for index, callback in enumerate(self._callbacks)},
        }
        self._state = RunState(
            components,
            data_loader.streams,
            moving_average,
            self.runner.trainable_parameters,
            self.cuda_device,
        )
        destroy_group_at_exit()

    @overrides
    def _try_train(self) -> tuple[dict[str, Any], int]:
        base_model_config = read_base_model_config(self._serialization_dir)
        while self.progress.phase < len(self.phases):
            phase = self.phases[self.progress.phase]
            start_time = time.time()
            if self.progress.epoch_in_phase == self._batches_in_epoch_completed == 0:
                self._start_phase(phase)
            metrics = self._run_epoch(phase)
            self._report_epoch(self.progress.record_epoch(metrics, time.time() - start_time))

            self._epochs_completed += 1
            self._batches_in_epoch_completed = 0
            self.progress.epoch_in_phase += 1
            is_last_epoch = self.progress.epoch_in_phase == phase.epochs
            if is_last_epoch or self._best_weights.phase_tracker.should_stop_early():
                self._end_phase(phase)
            self._maybe_save_checkpoint()

        self._best_model_filename = self._best_weights.get_path()
        self._load_model_state(self._best_model_filename)
        if base_model_config and self._primary:
            inline_model_config(self._serialization_dir, self.model, base_model_config)
        return self.progress.metrics, self._epochs_completed - 1

    def _start_phase(self, phase: Phase) -> None:
        logger.info("Phase %r: %d epochs", phase.name, phase.epochs)
        self._dispatcher.dispatch_phase_event("on_phase_start", phase.name)
        self._best_weights.phase_tracker.clear()
        if self._average:
            self._average.reset_averages(self.runner.trainable_parameters)

    def _end_phase(self, phase: Phase) -> None:
        if phase.keep_best:
            self._load_model_state(self._best_weights.get_path(phase))
        self._dispatcher.dispatch_phase_event("on_phase_end", phase.name)
        self.progress.phase += 1
        self.progress.epoch_in_phase = 0

    def _run_epoch(self, phase: Phase) -> dict[str, Any]:
        """Train, validate, and save the weights if they are the best so far."""
        metrics = {"phase": phase.name, "epoch": self._epochs_completed}
        metrics |= _add_prefix("training_", self._train_epoch(self._epochs_completed))
        with self._average.apply_averages() if self._average else nullcontext():
            validation_metrics = self._run_validation()
            if self._best_weights.save_if_best(phase, validation_metrics):
                metrics |= _add_prefix("best_validation_", validation_metrics)
                metrics["best_epoch"] = self._epochs_completed
        return metrics | _add_prefix("validation_", validation_metrics)

    def _report_epoch(self, metrics: dict[str, Any]) -> None:
        epoch = self._epochs_completed
        if self._primary:
            with write_atomically(f"{self._serialization_dir}/metrics_epoch_{epoch}.json") as path:
                dump_metrics(str(path), metrics)
        self._dispatcher.dispatch_epoch(epoch, metrics)

    @overrides
    def _train_epoch(self, epoch: int) -> dict[str, float]:
        phase, streams = self.phases[self.progress.phase], self.data_loader.streams
        cycle_count = max(all_gather(phase.count_cycles(streams)))
        self._pytorch_model.train()
        start = self._batches_in_epoch_completed
        progress_bar = Tqdm.tqdm(
            range(start, cycle_count), initial=start, total=cycle_count, disable=not self._primary
        )
        for cycle_in_epoch in progress_bar:
            cycle_in_phase = self.progress.epoch_in_phase * cycle_count + cycle_in_epoch
            self.runner.scale_learning_rates(
                phase.get_learning_rate_factor(cycle_in_phase, phase.epochs * cycle_count)
            )
            losses = self._run_cycle(phase, cycle_in_phase)
            progress_bar.set_description(
                f"{phase.name}: {description_from_metrics(losses)}", refresh=False
            )
            self._maybe_save_checkpoint()
        return self._get_model_metrics() | self.progress.collect_training_metrics(streams)

    def _run_cycle(self, phase: Phase, cycle_in_phase: int) -> dict[str, float]:
        """Run every step of the cycle, and return the epoch's mean losses so far."""
        all_inputs, all_outputs = [], []
        for step in phase.steps:
            self.optimizer = self.optimizers[step.optimizer]  # callbacks read this attribute
            for inputs, outputs, step_losses in self.runner.run_step(step):
                self.progress.record_update(step, step_losses)
                all_inputs.append(inputs)
                all_outputs.append(outputs)
        if self._average:
            self._average.update_averages(cycle_in_phase)
        self._batches_in_epoch_completed += 1
        self._total_batches_completed += 1
        losses = compute_mean_losses([self.progress.epoch_losses])
        counters = self._epochs_completed, self._batches_in_epoch_completed
        self._dispatcher.dispatch_batch(
            all_inputs, all_outputs, losses, *counters, is_training=True
        )
        return losses

    def _run_validation(self) -> dict[str, float]:
        """Unlike AllenNLP's loop, this reads each process's shard to its end."""
        if self._validation_data_loader is None:
            return {}
        self._pytorch_model.eval()
        total_loss, batch_count = 0.0, 0
        for batch in Tqdm.tqdm(self._validation_data_loader, disable=not self._primary):
            with torch.no_grad(), self.runner.autocast():
                outputs = self.model(**batch)
            total_loss += float(outputs.get("loss", 0.0))
            batch_count += 1
            counters = self._epochs_completed, batch_count
            self._dispatcher.dispatch_batch([batch], [outputs], {}, *counters, is_training=False)
        losses = compute_mean_losses(all_gather({"loss": (total_loss, batch_count)}))
        return self._get_model_metrics() | losses

    def _get_model_metrics(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.model.get_metrics(True).items()}

    def _maybe_save_checkpoint(self) -> None:
        if self._checkpointer is not None:
            # Gathered even if nothing is saved, since the processes' clocks may differ.
            self._state.gather_process_states()
            self._checkpointer.maybe_save_checkpoint(
                self, self._epochs_completed, self._batches_in_epoch_completed
            )

    @overrides
    def get_checkpoint_state(self) -> TrainerCheckpoint | None:
        if not self._primary:
            return None
        state = self._state.state_dict() | {"progress": asdict(self.progress)}
        state |= {name: getattr(self, f"_{name}") for name in _ALLENNLP_COUNTERS}
        return TrainerCheckpoint(self.model.state_dict(), state)

    @overrides
    def _maybe_restore_checkpoint(self) -> None:
        if checkpoint := self._checkpointer and self._checkpointer.load_checkpoint():
            weights, state = checkpoint
            self.model.load_state_dict(weights)
            self._state.load_state_dict(state)
            self.progress = Progress(**state["progress"])
            for name in _ALLENNLP_COUNTERS:
                setattr(self, f"_{name}", state[name])


def _add_prefix(prefix: str, metrics: dict[str, float]) -> dict[str, float]:
    return {prefix + name: value for name, value in metrics.items()}

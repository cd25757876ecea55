"""Parameter updates: optimizers, mixed precision, the step runner and weight averaging."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import torch
from allennlp.common import FromParams, Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data.data_loaders import TensorDict
from allennlp.models import Model
from allennlp.training.optimizers import Optimizer

from pas_gan.training.schedule import Step
from pas_gan.training.streams import StreamsLoader

type ModelOutputs = dict[str, Any]

_ADAM_TYPES = (torch.optim.Adam, torch.optim.AdamW)
_FUSABLE_OPTIMIZERS = {"cpu": (*_ADAM_TYPES, torch.optim.Adagrad), "cuda": _ADAM_TYPES}
_AMPERE_CAPABILITY = (8, 0)


def needs_loss_scaling(device: torch.device) -> bool:
    """Whether mixed precision on `device` is float16, in which small gradients underflow."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) < _AMPERE_CAPABILITY


def supports_mixed_precision(device: torch.device) -> bool:
    """On a CPU without bfloat16 instructions, oneDNN's LSTM raises an error under autocast."""
    if device.type != "cpu":
        return True
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def autocast(device: torch.device, enabled: bool = True) -> AbstractContextManager[Any]:
    """Return a mixed-precision context: bfloat16, else float16 on a GPU or float32 on a CPU."""
    if not (enabled and supports_mixed_precision(device)):
        return nullcontext()
    dtype = torch.float16 if needs_loss_scaling(device) else torch.bfloat16
    return torch.autocast(device.type, dtype)


def select_parameters(model: torch.nn.Module, step: Step) -> dict[str, torch.nn.Parameter]:
    """Return the trainable parameters that `step` updates, by name."""
    trainable = {name: value for name, value in model.named_parameters() if value.requires_grad}
    patterns = step.parameters or [""]
    for pattern in patterns:
        if not any(re.search(pattern, name) for name in trainable):
            raise ConfigurationError(
                f"step {step.name!r}: {pattern!r} matches no trainable parameter"
            )
    return {
        name: value
        for name, value in trainable.items()
        if any(re.search(pattern, name) for pattern in patterns)
    }


def build_optimizers(
    model: torch.nn.Module, steps: Sequence[Step], configs: Mapping[str, Lazy[Optimizer]]
) -> dict[str, Optimizer]:
    """Construct each optimizer over the parameters of all the steps that use it."""
    parameters_by_optimizer: dict[str, dict[str, torch.nn.Parameter]] = {}
    for step in steps:
        if step.optimizer not in configs:
            raise ConfigurationError(
                f"step {step.name!r} uses the optimizer {step.optimizer!r}, "
                f"but the optimizers are {sorted(configs)}"
            )
        parameters = parameters_by_optimizer.setdefault(step.optimizer, {})
        parameters.update(select_parameters(model, step))

    has_sparse_gradients = any(getattr(module, "sparse", False) for module in model.modules())
    optimizers = {}
    for name, parameters in parameters_by_optimizer.items():
        optimizer = configs[name].construct(model_parameters=list(parameters.items()))
        for group in optimizer.param_groups:
            group["initial_lr"] = group["lr"]
            # The fused kernel is three times as fast, and AllenNLP has no config key for it.
            # `fused=False` is never set, since it would disable torch's `foreach` kernels too.
            if not has_sparse_gradients and _can_fuse(optimizer, group["params"]):
                group["fused"] = True
        optimizers[name] = optimizer
    return optimizers


def _can_fuse(optimizer: Optimizer, parameters: list[torch.Tensor]) -> bool:
    return all(
        isinstance(optimizer, _FUSABLE_OPTIMIZERS.get(parameter.device.type, ()))
        for parameter in parameters
    )


@dataclass
class StepRunner:
    """Runs a step: reads its batches, computes its losses and updates its parameters.

    `wrapped_model` is `model` or its DDP wrapper. `run_custom_backward` lets callbacks run the
    backward pass, and returns whether one did.
    """

    model: Model
    wrapped_model: torch.nn.Module
    loader: StreamsLoader
    steps: Sequence[Step]
    optimizers: Mapping[str, Optimizer]
    max_gradient_norm: float | None
    autocast: Callable[[], AbstractContextManager[Any]]
    scaler: Any
    run_custom_backward: Callable[[ModelOutputs], bool]

    def __post_init__(self) -> None:
        self.trainable_parameters = [p for p in self.model.parameters() if p.requires_grad]
        self._parameters_by_step = {
            step: list(select_parameters(self.model, step).values()) for step in self.steps
        }

    def run_step(self, step: Step) -> Iterator[tuple[TensorDict, ModelOutputs, dict[str, float]]]:
        """Run each update of `step`, and yield its inputs, outputs and losses."""
        for inputs in self._iter_inputs(step):
            outputs = self._run_forward(step, inputs)
            losses = _get_finite_losses(step, outputs)
            self._update_parameters(step, outputs)
            yield inputs, outputs, losses

    def scale_learning_rates(self, factor: float) -> None:
        for optimizer in self.optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = group["initial_lr"] * factor

    def _iter_inputs(self, step: Step) -> Iterator[TensorDict]:
        def read_inputs() -> TensorDict:
            if isinstance(step.streams, str):
                return self.loader.get_next_batch(step.streams)
            return {key: self.loader.get_next_batch(name) for key, name in step.streams.items()}

        if step.split is None:
            return (read_inputs() for _ in range(step.repeat))
        with torch.no_grad(), self.autocast():
            sub_batches = getattr(self.model, step.split)(**read_inputs())
        return islice(cycle(sub_batches), step.repeat)  # a corpus's last batch may be short

    def _run_forward(self, step: Step, inputs: TensorDict) -> ModelOutputs:
        weights = step.loss_weights
        with self.autocast():
            loss_names = {"losses": list(step.losses)} if step.losses else {}
            outputs = self.wrapped_model(**inputs, **loss_names)
            penalty = self.model.get_regularization_penalty()
        for name in weights:
            if name not in outputs:
                raise ConfigurationError(f"step {step.name!r}: the model returned no {name}")
        loss = sum(weight * outputs[name] for name, weight in weights.items())
        return outputs | {"loss": loss if penalty is None else loss + penalty}

    def _update_parameters(self, step: Step, outputs: ModelOutputs) -> None:
        parameters, optimizer = self._parameters_by_step[step], self.optimizers[step.optimizer]
        # `None`, not zero: Adam's momentum would update a parameter with a zero gradient.
        for parameter in self.trainable_parameters:
            parameter.grad = None
        if not self.run_custom_backward(outputs):
            (self.scaler.scale(outputs["loss"]) if self.scaler else outputs["loss"]).backward()
        for parameter in set(self.trainable_parameters).difference(parameters):
            parameter.grad = None

        if self.scaler:
            self.scaler.unscale_(optimizer)
        if self.max_gradient_norm is not None:
            torch.nn.utils.clip_grad_norm_(parameters, self.max_gradient_norm)
        if self.scaler:
            self.scaler.step(optimizer)
            self.scaler.update()
        else:
            optimizer.step()


def _get_finite_losses(step: Step, outputs: ModelOutputs) -> dict[str, float]:
    """This is an update's only GPU synchronisation, so the backward pass overlaps with batching."""
    names = list(step.loss_weights | {"loss": 1.0})
    values = torch.stack([outputs[name].detach().float().squeeze() for name in names]).tolist()
    for name, value in zip(names, values):
        if not math.isfinite(value):
            raise FloatingPointError(
                f"{name} is {value} in step {step.name!r}; try a lower "
                f"learning rate for the optimizer {step.optimizer!r}"
            )
    return dict(zip(names, values))


@dataclass
class WeightAverage(FromParams):
    """An exponential moving average of the weights, used for validation and for the archive.

    It is updated after each cycle and reset in each phase. AllenNLP's `MovingAverage` is not used,
    because it loses its references to the parameters when a checkpoint is restored.

    # Parameters

    decay : `float`, optional (default = `0.99`)
        The maximum weight of the previous average in an update.
    """

    decay: float = 0.99

    def __post_init__(self) -> None:
        self._parameters: list[torch.Tensor] = []
        self.averages: list[torch.Tensor] = []

    def reset_averages(self, parameters: Iterable[torch.Tensor]) -> None:
        self._parameters = [parameter.data for parameter in parameters]
        self.averages = [parameter.clone() for parameter in self._parameters]

    def load_averages(self, averages: list[torch.Tensor]) -> None:
        _copy_tensors(averages, self.averages)

    def update_averages(self, cycle_index: int) -> None:
        # A lower decay in early cycles removes the bias towards the phase's initial weights.
        decay = min(self.decay, (1 + cycle_index) / (10 + cycle_index))
        for average, parameter in zip(self.averages, self._parameters):
            average.lerp_(parameter, 1 - decay)

    @contextmanager
    def apply_averages(self) -> Iterator[None]:
        """Replace the parameters with their averages inside the block."""
        backup = [parameter.clone() for parameter in self._parameters]
        _copy_tensors(self.averages, self._parameters)
        try:
            yield
        finally:
            _copy_tensors(backup, self._parameters)


def _copy_tensors(sources: list[torch.Tensor], targets: list[torch.Tensor]) -> None:
    for source, target in zip(sources, targets):
        target.copy_(source)

"""The training schedule: a list of phases, each of which repeats a cycle of steps."""

import math
from collections.abc import Mapping, Sized
from dataclasses import dataclass

from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError


@dataclass(eq=False)
class Step(FromParams):
    """One kind of parameter update.

    # Parameters

    name : `str`
        The step's name in metrics and error messages.
    streams : `str | dict[str, str]`
        The name of a stream, whose batch becomes the keyword arguments of `forward`; or a mapping
        from arguments of `forward` to stream names, for one batch from each.
    optimizer : `str`
        A key of the trainer's `optimizers`.
    losses : `dict[str, float]`, optional (default = `None`)
        Loss weights by name. `forward` receives the names as `losses`, and returns each loss as
        `NAME_loss`. By default the step minimises the model's `loss`.
    parameters : `list[str]`, optional (default = `None`)
        Regular expressions for the names of the parameters to update. The default is all of them.
    repeat : `int`, optional (default = `1`)
        The number of updates in each cycle.
    split : `str`, optional (default = `None`)
        A method of the model that splits one batch into the inputs of all `repeat` updates, so that
        computation which is independent of those updates runs once.
    """

    name: str
    streams: str | dict[str, str]
    optimizer: str
    losses: dict[str, float] | None = None
    parameters: list[str] | None = None
    repeat: int = 1
    split: str | None = None

    def __post_init__(self) -> None:
        if self.repeat < 1:
            raise ConfigurationError(
                f"step {self.name!r}: repeat must be at least 1, not {self.repeat}"
            )

    @property
    def stream_names(self) -> list[str]:
        return [self.streams] if isinstance(self.streams, str) else list(self.streams.values())

    @property
    def loss_weights(self) -> dict[str, float]:
        """The weight of each loss, by its key in the model's output."""
        weights = {f"{name}_loss": weight for name, weight in (self.losses or {}).items()}
        return weights or {"loss": 1.0}

    def count_batches(self, stream_name: str) -> int:
        """Return the number of batches that this step reads from a stream in one cycle."""
        return self.stream_names.count(stream_name) * (1 if self.split else self.repeat)


@dataclass(eq=False)
class Phase(FromParams):
    """A number of epochs, each of which repeats one cycle of steps.

    # Parameters

    name : `str`
        The phase's name in logs and metrics.
    steps : `list[Step]`
        One cycle. A phase without steps only runs callbacks and validates.
    epochs : `int`, optional (default = `1`)
        The maximum number of epochs.
    cycles : `int`, optional (default = `None`)
        The number of cycles in an epoch. By default it follows from `epoch_stream` and `passes`.
    epoch_stream : `str`, optional (default = the first stream of the first step)
        The stream whose length determines the length of an epoch.
    passes : `float`, optional (default = `1.0`)
        The number of passes over `epoch_stream` in an epoch.
    selects : `bool`, optional (default = `True`)
        Whether this phase's epochs are candidates for the archive's weights.
    keep_best : `bool`, optional (default = `False`)
        Whether the weights of this phase's best epoch are restored when it ends.
    warmup : `float`, optional (default = `0.0`)
        The fraction of the phase during which the learning rate increases linearly from zero.
    learning_rate_decay : `bool`, optional (default = `False`)
        Whether the learning rate then decreases linearly to zero.
    """

    name: str
    steps: list[Step]
    epochs: int = 1
    cycles: int | None = None
    epoch_stream: str | None = None
    passes: float = 1.0
    selects: bool = True
    keep_best: bool = False
    warmup: float = 0.0
    learning_rate_decay: bool = False

    def __post_init__(self) -> None:
        for key, count in {"epochs": self.epochs, "cycles": self.cycles}.items():
            if count is not None and count < 1:
                raise ConfigurationError(
                    f"phase {self.name!r} has {count} {key}; expected at least 1"
                )
        if self.epoch_stream and not self._count_batches(self.epoch_stream):
            raise ConfigurationError(
                f"phase {self.name!r}: no step reads its epoch_stream {self.epoch_stream!r}"
            )

    def count_cycles(self, streams: Mapping[str, Sized]) -> int:
        """Return the number of cycles in one epoch. A stream's length is its number of batches."""
        if not self.steps:
            return 0
        if self.cycles is not None:
            return self.cycles
        name = self.epoch_stream or self.steps[0].stream_names[0]
        return math.ceil(self.passes * len(streams[name]) / self._count_batches(name))

    def get_learning_rate_factor(self, cycle_index: int, cycle_count: int) -> float:
        progress = (cycle_index + 0.5) / cycle_count
        if progress < self.warmup:
            return progress / self.warmup
        return (1 - progress) / (1 - self.warmup) if self.learning_rate_decay else 1.0

    def _count_batches(self, stream_name: str) -> int:
        return sum(step.count_batches(stream_name) for step in self.steps)

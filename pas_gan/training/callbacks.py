"""Callbacks that run between phases, and the dispatch of trainer events to all callbacks."""

from dataclasses import dataclass
from typing import Any

from allennlp.data.data_loaders import TensorDict
from allennlp.nn.util import move_to_device
from allennlp.training import GradientDescentTrainer
from allennlp.training.callbacks import TrainerCallback

from pas_gan.training.distributed import broadcast_from_primary, get_rank, get_world_size


class PhaseCallback(TrainerCallback):
    """A callback that is also called at the start and end of each phase, on the primary process.

    It may change the model's weights and buffers, and call `read_from` on the trainer's streams.
    Those changes are broadcast to the other processes. `--recover` repeats a call only if no
    checkpoint was saved after it.
    """

    def on_phase_start(self, trainer: GradientDescentTrainer, phase_name: str) -> None:
        pass

    def on_phase_end(self, trainer: GradientDescentTrainer, phase_name: str) -> None:
        pass


@dataclass
class CallbackDispatcher:
    """Calls a trainer's callbacks. One cycle is reported to them as one batch."""

    trainer: GradientDescentTrainer
    callbacks: list[TrainerCallback]
    is_primary: bool

    def dispatch_phase_event(self, method_name: str, phase_name: str) -> None:
        callbacks = [callback for callback in self.callbacks if isinstance(callback, PhaseCallback)]
        if get_rank() == 0:
            for callback in callbacks:
                getattr(callback, method_name)(self.trainer, phase_name)
        if callbacks and get_world_size() > 1:
            self._synchronize_with_primary()

    def dispatch_epoch(self, epoch: int, metrics: dict[str, Any]) -> None:
        for callback in self.callbacks:
            callback.on_epoch(
                self.trainer, metrics=metrics, epoch=epoch, is_primary=self.is_primary
            )

    def dispatch_batch(
        self,
        inputs: list[TensorDict],
        outputs: list[dict[str, Any]],
        metrics: dict[str, float],
        epoch: int,
        batch_number: int,
        is_training: bool,
    ) -> None:
        arguments = inputs, outputs, metrics, epoch, batch_number, is_training, self.is_primary
        for callback in self.callbacks:
            callback.on_batch(self.trainer, *arguments)

    def dispatch_backward(self, outputs: dict[str, Any]) -> bool:
        """Return whether a callback ran the backward pass."""
        backward_called = False
        for callback in self.callbacks:
            backward_called |= callback.on_backward(self.trainer, outputs, backward_called)
        return backward_called

    def _synchronize_with_primary(self) -> None:
        model, streams = self.trainer.model, self.trainer.data_loader.streams
        weights, paths = broadcast_from_primary(
            (
                move_to_device(dict(model.state_dict()), -1),
                {name: stream.path for name, stream in streams.items()},
            )
        )
        model.load_state_dict(weights)
        for name, path in paths.items():
            if streams[name].path != path:
                streams[name].read_from(path)

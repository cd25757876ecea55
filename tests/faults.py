"""Callbacks that make a training process fail."""

import atexit
import os
import signal
from pathlib import Path

from allennlp.training.callbacks import TrainerCallback


class SimulatedCrash(Exception):
    pass


@TrainerCallback.register("crash", exist_ok=True)
class CrashCallback(TrainerCallback):
    """Raises after `CRASH_AFTER` cycles, or sends SIGKILL after `KILL_AFTER` cycles.

    These are environment variables, since a recovered run must have the same config.
    """

    def on_batch(self, trainer, *args, **kwargs):
        cycle_count = str(trainer._total_batches_completed)
        if cycle_count == os.environ.get("CRASH_AFTER"):
            raise SimulatedCrash
        if cycle_count == os.environ.get("KILL_AFTER"):
            os.kill(os.getpid(), signal.SIGKILL)


@TrainerCallback.register("gloo_thread_check", exist_ok=True)
class GlooThreadCheck(TrainerCallback):
    """Fails a process whose Gloo threads outlive Python. They abort it only intermittently."""

    def __init__(self, serialization_dir: str) -> None:
        super().__init__(serialization_dir)
        atexit.register(exit_if_gloo_is_running)


def exit_if_gloo_is_running():
    if any("gloo" in name.read_text() for name in Path("/proc/self/task").glob("*/comm")):
        os._exit(3)

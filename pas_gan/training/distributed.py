"""Collective operations of a distributed run. Each also works in a single process."""

import atexit
import gc
from typing import Any

import torch.distributed as dist
from allennlp.common.util import is_distributed


def get_world_size() -> int:
    return dist.get_world_size() if is_distributed() else 1


def get_rank() -> int:
    return dist.get_rank() if is_distributed() else 0


def get_shard[Value](items: list[Value]) -> list[Value]:
    """Return the items that this process is responsible for."""
    return items[get_rank() :: get_world_size()]


def all_gather[Value](value: Value) -> list[Value]:
    """Return every process's `value`, ordered by rank."""
    if not is_distributed():
        return [value]
    values: list[Any] = [None] * get_world_size()
    dist.all_gather_object(values, value)
    return values


def broadcast_from_primary[Value](value: Value) -> Value:
    values = [value]
    if is_distributed():
        dist.broadcast_object_list(values)
    return values[0]


def wait_at_barrier() -> None:
    if is_distributed():
        dist.barrier()


def destroy_group_at_exit() -> None:
    """AllenNLP never destroys the group, and a Gloo thread that outlives Python can abort it."""
    if is_distributed() and dist.get_backend() == "gloo":
        atexit.register(_destroy_group)


def _destroy_group() -> None:
    # Collect the DDP wrapper first: only the group's own destructor releases the GIL, which the
    # threads that it joins may need.
    gc.collect()
    if dist.is_initialized():
        dist.destroy_process_group()

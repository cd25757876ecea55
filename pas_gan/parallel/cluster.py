"""Run work on a Dask cluster: an ordered `map`, or a resumable job with one task for each file.

A lost worker or scheduler raises an error after a timeout; it never blocks forever.
"""

import logging
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pas_gan.io.cache import compute_cache_key
from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath
from pas_gan.io.output import remove_stale_partials
from pas_gan.io.protection import protect_outputs, validate_inputs
from pas_gan.io.records import Source
from pas_gan.io.table_output import is_workbook_path
from pas_gan.io.terminal import get_logger, show_progress
from pas_gan.parallel.job import Job, open_job_output, run_job

if TYPE_CHECKING:
    from distributed import Client, Future

logger = get_logger(__name__)

FIRST_WORKER_TIMEOUT_SECONDS = 600.0
LOST_WORKERS_TIMEOUT_SECONDS = 30.0
_POLL_INTERVAL_SECONDS = 0.2
_FETCH_TIMEOUT_SECONDS = 60

_MARKER_DIRECTORY = ".pas-gan-finished"
_MAX_FILES_IN_MESSAGE = 20


class Cluster:
    """A Dask client that times out when the cluster has no workers."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._has_had_worker = False
        self._last_worker_time = time.monotonic()
        self._timeout_cause: str | None = None
        if not self.count_threads():
            logger.info("waiting up to %d seconds for a worker", FIRST_WORKER_TIMEOUT_SECONDS)

    def count_threads(self) -> int:
        """Return the number of tasks that the cluster can currently run at once."""
        count = 0
        if self._client.status == "running":
            with suppress(OSError):
                count = sum(self._client.nthreads().values())
        if count:
            self._has_had_worker, self._last_worker_time = True, time.monotonic()
        return count

    def upload_value(self, value: object) -> Future:
        """Send `value` once, as a task: Dask can rerun that, but scattered data can be lost."""
        return self.submit_task(pickle.loads, pickle.dumps(value))

    def submit_task(self, function: Callable[..., object], *arguments: object) -> Future:
        return self._client.submit(function, *arguments, pure=False)

    def wait_for_task(self, future: Future) -> str | None:
        """Wait until the task ends or times out. Return the cause of its failure, or `None`."""
        import distributed

        while (status := future.status) in ("pending", "lost") and not self._timeout_cause:
            with suppress(Exception):  # `future.status` reports every outcome
                distributed.wait(future, timeout=_POLL_INTERVAL_SECONDS)
            if self._has_had_worker:
                timeout, cause = LOST_WORKERS_TIMEOUT_SECONDS, "every worker was lost"
            else:
                timeout, cause = FIRST_WORKER_TIMEOUT_SECONDS, "no worker joined the cluster"
            if not self.count_threads() and time.monotonic() - self._last_worker_time > timeout:
                self._timeout_cause = cause
        if status == "finished":
            return None
        if status != "error":  # a cancelled or lost future has no exception
            return self._timeout_cause or "the task was cancelled, or the scheduler was lost"
        error = future.exception()
        if isinstance(error, distributed.KilledWorker):
            return "its workers were killed, perhaps for lack of memory"
        return str(error) if isinstance(error, InputError | OSError) else repr(error)

    def fetch_result(self, future: Future) -> Any:
        """Return the task's result, waiting again if its worker dies during the transfer."""
        import distributed

        while not (cause := self.wait_for_task(future)):
            with suppress(distributed.TimeoutError, distributed.CancelledError):
                return future.result(timeout=_FETCH_TIMEOUT_SECONDS)
        raise InputError(f"a task on the cluster failed: {cause}")


@contextmanager
def connect_to_cluster(address: str) -> Iterator[Cluster]:
    """Connect to a scheduler. Dask's logs are disabled, since every failure becomes an error."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "dask[distributed]"') from None

    dask_loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    levels = [dask_logger.level for dask_logger in dask_loggers]
    for dask_logger in dask_loggers:
        dask_logger.setLevel(logging.CRITICAL + 1)
    try:
        try:
            client = Client(address)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot connect to a Dask scheduler ({error})", address) from None
        with warnings.catch_warnings(), client:
            # `upload_value` puts the model in the task graph deliberately.
            warnings.filterwarnings("ignore", "Sending large graph")
            yield Cluster(client)
    finally:
        for dask_logger, level in zip(dask_loggers, levels):
            dask_logger.setLevel(level)


def map_on_cluster[Item, Result](
    address: str, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`map`, in order and in bounded memory. Each worker receives `function` once."""
    with connect_to_cluster(address) as cluster:
        uploaded_function = cluster.upload_value(function)
        pending: deque[Future] = deque()
        for item in items:
            # `partial` hides the item from Dask, which would search a list or a tuple for tasks.
            pending.append(cluster.submit_task(partial(_apply_function, item), uploaded_function))
            if len(pending) > 2 * max(cluster.count_threads(), 1):
                yield cluster.fetch_result(pending.popleft())
        while pending:
            yield cluster.fetch_result(pending.popleft())


def _apply_function[Item, Result](item: Item, function: Callable[[Item], Result]) -> Result:
    return function(item)


@dataclass
class FileTask:
    """Runs a job on one source. The workers must share the client's file system.

    On success `key`, a hash of the settings and of the source's size and modification time, is
    written to `marker_path`. A later run with the same key skips the task.
    """

    source: Source
    output_path: Path
    marker_path: Path
    key: str

    def is_finished(self) -> bool:
        try:
            return self.output_path.is_file() and self.marker_path.read_bytes() == self.key.encode()
        except FileNotFoundError:
            return False

    def run_job(self, job: Job) -> None:
        if self.is_finished():  # Dask reruns the finished tasks of a worker that dies
            return
        self.marker_path.unlink(missing_ok=True)
        is_workbook = is_workbook_path(self.output_path)
        with open_job_output(self.output_path, is_workbook, [self.source.path]) as output:
            run_job(job, [self.source], output, progress=False)
        self.marker_path.write_text(self.key)


def plan_tasks(
    sources: Sequence[Source],
    output_directory: Path,
    suffix: str,
    settings: Any,
    model_paths: Sequence[StrPath],
) -> list[FileTask]:
    """Create a task for each source, which writes its name plus `suffix` in `output_directory`.

    A finished task runs again if `settings` or the content of `model_paths` has changed.
    """
    job_key = compute_cache_key(settings, model_paths)
    tasks: dict[Path, FileTask] = {}
    for source in sources:
        path = Path(source.path)
        name = f"{path.relative_to(source.directory or path.parent)}{suffix}"
        output_path = (output_directory / name).absolute()
        if output_path in tasks:
            other_name = tasks[output_path].source.name
            raise InputError(f"has the same name as {other_name}; rename one", path)
        # A worker has its own working directory.
        task_source = replace(source, path=str(path.absolute()), label=source.name, id_prefix="")
        status = path.stat()
        key = compute_cache_key([task_source, status.st_size, status.st_mtime_ns, job_key])
        marker_path = (output_directory / _MARKER_DIRECTORY / name).absolute()
        tasks[output_path] = FileTask(task_source, output_path, marker_path, key)
    with protect_outputs(*tasks):
        validate_inputs(*model_paths, *(source.path for source in sources))
    return list(tasks.values())


def run_on_cluster(address: str, job: Job, tasks: Sequence[FileTask]) -> None:
    """Run the unfinished tasks. Raise `InputError` unless every output is then visible here."""
    remaining = [task for task in tasks if not task.is_finished()]
    logger.info("%d of %d files are already done", len(tasks) - len(remaining), len(tasks))
    if not remaining:
        return
    directories = {
        path.parent for task in remaining for path in (task.output_path, task.marker_path)
    }
    causes = []
    with connect_to_cluster(address) as cluster, show_progress(len(remaining), "file") as advance:
        for directory in directories:
            directory.mkdir(parents=True, exist_ok=True)
        uploaded_job = cluster.upload_value(job)
        for future in [cluster.submit_task(task.run_job, uploaded_job) for task in remaining]:
            causes.append(cluster.wait_for_task(future))
            advance(1)
    for directory in directories:
        remove_stale_partials(directory)  # listing a directory also refreshes NFS's cache of it
    failures = [(task, cause) for task, cause in zip(remaining, causes) if not task.is_finished()]
    if failures:
        names = ", ".join(task.source.name for task, _ in failures[:_MAX_FILES_IN_MESSAGE])
        if len(failures) > _MAX_FILES_IN_MESSAGE:
            names += f" and {len(failures) - _MAX_FILES_IN_MESSAGE} more"
        cause = failures[0][1] or "its output is missing; the workers must share this file system"
        raise InputError(
            f"{len(failures)} of {len(tasks)} files failed, first: {cause}. "
            f"There is no new result for {names}; run the same command to retry only those"
        )

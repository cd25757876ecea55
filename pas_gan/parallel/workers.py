"""An order-preserving `map` over worker processes, in bounded memory.

Each worker has its own pipe, which closes when the worker dies. The pools of the standard library
share one result pipe, and block forever on a partial message whose writer was killed.
"""

import logging
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pas_gan.io.protection import get_umask

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

# A task's result or exception, and the records that it logged.
type _Response = tuple[Any, Exception | None, list[logging.LogRecord]]

_package_logger = logging.getLogger("pas_gan")


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], worker_count: int = 1
) -> Generator[Result]:
    """`map` on `worker_count` processes. Each receives `function`, and any model in it, once.

    Log records and exceptions reach the calling process in the order of `items`.
    """
    if worker_count == 1:
        yield from map(function, items)
        return
    # These are slow to import.
    import multiprocessing
    from concurrent.futures import Future, ThreadPoolExecutor
    from queue import SimpleQueue

    context: Any = multiprocessing.get_context("fork" if is_fork_safe() else None)
    if context.get_start_method() != "fork":
        function = _PickledFunction(function)
    settings = get_umask(), _package_logger.getEffectiveLevel()
    processes = []
    idle_connections: SimpleQueue[Connection] = SimpleQueue()
    executor = ThreadPoolExecutor(worker_count)  # starts no thread before the first `submit`
    pending: deque[Future[_Response]] = deque()

    def call_worker(item: Item) -> _Response:
        connection = idle_connections.get()
        try:
            connection.send(item)
            return connection.recv()
        except EOFError, OSError:
            raise ChildProcessError("a worker was killed, perhaps for lack of memory") from None
        finally:
            idle_connections.put(connection)

    try:
        for _ in range(worker_count):
            parent_end, worker_end = context.Pipe()
            with worker_end:
                arguments = function, worker_end, *settings
                process = context.Process(target=_run_worker, args=arguments, daemon=True)
                process.start()
            processes.append(process)
            idle_connections.put(parent_end)
        for item in items:
            pending.append(executor.submit(call_worker, item))
            if len(pending) > 2 * worker_count:
                yield _unpack_response(pending.popleft().result())
        while pending:
            yield _unpack_response(pending.popleft().result())
    finally:
        for process in processes:
            process.kill()
        executor.shutdown(cancel_futures=True)
        for process in processes:
            process.join()


def is_fork_safe() -> bool:
    """Whether this is a Linux process that is single-threaded at the moment of a fork.

    Forked workers share the loaded model, and start in a fraction of the time of Python's default
    start method. Forking with other threads running can deadlock, and is deprecated.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        return False
    try:
        extra_thread_count = len(os.listdir("/proc/self/task")) - 1
    except OSError:
        return False
    if not extra_thread_count:
        return True
    from threadpoolctl import threadpool_info  # slow to import

    # OpenBLAS joins its own threads in a `pthread_atfork` handler.
    return extra_thread_count == sum(
        pool["num_threads"] - 1
        for pool in threadpool_info()
        if (pool["internal_api"], pool.get("threading_layer")) == ("openblas", "pthreads")
    )


def _unpack_response(response: _Response) -> Any:
    result, error, records = response
    for record in records:
        logging.getLogger(record.name).handle(record)
    if error:
        raise error
    return result


class _PickledFunction:
    """A function that is unpickled on its first call.

    Workers then load their models in parallel, and report a failure to load like any other error.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        from multiprocessing.reduction import ForkingPickler

        self._data = bytes(ForkingPickler.dumps(function))

    @cached_property
    def _function(self) -> Callable[[Any], Any]:
        import pickle

        return pickle.loads(self._data)

    def __call__(self, item: Any) -> Any:
        return self._function(item)


class _RecordBuffer(logging.Handler):
    """Collects a worker's log records, formatted so that they can be pickled."""

    def __init__(self) -> None:
        super().__init__()
        self.records: list[logging.LogRecord] = []

    def emit(self, record: logging.LogRecord) -> None:
        record.msg, record.args, record.exc_info = record.getMessage(), (), None
        self.records.append(record)


def _run_worker(
    function: Callable[[Any], Any], connection: Connection, umask: int, log_level: int
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # A fork server's children inherit the server's state, not the parent's.
    os.umask(umask)
    buffer = _RecordBuffer()
    _package_logger.handlers, _package_logger.propagate = [buffer], False
    _package_logger.setLevel(log_level)
    try:
        while True:
            connection.send((*_call_function(function, connection.recv()), buffer.records))
            buffer.records.clear()
    finally:
        os._exit(1)  # without a traceback: the parent reports the lost worker


def _call_function(function: Callable[[Any], Any], item: Any) -> tuple[Any, Exception | None]:
    try:
        return function(item), None
    except Exception as error:
        import traceback

        # Notes are pickled with an exception, and its traceback is not.
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return None, error


def _exit_with_parent() -> None:
    """The workers of a killed parent would otherwise block forever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)

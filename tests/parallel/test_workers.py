import logging
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading

import pytest

from pas_gan.bundled import FIXTURES
from pas_gan.io.errors import InputError
from pas_gan.io.protection import get_umask
from pas_gan.io.terminal import get_logger
from pas_gan.parallel import workers
from pas_gan.parallel.workers import map_in_processes
from tests.support import run_pas_gan


def test_killed_worker_is_reported_and_the_others_are_terminated():
    """Results exceed the pipe's capacity, so many workers are killed in mid-message."""
    rng = random.Random(0)
    for _ in range(30):
        results = map_in_processes(bytes, iter(lambda: 2_000_000, None), worker_count=2)
        earlier_processes = set(multiprocessing.active_children())
        next(results)
        processes = sorted(
            set(multiprocessing.active_children()) - earlier_processes, key=lambda p: p.pid
        )
        arguments = [rng.choice(processes).pid, signal.SIGKILL]
        (kill_timer := threading.Timer(rng.random() / 200, os.kill, arguments)).start()
        with pytest.raises(ChildProcessError, match="a worker was killed"):
            for result in results:
                assert len(result) == 2_000_000
        kill_timer.join()
        assert not any(worker.is_alive() for worker in processes)


def raise_on_three(number):
    if number == 3:
        raise InputError("bad", "a.txt", 3)
    return number


def test_exception_is_raised_after_the_earlier_results():
    results = map_in_processes(raise_on_three, range(20), worker_count=2)
    assert [next(results) for _ in range(3)] == [0, 1, 2]
    with pytest.raises(InputError) as caught:
        next(results)
    assert str(caught.value) == "a.txt:3: bad"


def log_and_get_umask(number):
    get_logger("pas_gan.test").info("item %d", number)
    return get_umask()


@pytest.mark.parametrize("is_forked", [True, False])
def test_workers_use_the_parents_umask_and_log_handlers(monkeypatch, caplog, is_forked):
    if not is_forked:
        monkeypatch.setattr(workers, "is_fork_safe", lambda: False)
    list(map_in_processes(abs, range(2), worker_count=2))  # a fork server keeps the earlier umask
    caplog.set_level(logging.INFO, "pas_gan")
    umask = os.umask(0o057)
    try:
        assert list(map_in_processes(log_and_get_umask, range(9), worker_count=2)) == [0o057] * 9
    finally:
        os.umask(umask)
    assert caplog.messages == [f"item {number}" for number in range(9)]


@pytest.mark.parametrize(
    ("command", "path"), [("segment", "cws/garden_raw.txt"), ("analyze", "ja/raw.txt")]
)
@pytest.mark.parametrize("thread_count", ["1", "2"])
def test_commands_fork_without_a_deprecation_warning(command, path, thread_count):
    program = (
        "import os, sys; from pas_gan.cli.main import main\n"
        "os.register_at_fork(after_in_parent=lambda: print('forked', file=sys.stderr))\n"
        "sys.exit(main())"
    )
    options = ["-W", "always:This process:DeprecationWarning", "-c", program]
    result = subprocess.run(
        [sys.executable, *options, command, FIXTURES / path, "--workers", "2"],
        capture_output=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": thread_count},
    )
    assert result.stderr == b"forked\n" * 2
    assert result.stdout == run_pas_gan(command, FIXTURES / path).stdout


def test_multithreaded_process_is_not_forked():
    program = (
        "import _thread, time; from pas_gan.parallel.workers import is_fork_safe\n"
        "print(is_fork_safe()); _thread.start_new_thread(time.sleep, (9,)); print(is_fork_safe())"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"True", b"False"]


@pytest.mark.parametrize("start_method", ["fork", "forkserver", "spawn"])
def test_workers_exit_when_the_parent_is_killed(start_method):
    program = (
        f"import multiprocessing, os; multiprocessing.set_start_method({start_method!r})\n"
        "from pas_gan.parallel import workers; workers.is_fork_safe = lambda: False\n"
        "for result in workers.map_in_processes(abs, range(9), 2): os.kill(os.getpid(), 9)"
    )
    # The captured pipes close only when the workers, which inherited them, have exited too.
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (-signal.SIGKILL, b"")

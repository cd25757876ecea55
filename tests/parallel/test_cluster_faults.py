"""Fault tolerance on a local Dask cluster whose workers are killed with SIGKILL."""

import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial

import dask
import pytest
from distributed import LocalCluster

from pas_gan.io.errors import InputError
from pas_gan.io.sources import find_sources
from pas_gan.parallel import cluster
from pas_gan.parallel.cluster import plan_tasks, run_on_cluster
from tests.parallel.jobs import WorkerKillingJob
from tests.support import wait_until


def start_local_cluster(worker_count, **options):
    return LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        **options,
    )


def start_worker(address):
    options = ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
    return subprocess.Popen([sys.executable, "-m", "dask", "worker", address, *options])


@contextmanager
def supervise_worker(address):
    """Restart one worker whenever it dies. Dask's nanny stops if one dies during start-up."""
    stop_event = threading.Event()

    def restart_worker():
        while not stop_event.wait(0.5):
            with start_worker(address) as worker:
                while worker.poll() is None and not stop_event.wait(0.05):
                    pass
                worker.kill()

    (supervisor := threading.Thread(target=restart_worker)).start()
    try:
        yield
    finally:
        stop_event.set()
        supervisor.join()


@pytest.fixture
def run_files(tmp_path):
    def run_files(address, texts):
        (tmp_path / "in").mkdir(exist_ok=True)
        for name, text in texts.items():
            (tmp_path / "in" / name).write_text(str(text))
        tasks = plan_tasks(find_sources([tmp_path / "in"]), tmp_path / "out", "", [], [])
        run_on_cluster(address, WorkerKillingJob(), tasks)

    return run_files


def read_outputs(tmp_path):
    return {path.name: path.read_text() for path in (tmp_path / "out").iterdir() if path.is_file()}


def test_all_files_finish_on_a_cluster_that_starts_empty_and_loses_workers(run_files, tmp_path):
    triggers = [tmp_path / f"trigger{number}" for number in range(4)]
    for trigger in triggers:
        trigger.touch()
    texts = {"a": "one", "z": "two"} | {path.name: str(path) for path in triggers}
    # Dask counts a failure for every task that was queued on a worker that died.
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 9}),
        start_local_cluster(0) as local_cluster,
        supervise_worker(local_cluster.scheduler_address),
    ):
        run_files(local_cluster.scheduler_address, texts)
    assert not any(trigger.exists() for trigger in triggers)
    assert read_outputs(tmp_path) == texts


def test_map_preserves_order_when_a_worker_dies(tmp_path):
    (trigger := tmp_path / "trigger").touch()
    items = ["a", "b", str(trigger), "c", "d"]
    with start_local_cluster(1) as local_cluster:
        map_items = partial(cluster.map_on_cluster, local_cluster.scheduler_address)
        assert list(map_items(WorkerKillingJob().process_unit, items)) == items
        assert list(map_items(len, [(abs, -1), []])) == [2, 0]
        with pytest.raises(InputError, match="failed: ValueError"):
            list(map_items(int, items))
    assert not trigger.exists()


def test_file_that_kills_every_worker_is_reported(run_files, tmp_path):
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        start_local_cluster(1) as local_cluster,
        pytest.raises(InputError, match=r"1 of 1 .* were killed.* no new result for \S*in/bad;"),
    ):
        run_files(local_cluster.scheduler_address, {"bad": "poison"})
    assert read_outputs(tmp_path) == {}


def test_missing_workers_or_scheduler_time_out(run_files, monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_WORKER_TIMEOUT_SECONDS", 0.3)
    with start_local_cluster(0, processes=False, protocol="tcp") as local_cluster:
        with pytest.raises(InputError, match=r"2 of 2 .* no worker joined.*in/a, \S*in/b;"):
            run_files(local_cluster.scheduler_address, {"a": "one", "b": "two"})
        monkeypatch.setattr(cluster, "FIRST_WORKER_TIMEOUT_SECONDS", 20)

        def close_during_job():
            wait_until(lambda: len(local_cluster.scheduler.tasks) == 3)  # the model, and two files
            local_cluster.close()

        wait_until(lambda: not local_cluster.scheduler.tasks)
        (close_thread := threading.Thread(target=close_during_job)).start()
        with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
            with pytest.raises(InputError, match="2 of 2 files failed"):
                run_files(local_cluster.scheduler_address, {})
            close_thread.join()


def test_loss_of_the_last_worker_times_out(run_files, monkeypatch):
    monkeypatch.setattr(cluster, "LOST_WORKERS_TIMEOUT_SECONDS", 0.3)
    with start_local_cluster(0) as local_cluster, start_worker(local_cluster.scheduler_address):
        local_cluster.wait_for_workers(1)
        with pytest.raises(InputError, match="every worker was lost"):
            run_files(local_cluster.scheduler_address, {"bad": "poison"})

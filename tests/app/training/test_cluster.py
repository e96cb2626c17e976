"""A real Dask scheduler with two worker processes, on loopback."""

import os
import signal
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from app.errors import Unavailable
from app.service import Service
from app.training import cluster
from app.training.cluster import open_mapper
from app.training.versions import open_store
from models import storage
from models.arrays import frozen
from models.base import FitError
from models.parallel import available_threads
from tests.support.databases import settings_for
from tests.support.servers import free_port, running, wait_for
from tests.support.training import configure, plant, situation, train

pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

DASK = [sys.executable, "-m", "dask"]
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """Each worker has a nanny, which replaces it when it dies."""
    settings, port = settings_for(tmp_path_factory.mktemp("dask")), str(free_port())
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        scheduler = stack.enter_context(running(settings, "scheduler", "--port", port, *LOCAL, command=DASK))
        stack.enter_context(
            running(settings, "worker", address, "--nworkers=2", "--nthreads=1", *LOCAL, command=DASK)
        )
        wait_for(lambda: scheduler.log().count("Register worker") == 2)
        yield address


@pytest.fixture
def clustered(sqlite_settings, address):
    return sqlite_settings.model_copy(update={"dask_address": address})


@dataclass
class KillsItsWorkerOnce:
    function: object
    marker: Path

    def __call__(self, task):
        try:
            self.marker.touch(exist_ok=False)
        except FileExistsError:
            return self.function(task)
        os.kill(os.getpid(), signal.SIGKILL)


@dataclass
class Probe:
    data: np.ndarray

    def __call__(self, task):
        if task < 0:
            raise FitError("diverged")
        return self.data[task], self.data.flags.writeable, os.getpid()


def checksums(service, tmp_path, label):
    """Of every array and value of the live hybrid."""
    state = situation(service).state
    version = open_store(service.settings, state.database_id).load(state.active_version)
    storage.save((version.hybrid, version.validation), tmp_path / label)
    return (tmp_path / label / storage.MANIFEST).read_text()


def test_results_keep_their_order_and_errors_their_kind(clustered):
    probe = Probe(frozen(np.arange(1_000_000)))
    with open_mapper(clustered) as mapper:
        values, writeable, processes = zip(*mapper(probe, range(40)), strict=True)
        with pytest.raises(FitError, match="diverged"):
            list(mapper(probe, [-1]))
    assert (values, set(writeable)) == (tuple(range(40)), {False})
    assert len(set(processes) - {os.getpid()}) == 2


def test_training_gives_the_local_result_also_when_a_worker_is_killed(
    clustered, embedded, tmp_path, monkeypatch
):
    plant(embedded)
    configure(embedded, models=None)
    # The last bit of a BLAS result depends on its threads, which other tests change.
    threadpool_limits(available_threads(), user_api="blas")
    train(embedded)
    local = checksums(embedded, tmp_path, "local")
    plain, marker = cluster._map_on_cluster, tmp_path / "killed"
    monkeypatch.setattr(
        cluster,
        "_map_on_cluster",
        lambda client, function, tasks: plain(client, KillsItsWorkerOnce(function, marker), tasks),
    )
    with Service.open(clustered) as service:
        train(service)
    assert marker.exists()
    assert checksums(embedded, tmp_path, "cluster") == local


def test_a_scheduler_that_is_not_there_is_named(sqlite_settings, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    settings = sqlite_settings.model_copy(update={"dask_address": f"tcp://127.0.0.1:{free_port()}"})
    with pytest.raises(Unavailable, match="MEDLEY_DASK_ADDRESS"), open_mapper(settings):
        pass

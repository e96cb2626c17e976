"""A real Dask scheduler with two worker processes, on loopback."""

import os
import signal
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

from app.cli.main import cli
from app.errors import Unavailable
from app.service import Service
from app.training import cluster
from app.training.cluster import open_mapper
from app.training.studies import study_stored
from app.versions.store import open_store
from models.base import FitError
from models.evaluation.study import Study
from models.kernels.arrays import frozen
from models.kernels.parallel import available_threads
from models.storage import folder as storage
from tests.support.databases import settings_for
from tests.support.servers import free_port, running, wait_for
from tests.support.training import configure, situation, train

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
        with suppress(FileExistsError):
            self.marker.touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return self.function(task)


@dataclass
class Probe:
    data: np.ndarray

    def __call__(self, task):
        if task < 0:
            raise FitError("diverged")
        return self.data[task], self.data.flags.writeable, os.getpid()


def test_results_keep_their_order_and_errors_their_kind(clustered):
    probe = Probe(frozen(np.arange(1_000_000)))
    with open_mapper(clustered) as mapper:
        values, writeable, processes = zip(*mapper(probe, range(40)), strict=True)
        with pytest.raises(FitError, match="diverged"):
            list(mapper(probe, [-1]))
    assert (values, set(writeable)) == (tuple(range(40)), {False})
    assert len(set(processes) - {os.getpid()}) == 2


def train_the_default(service, tmp_path):
    """Every array's checksum and every value of the version's models."""
    configure(service, models=None)
    store = open_store(service.settings, situation(service).state.database_id)
    version = store.load(train(service).result["version"])
    storage.save((version.hybrid, version.validation), tmp_path / version.name)
    return (tmp_path / version.name / storage.MANIFEST).read_text()


def study_folds(service, _):
    report = study_stored(service, Study(folds=3), lambda share, stage: None)
    return report.rating, report.ranking


def recommend_all(service, tmp_path):
    environment, file = service.settings.environment(), tmp_path / "lists.csv"
    assert CliRunner().invoke(cli, ["recommend", "--all", "-o", str(file)], env=environment).exit_code == 0
    return file.read_text()


@pytest.mark.parametrize("work", [train_the_default, study_folds, recommend_all])
def test_results_are_the_local_ones_also_when_a_worker_is_killed(
    work, clustered, trained, tmp_path, monkeypatch
):
    # The last bit of a BLAS result depends on its threads, which other tests change.
    threadpool_limits(available_threads(), user_api="blas")
    local = work(trained, tmp_path)
    plain, marker = cluster._map_on_cluster, tmp_path / "killed"
    monkeypatch.setattr(
        cluster,
        "_map_on_cluster",
        lambda client, function, tasks: plain(client, KillsItsWorkerOnce(function, marker), tasks),
    )
    with Service.open(clustered) as service:
        assert work(service, tmp_path) == local
    assert marker.exists()


def test_tuning_runs_its_trials_on_the_cluster(clustered, trained, monkeypatch):
    plain, functions = cluster._map_on_cluster, []

    def noting(client, function, tasks):
        functions.append(type(function).__module__)
        return plain(client, function, tasks)

    monkeypatch.setattr(cluster, "_map_on_cluster", noting)
    with Service.open(clustered) as service:
        train(service, tune_seconds=3)
    assert "models.training.tuning" in functions


def test_a_scheduler_that_is_not_there_is_named(sqlite_settings, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    settings = sqlite_settings.model_copy(update={"dask_address": f"tcp://127.0.0.1:{free_port()}"})
    with pytest.raises(Unavailable, match="MEDLEY_DASK_ADDRESS"), open_mapper(settings):
        pass

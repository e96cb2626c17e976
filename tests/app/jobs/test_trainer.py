"""The trainer with real processes."""

import io
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import psutil
import pytest

from app.db.control import jobs
from app.ingest.options import ImportOptions
from app.jobs import heartbeat
from app.jobs.imports import queue_import
from app.jobs.maintenance import Maintenance
from app.jobs.runner import Runner
from app.versions.schedule import request_training
from tests.support.servers import MEDLEY, is_gone, running, serve, wait_for
from tests.support.training import configure, expire_leases, plant, run_jobs, situation, train

# Runs the queued job, and dies just before the named function.
DIE_AT = """
import importlib, os, signal, sys
from app.service import Service
from tests.support.training import run_jobs

module, name = sys.argv[1].rsplit(".", 1)
setattr(importlib.import_module(module), name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
run_jobs(Service.open())
"""


def read(service, job):
    with service.database.read() as connection:
        return jobs.read_job(connection, job.id)


def queue_endless_run(service):
    configure(service, models={"mf": {"kind": "mf", "factors": 200, "epochs": 10_000}})
    return request_training(service.database, tune_seconds=3600)


@pytest.mark.slow
@pytest.mark.parametrize(
    "moment",
    [
        "app.db.reads.snapshot.read_interactions",
        "app.training.run.second_fit",
        "numpy.lib.format.write_array_header_1_0",
        "app.training.run.publish",
        "app.db.control.state.set_active_version",
    ],
)
def test_killed_at_any_stage_the_old_version_stays_live_and_the_job_runs_again(service, moment):
    plant(service)
    train(service)
    before, job = situation(service).versions, request_training(service.database)
    with running(service.settings, moment, command=[sys.executable, "-c", DIE_AT]) as doomed:
        assert doomed.process.wait() == -signal.SIGKILL
    assert situation(service).versions == before == [situation(service).live]
    expire_leases(service.database)
    [again] = run_jobs(service)
    assert (again.id, again.attempt, again.result["version"]) == (job.id, 2, situation(service).live.name)
    assert len(list((service.settings.data_dir / "versions").iterdir())) == 2


@pytest.mark.slow
def test_a_worker_dies_with_its_trainer_and_another_trainer_takes_over(service):
    plant(service)
    job = queue_endless_run(service)
    with running(service.settings, "trainer") as first:
        wait_for(lambda: read(service, job).progress > 0)
        [worker] = first.descendants()
        assert worker.nice() > psutil.Process(first.process.pid).nice()
        with running(service.settings, "trainer") as second:
            upload = queue_import(
                service, "ratings", ImportOptions(), io.BytesIO(b"user,item,rating\na,b,3\n")
            )
            wait_for(lambda: read(service, upload).status == "succeeded", what="an import beside the fit")
            assert read(service, job).attempt == 1
            first.process.kill()
            wait_for(lambda: is_gone(worker))
            expire_leases(service.database)
            wait_for(lambda: read(service, job).attempt == 2)
            second.process.terminate()
            assert second.process.wait() == 0
    assert read(service, job).status == "queued"


def test_a_dead_worker_is_replaced_and_cancelling_ends_its_process(trained):
    job, workers = queue_endless_run(trained), []
    others = psutil.Process().children()

    def interfere(seen):
        [worker] = [child for child in psutil.Process().children() if child not in others]
        workers.append(worker)
        if seen.attempt == 1:
            worker.kill()
        else:
            with trained.database.write() as connection:
                jobs.cancel(connection, job.id)

    with closing(Runner(trained, "fits", threading.Event())) as runner:
        assert runner.step(watch=interfere).status == "queued"
        assert runner.step(watch=interfere).status == "cancelled"
        assert len(set(workers)) == 2
        assert all(map(is_gone, workers))
    Maintenance(trained).step()
    assert len(situation(trained).versions) == 1


@pytest.mark.slow
def test_serve_trains_by_itself_and_the_command_works_beside_it(embedded):
    plant(embedded)
    with serve(embedded.settings) as server:
        wait_for(lambda: server.client.get("/recommend/1").json()["source"] == "personal")
        done = subprocess.run(
            [*MEDLEY, "train"], env=embedded.settings.environment(), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        live = situation(embedded).live.name
        assert f"Version {live} is live" in done.stdout
        wait_for(lambda: server.client.get("/recommend/1").json()["model_version"] == live)
    assert [job.status for job in situation(embedded).runs] == ["succeeded"] * 2


def test_the_heartbeat_needs_every_duty(tmp_path, monkeypatch):
    beating = heartbeat.Heartbeat(tmp_path, {"a", "b"})
    beating.beat("a")
    assert not heartbeat.is_trainer_alive(tmp_path)
    beating.beat("b")
    assert heartbeat.is_trainer_alive(tmp_path)
    later = time.time() + heartbeat.SILENT_SECONDS + 1
    monkeypatch.setattr(heartbeat.time, "time", lambda: later)
    beating.beat("a")
    assert not heartbeat.is_trainer_alive(tmp_path)


@pytest.mark.slow
def test_the_health_check_passes_only_while_a_trainer_is_at_work(sqlite_settings):
    def check():
        command = [*MEDLEY, "trainer", "--check"]
        return subprocess.run(command, env=sqlite_settings.environment(), capture_output=True).returncode

    assert check() == 1
    with running(sqlite_settings, "trainer") as trainer:
        wait_for(lambda: heartbeat.is_trainer_alive(sqlite_settings.data_dir))
        assert check() == 0
        trainer.process.kill()
        trainer.process.wait()
        assert check() == 1


def test_the_command_fails_in_one_line_without_feedback(embedded):
    done = subprocess.run(
        [*MEDLEY, "train"], env=embedded.settings.environment(), capture_output=True, text=True
    )
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert "no ratings or events" in line

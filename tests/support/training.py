"""Runs jobs in the test's own process, which saves starting a trainer."""

from app.db import jobs
from app.training.handlers import execute
from app.training.schedule import request_training


def run_jobs(service, progress=lambda share, stage: None):
    """Run every queued job, imports first, and return them as they ended."""
    ended = []
    for lane in ("imports", "fits"):
        while True:
            with service.database.write() as connection:
                job = jobs.claim(connection, lane)
            if job is None:
                break
            outcome = execute(service.settings, job, progress)
            with service.database.write() as connection:
                if not jobs.finish(connection, job, **outcome):
                    jobs.release(connection, job)
                ended.append(jobs.read_job(connection, job.id))
    return ended


def train(service, tune_seconds=0.0):
    """Train and activate a version, whose name is `job.result["version"]`."""
    request_training(service.database, tune_seconds)
    job = run_jobs(service)[-1]
    assert job.status == "succeeded", job.error
    return job

"""Runs jobs in the test's own process, which saves starting a trainer."""

import time

import numpy as np

from app.db.control import jobs
from app.db.control.config import patch_configuration
from app.db.writes.feedback import write_feedback
from app.jobs.handlers import execute
from app.records import FeedbackRow
from app.versions.schedule import Scheduler, request_training
from app.versions.status import TrainingStatus
from tests.support.planted import planted

QUICK_MEMBERS = {"bias": {"kind": "bias"}, "cf": {"kind": "user_knn"}}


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


def configure(service, **changes):
    with service.database.write() as connection:
        patch_configuration(connection, changes)


def rate(service, *rows):
    """Write `(user, item, rating)` rows."""
    with service.database.write() as connection:
        write_feedback(connection, [FeedbackRow(user=u, item=i, rating=float(r)) for u, i, r in rows])


def plant(service, shuffled=False):
    """Store the planted ratings, under two quick members. Shuffling replaces them with noise."""
    interactions = planted().interactions
    values = np.random.default_rng(0).permutation(interactions.values) if shuffled else interactions.values
    configure(service, models=QUICK_MEMBERS, evaluation={"split": "random"})
    rate(
        service, *zip(interactions.users.tolist(), interactions.items.tolist(), values.tolist(), strict=True)
    )


def situation(service):
    with service.database.snapshot() as connection:
        return TrainingStatus.read(connection)


def retrain(service, after=0):
    """What the trainer would do by itself this many seconds from now: the job as it ended, or None."""
    return Scheduler(service.database).step(time.time() + after) and run_jobs(service)[-1]


def expire_leases(database):
    with database.write() as connection:
        connection.execute(jobs.jobs.update().where(jobs.jobs.c.lane.is_not(None)).values(lease_until=0))


def buy(service, users, items, times):
    """Write purchases, from arrays of numbers and Unix seconds."""
    rows = zip(users.tolist(), items.tolist(), np.asarray(times, np.int64).tolist(), strict=True)
    with service.database.write() as connection:
        write_feedback(
            connection, [FeedbackRow(user=u, item=i, event="purchase", timestamp=t) for u, i, t in rows]
        )

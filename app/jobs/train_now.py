"""Training while the caller waits, whether or not a trainer is running."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from app.db.control import jobs
from app.db.control.jobs import Job
from app.errors import Conflict, MedleyError
from app.jobs.runner import POLL_SECONDS, Runner
from app.service import Service
from app.versions.schedule import request_training


def train_now(
    service: Service,
    tune_seconds: float = 0.0,
    watch: Callable[[Job], None] = lambda job: None,
    force: bool = False,
) -> Job:
    """Queue a run and take it, unless a trainer is first. Returns the job once its version is live."""
    job = request_training(service.database, tune_seconds, force=force)
    quiet = not os.environ.get("MEDLEY_TRACEBACK")
    try:
        with closing(Runner(service, "fits", threading.Event(), quiet)) as runner:
            while job.status in jobs.UNFINISHED:
                watch(job)
                if runner.step(up_to=job.id, watch=watch) is None:
                    time.sleep(POLL_SECONDS)
                with service.database.read() as connection:
                    job = jobs.read_job(connection, job.id)
    except KeyboardInterrupt:
        with suppress(Conflict), service.database.write() as connection:
            jobs.cancel(connection, job.id)
        raise
    if job.status != "succeeded":
        raise MedleyError(job.error or "The training was cancelled.")
    if job.result and not job.result["active"]:
        raise MedleyError(
            f"Version {job.result['version']} is held back. {job.result['reason']} "
            "`medley train --force` trains one that goes live."
        )
    return job

"""Takes one lane's jobs and sees each through, holding its lease while a worker process does the work."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import structlog

from app.db.control import jobs
from app.db.control.jobs import Job, Lane
from app.errors import Unavailable
from app.jobs.worker import Worker, WorkerDied
from app.service import Service

POLL_SECONDS = 0.2
# Jobs yield to requests, but only so far: an import holds the lock that their writes wait for.
_NICENESS = 5
# A new worker takes a second or two to start, so one that has stayed small is kept for a while.
_WORKER_IDLE_SECONDS = 30.0
_SMALL_WORKER_BYTES = 2**29
_SETTLE_SECONDS = 30.0

log = structlog.get_logger()


class Runner:
    """The lease is renewed from this process, which no long call in a fit can hold up."""

    def __init__(self, service: Service, lane: Lane, stop: threading.Event, quiet: bool = False) -> None:
        """A `quiet` runner drops its worker's log, and leaves it to the job's `error` to tell of a fault."""
        self._quiet = quiet
        self._service = service
        self._lane = lane
        self._stop = stop
        self._worker: Worker | None = None
        self._idle_since = 0.0

    def step(self, up_to: int | None = None, watch: Callable[[Job], None] = lambda job: None) -> Job | None:
        """Run the next job if the lane is free, and return it as it ended. `watch` sees it on the way."""
        with self._service.database.read() as connection:
            is_claimable = jobs.is_claimable(connection, self._lane)
        job = None
        if is_claimable:
            with self._service.database.write() as connection:
                job = jobs.claim(connection, self._lane, up_to)
        if job:
            job = self._run(job, watch)
            self._idle_since = time.monotonic()
        is_stale = time.monotonic() - self._idle_since > _WORKER_IDLE_SECONDS
        if self._worker and (is_stale or (job and self._worker.memory > _SMALL_WORKER_BYTES)):
            self.close()
        return job

    def close(self) -> None:
        if self._worker:
            self._worker.kill()
        self._worker = None

    def _run(self, job: Job, watch: Callable[[Job], None]) -> Job:
        if not (self._worker and self._worker.is_alive):
            self.close()
            self._worker = Worker(self._service.settings, _NICENESS, self._quiet)
        outcome, died = None, False
        try:
            outcome = self._follow(self._worker, job, watch)
        except WorkerDied as error:
            log.warning("worker died", job=job.id, cause=str(error))
            died = True
        finally:
            if outcome is None:
                self.close()
            ended = self._settle(job, outcome, died)
        return ended

    def _follow(self, worker: Worker, job: Job, watch: Callable[[Job], None]) -> dict[str, Any] | None:
        """The outcome, or None if the job was taken from us or we are stopping."""
        worker.begin(job)
        renewed_at, current = time.monotonic(), job
        while (outcome := worker.wait(POLL_SECONDS)) is None and not self._stop.is_set():
            with suppress(Unavailable):  # the work goes on, and the fence settles whose it is
                is_news = worker.progress != (current.progress, current.stage)
                if is_news or time.monotonic() - renewed_at > jobs.LEASE_SECONDS / 5:
                    with self._service.database.write(lock=False) as connection:
                        jobs.heartbeat(connection, job, *worker.progress)
                    renewed_at = time.monotonic()
                with self._service.database.read() as connection:
                    current = jobs.read_job(connection, job.id)
            # A training run records its own success, together with its version.
            if current.attempt != job.attempt or current.status not in ("running", "succeeded"):
                return None
            if current.cancel_requested:
                worker.ask_to_stop()
            watch(current)
        return outcome

    def _settle(self, job: Job, outcome: dict[str, Any] | None, died: bool) -> Job:
        """An outcome waits a while for a database that is down or full. After that, the job runs again."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        while True:
            try:
                with self._service.database.write() as connection:
                    if outcome is None or not jobs.finish(connection, job, **outcome):
                        jobs.release(connection, job, lapsed=died)
                    return jobs.read_job(connection, job.id)
            except Unavailable:
                if self._stop.wait(1.0) or time.monotonic() > deadline:
                    raise

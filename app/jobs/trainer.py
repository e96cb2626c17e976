"""The trainer: it runs jobs, queues training when there is a reason, and tidies up."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from app.db.control.jobs import Job
from app.errors import MedleyError
from app.jobs.heartbeat import Heartbeat
from app.jobs.maintenance import Maintenance
from app.jobs.runner import POLL_SECONDS, Runner
from app.service import Service
from app.versions.schedule import Scheduler

_SCHEDULE_SECONDS = 0.5
_UPKEEP_SECONDS = 2.0
_SHARED_UPKEEP_SECONDS = 20.0  # a bucket charges for each listing
_PAUSE_AFTER_FAULT_SECONDS = 3.0
_SHUTDOWN_SECONDS = 1.0

log = structlog.get_logger()


@contextmanager
def run_trainer(service: Service) -> Iterator[None]:
    """Work in the background for the length of the block. A job under way then goes back into the queue."""
    stop = threading.Event()
    fits, imports = Runner(service, "fits", stop), Runner(service, "imports", stop)
    scheduler, maintenance = Scheduler(service.database), Maintenance(service)
    # The other duties may rightly spend minutes in one call.
    heartbeat = Heartbeat(service.settings.data_dir, {"schedule", "fits"})

    def schedule() -> None:
        _log(scheduler.step())
        heartbeat.beat("schedule")

    def run_fits() -> None:
        _log(fits.step(watch=lambda job: heartbeat.beat("fits")))
        heartbeat.beat("fits")

    def run_imports() -> None:
        _log(imports.step())
        service.finish_imports()

    duties = (
        (schedule, _SCHEDULE_SECONDS),
        (maintenance.step, _SHARED_UPKEEP_SECONDS if service.settings.versions_url else _UPKEEP_SECONDS),
        (run_fits, POLL_SECONDS),
        (run_imports, POLL_SECONDS),
    )
    threads = [threading.Thread(target=_repeat, args=(*duty, stop), daemon=True) for duty in duties]
    for thread in threads:
        thread.start()
    log.info("trainer started")
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(_SHUTDOWN_SECONDS)
        fits.close()
        imports.close()
        heartbeat.close()


def _repeat(duty: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    """No fault ends a duty, and one that lasts is logged once."""
    fault = None
    while not stop.is_set():
        try:
            duty()
            fault = None
        except Exception as error:
            if str(error) != fault:
                log.error("trainer fault", cause=str(error), exc_info=not isinstance(error, MedleyError))
            fault = str(error)
        stop.wait(seconds if fault is None else _PAUSE_AFTER_FAULT_SECONDS)


def _log(job: Job | None) -> None:
    if job is None:
        return
    fields = {"job": job.id, "kind": job.kind, "error": job.error}
    if job.kind == "train":
        result = job.result or {}
        fields |= {"trigger": job.parameters["trigger"], "version": result.get("version")}
        fields |= {"held_back": result.get("reason"), "seconds": result.get("seconds")}
    write = log.warning if job.error or fields.get("held_back") else log.info
    write(f"job {job.status}", **{name: value for name, value in fields.items() if value is not None})

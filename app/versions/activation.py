"""How a version goes live: at the end of its run, or by hand."""

from dataclasses import replace
from typing import Any, NamedTuple

from app.db.control import jobs, versions
from app.db.control.jobs import Cancelled, Job
from app.db.control.state import read_state
from app.db.control.versions import VersionRow
from app.db.core.database import Database
from app.errors import Conflict
from app.service import Service
from app.versions.status import TrainingStatus
from app.versions.store import VersionUnreadable, open_store


class Objections(NamedTuple):
    """What the gate found, as sentences."""

    to_data: str | None  # it has lost its signal
    to_fit: str | None  # the served fit is faulty


def is_chosen(job: Job, status: TrainingStatus, fingerprint: str) -> bool:
    """Whether a person wants this run, whatever the data has become."""
    return job.parameters["trigger"] == "request" or status.is_new_configuration(fingerprint)


def publish(
    database: Database, job: Job, row: VersionRow, plan: Any, report: Any, objections: Objections
) -> dict[str, Any]:
    """List a saved version, activate it unless it is held back, and end its job, all or nothing."""
    with database.write() as connection:
        # A person may have asked for this run, or rolled back, since it began.
        latest = jobs.read_job(connection, job.id)
        row = replace(row, trigger=latest.parameters["trigger"])
        reason = _reason_to_hold(latest, row, TrainingStatus.read(connection), objections)
        result = {"version": row.name, "active": reason is None, "reason": reason, **row.summary}
        if reason is None and objections.to_fit:
            result["warning"] = objections.to_fit
        if not jobs.finish(connection, job, "succeeded", result=result):
            raise Cancelled
        versions.add_version(connection, replace(row, status="held_back", reason=reason), plan, report)
        if reason is None:
            versions.set_live(connection, row.name, reason=objections.to_fit)
    return result


def _reason_to_hold(job: Job, row: VersionRow, status: TrainingStatus, objections: Objections) -> str | None:
    if (live := status.last_live) is None:
        return None
    chosen = is_chosen(job, status, row.fingerprint)
    is_paused = status.is_rolled_back and live.status != "unreadable"
    if is_paused and (job.parameters.get("rolled_back_since") or not chosen):
        return f"Version {live.name} was chosen by a rollback. Activate this one to move on."
    to_fit = None if job.parameters.get("force") else objections.to_fit
    return to_fit or (None if chosen else objections.to_data)


def activate(service: Service, name: str) -> None:
    """Going back past a version that has been live is a rollback, which pauses automatic retraining."""
    with service.database.read() as connection:
        versions.read_version(connection, name)
        store = open_store(service.settings, read_state(connection).database_id)
    try:
        store.load(name)
    except VersionUnreadable as error:
        with service.database.write() as connection:
            versions.set_status(connection, name, "unreadable", str(error))
        raise Conflict(f"{error} Choose another, or train anew.") from error
    with service.database.write() as connection:
        row, status = versions.read_version(connection, name), TrainingStatus.read(connection)
        if status.state.active_version == name:
            return
        is_rollback = any(other.job_id > row.job_id and other.activated_at for other in status.versions)
        versions.set_live(connection, name, rolled_back_to=is_rollback)
        # The later choice stands: a new request for one of these runs takes the mark away again.
        for job in status.runs:
            if job.status in jobs.UNFINISHED:
                jobs.set_parameters(connection, job, job.parameters | {"rolled_back_since": is_rollback})

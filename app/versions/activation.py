"""How a version goes live: at the end of its run, or by hand."""

from dataclasses import replace
from typing import Any

from app.db.control import jobs, versions
from app.db.control.jobs import Cancelled, Job
from app.db.control.state import read_state
from app.db.control.versions import VersionRow
from app.db.core.database import Database
from app.errors import Conflict
from app.service import Service
from app.versions import gate
from app.versions.schedule import TrainingStatus
from app.versions.store import VersionUnreadable, open_store


def publish(database: Database, job: Job, row: VersionRow, plan: Any, report: Any) -> dict[str, Any]:
    """List a saved version, activate it unless it is held back, and end its job, all or nothing."""
    with database.write() as connection:
        # A person may have asked for this run since it began.
        row = replace(row, trigger=jobs.read_job(connection, job.id).parameters["trigger"])
        reason = _reason_to_hold(row, TrainingStatus.read(connection))
        result = {"version": row.name, "active": reason is None, "reason": reason, **row.summary}
        if not jobs.finish(connection, job, "succeeded", result=result):
            raise Cancelled
        versions.add_version(connection, replace(row, status="held_back", reason=reason), plan, report)
        if reason is None:
            versions.set_live(connection, row.name)
    return result


def _reason_to_hold(row: VersionRow, situation: TrainingStatus) -> str | None:
    live, newest = situation.live, situation.newest
    if row.trigger == "request" or live is None or live.status == "unreadable":
        return None
    if newest is None or newest.fingerprint != row.fingerprint:
        return None
    if live.rolled_back_to:
        return f"The live version, {live.name}, was chosen by a rollback. Activate this one to move on."
    return gate.objection(row.gains, live.gains)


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
        row = versions.read_version(connection, name)
        if read_state(connection).active_version != name:
            newer = [other for other in versions.list_versions(connection) if other.job_id > row.job_id]
            versions.set_live(connection, name, rolled_back_to=any(other.activated_at for other in newer))

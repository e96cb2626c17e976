"""Which versions are deleted, and when."""

from itertools import pairwise
from typing import NamedTuple

import structlog

from app.db.control import jobs, versions
from app.db.control.state import read_state
from app.db.control.versions import VersionRow
from app.db.core.database import Connection
from app.db.counters import feedback_totals
from app.errors import Unavailable
from app.service import Service
from app.versions.status import TrainingStatus
from app.versions.store import VersionStore, open_store

log = structlog.get_logger()


class _Doomed(NamedTuple):
    names: list[str]
    successor: VersionRow | None  # takes over, if the live version is among them
    is_rolled_back: bool


def drop_versions(service: Service, now: float) -> None:
    """Delete versions past the limit or overdue after an erasure, and folders that nothing lists."""
    database = service.database
    with database.snapshot() as connection:
        store = open_store(service.settings, read_state(connection).database_id)
        names = _doomed(connection, now).names
    if names:
        with database.write() as connection:
            names, successor, is_rolled_back = _doomed(connection, now)
            if successor:
                why = "It is live again because the version after it held the rows of an erased user."
                versions.set_live(connection, successor.name, is_rolled_back, why)
            versions.unlist_versions(connection, names)
        log.info("versions deleted", versions=names, successor=successor and successor.name)
    _delete_folders(service, store)


def _doomed(connection: Connection, now: float) -> _Doomed:
    status = TrainingStatus.read(connection)
    retrain, rows, live = status.state.configuration.retrain, status.versions, status.live
    erasures = {row.name: at for row in rows if (at := versions.first_erasure_since(connection, row))}
    overdue = {name for name, at in erasures.items() if at + retrain.erasure_seconds <= now}
    allowed = [row for row in rows if row.name not in overdue and row.status != "unreadable"]

    successor = None
    if live and live.name in overdue and not _awaits_replacement(connection, status, erasures[live.name]):
        live = successor = next((row for row in allowed if _is_sound(row, rows)), None)

    # The newest marks what has been trained on.
    kept = {row.name for row in (live, *allowed[:1]) if row}
    # A run for an erasure costs no place: the version before it stays until the time limit, for a rollback.
    replaced = {
        old.name for new, old in pairwise(allowed) if new.trigger == "erasure" and old.name in erasures
    }
    # Held-back versions never crowd out good ones.
    for row in sorted(allowed, key=lambda row: row.status != "ready"):
        if len(kept - replaced) < retrain.versions_kept or row.name in replaced:
            kept.add(row.name)
    return _Doomed([row.name for row in rows if row.name not in kept], successor, status.is_rolled_back)


def _awaits_replacement(connection: Connection, status: TrainingStatus, erasure: float) -> bool:
    """Whether no run has had its chance, as when the time limit is shorter than a run."""
    tried = any(job.finished_at and (job.started_at or job.finished_at) > erasure for job in status.runs)
    return not tried and any(feedback_totals(connection))


def _is_sound(row: VersionRow, rows: list[VersionRow]) -> bool:
    """Whether it has been live, and nobody has since rolled back past it."""
    rollbacks = (old.activated_at or 0 for old in rows if old.job_id < row.job_id and old.rolled_back_to)
    return row.status == "ready" and (row.activated_at or 0) > max(rollbacks, default=0)


def _delete_folders(service: Service, store: VersionStore) -> None:
    """A version stays on record until its folder is gone, so a failed delete is counted and tried again."""
    # Folders are listed first: with no run under way after that, none of them is still to be recorded.
    folders = set(store.names())
    with service.database.snapshot() as connection:
        unlisted = versions.undeleted_versions(connection)
        strays = folders - {row.name for row in versions.list_versions(connection)} - set(unlisted)
        is_busy, live = jobs.is_busy(connection, "fits"), read_state(connection).active_version
    failure = None
    for name in unlisted if is_busy else [*unlisted, *strays]:
        try:
            store.delete([name])
        except (Unavailable, OSError) as error:
            failure = Unavailable(f"Version {name} could not be deleted, and will be tried again. {error}")
            continue
        with service.database.write() as connection:
            versions.forget_version(connection, name)
    if not is_busy:
        store.trim_cache(live)
    if failure:
        raise failure

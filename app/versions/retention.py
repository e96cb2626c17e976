"""Which versions are deleted, and when."""

import structlog

from app.db.control import jobs, versions
from app.db.control.state import read_state
from app.db.control.versions import VersionRow
from app.db.core.database import Connection
from app.db.counters import feedback_totals
from app.service import Service
from app.versions.schedule import TrainingStatus
from app.versions.store import VersionStore, open_store

log = structlog.get_logger()


def drop_versions(service: Service, now: float) -> None:
    """Delete versions past the limit or overdue after an erasure, and folders that nothing lists."""
    database = service.database
    with database.snapshot() as connection:
        store = open_store(service.settings, read_state(connection).database_id)
        doomed, _ = _doomed(connection, now)
    if doomed:
        with database.write() as connection:
            doomed, successor = _doomed(connection, now)
            if successor:
                why = "It went live because the version before it held the rows of an erased user."
                versions.set_live(
                    connection, successor.name, reason=f"{why} {successor.reason or ''}".strip()
                )
            versions.delete_versions(connection, doomed)
        store.delete(doomed)
        log.info("versions deleted", versions=doomed, successor=successor and successor.name)
    _sweep(service, store)


def _doomed(connection: Connection, now: float) -> tuple[list[str], VersionRow | None]:
    """The versions to delete, and the one that takes over if the live one is among them."""
    situation = TrainingStatus.read(connection)
    retrain, rows, live = situation.state.configuration.retrain, situation.versions, situation.live
    erasures = {row.name: versions.first_erasure_since(connection, row) for row in rows}
    overdue = {name: at for name, at in erasures.items() if at and at + retrain.erasure_seconds <= now}
    allowed = [row for row in rows if row.name not in overdue and row.status != "unreadable"]

    successor = None
    if live and live.name in overdue:
        successor = next((row for row in allowed if row.job_id > live.job_id), None)
        failed = any(
            job.status != "succeeded" and (job.finished_at or 0) > overdue[live.name]
            for job in situation.runs
        )
        # Without a successor it serves until its replacement is trained, unless there will be none.
        if successor or failed or not any(feedback_totals(connection)):
            live = successor

    # The newest marks what has been trained on. Beyond it, held-back versions never crowd out good ones.
    kept = {row.name for row in (live, *allowed[:1]) if row}
    for row in sorted(allowed, key=lambda row: row.status != "ready"):
        if len(kept) < retrain.versions_kept:
            kept.add(row.name)
    return [row.name for row in rows if row.name not in kept], successor


def _sweep(service: Service, store: VersionStore) -> None:
    """Folders are listed first: with no run under way after that, none of them is still to be recorded."""
    folders = set(store.names())
    with service.database.snapshot() as connection:
        listed = {row.name for row in versions.list_versions(connection)}
        is_busy, live = jobs.is_busy(connection, "fits"), read_state(connection).active_version
    if not is_busy:
        store.delete(folders - listed)
        store.trim_cache(live)

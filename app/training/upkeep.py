"""What keeps an unattended service sound: noticing a lost version, and deleting what must not be kept."""

import time

import structlog

from app.db import jobs, versions
from app.db.database import Connection
from app.db.state import read_state
from app.db.tallies import feedback_totals
from app.db.versions import VersionRow
from app.service import Service
from app.training.schedule import Situation
from app.training.versions import VersionStore, VersionUnreadable, open_store

JOBS_KEPT = 200  # of each kind
_FILES_KEPT_SECONDS = 86_400
_PURGE_EVERY_SECONDS = 600

log = structlog.get_logger()


class Upkeep:
    """Every step can be repeated, and run by several trainers at once."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._verified: object = None
        self._purged_at = float("-inf")
        self._purged_erasure: float | None = None

    def step(self, now: float | None = None) -> None:
        now = now or time.time()
        self._purge_files(now)
        drop_versions(self._service, now)
        self._check_live_version()

    def _check_live_version(self) -> None:
        """Read it whole whenever its files change. One that is marked unreadable gets retrained."""
        with self._service.database.snapshot() as connection:
            situation = Situation.read(connection)
        if (live := situation.live) is None:
            return
        store = open_store(self._service.settings, situation.state.database_id)
        files = (live.name, live.status, store.signature(live.name))
        if files == self._verified:
            return
        damage = None
        try:
            store.verify(live.name)
        except VersionUnreadable as error:
            damage = str(error)
        if (damage is not None) != (live.status == "unreadable"):
            log.warning(damage or "The live version can be read again", version=live.name)
            with self._service.database.write() as connection:
                versions.set_status(connection, live.name, "unreadable" if damage else "ready", damage)
        self._verified = files

    def _purge_files(self, now: float) -> None:
        """Uploads, reject files and imports' results cannot be searched by user, so all older ones go."""
        database = self._service.database
        with database.read() as connection:
            grace = read_state(connection).configuration.retrain.erasure_seconds
            erasure = versions.last_erasure_before(connection, now - grace)
        if erasure == self._purged_erasure and now - self._purged_at < _PURGE_EVERY_SECONDS:
            return
        from app.ingest.jobs import discard_files

        discard_files(self._service, max(now - _FILES_KEPT_SECONDS, erasure or 0))
        with database.write() as connection:
            jobs.prune(connection, JOBS_KEPT)
            jobs.forget_imports(connection, erasure or 0)
        if erasure != self._purged_erasure:
            database.flush_log()
        self._purged_at, self._purged_erasure = now, erasure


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
    situation = Situation.read(connection)
    rules, rows, live = situation.state.configuration.retrain, situation.versions, situation.live
    erasures = {row.name: versions.first_erasure_since(connection, row) for row in rows}
    overdue = {name: at for name, at in erasures.items() if at and at + rules.erasure_seconds <= now}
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
        if len(kept) < rules.versions_kept:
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

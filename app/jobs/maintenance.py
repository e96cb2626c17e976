"""What keeps an unattended service sound: noticing a lost version, and deleting what must not be kept."""

import time
from contextlib import ExitStack

import structlog

from app.db.control import jobs, versions
from app.db.control.state import read_state
from app.service import Service
from app.versions.retention import drop_versions
from app.versions.status import TrainingStatus
from app.versions.store import VersionUnreadable, open_store

JOBS_KEPT = 200  # of each kind
_FILES_KEPT_SECONDS = 86_400
_PURGE_EVERY_SECONDS = 600

log = structlog.get_logger()


class Maintenance:
    """Every step can be repeated, and run by several trainers at once."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._verified: object = None
        self._purged_at = float("-inf")
        self._purged_erasure: float | None = None

    def step(self, now: float | None = None) -> None:
        now = now or time.time()
        # A step that keeps failing must not hold up the others. They run from the last to the first.
        with ExitStack() as steps:
            steps.callback(self._check_live_version)
            steps.callback(drop_versions, self._service, now)
            steps.callback(self._purge_files, now)

    def _check_live_version(self) -> None:
        """Read it whole whenever its files change. One that is marked unreadable gets retrained."""
        with self._service.database.snapshot() as connection:
            training = TrainingStatus.read(connection)
        if (live := training.live) is None:
            return
        store = open_store(self._service.settings, training.state.database_id)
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
        from app.jobs.imports import discard_files

        discard_files(self._service, max(now - _FILES_KEPT_SECONDS, erasure or 0))
        with database.write() as connection:
            jobs.prune(connection, JOBS_KEPT)
            jobs.forget_imports(connection, erasure or 0)
        if erasure != self._purged_erasure:
            database.flush_log()
        self._purged_at, self._purged_erasure = now, erasure

"""Keeps a process in step with SQL, fetching only what has changed."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

import structlog

from app.db.catalogue import tombstones_since
from app.db.serving import Stamp, changed_items
from app.db.state import State, read_state
from app.errors import Unavailable
from app.item_table import ItemTable
from app.service import Service
from app.serving.catalogue import Catalogue
from app.serving.live import Live
from app.serving.served import Served
from app.serving.stopgap import Stopgap
from app.training.versions import open_store

# Requests wait for a new version, so that whoever activated it gets its answers. Should it take longer than
# this to fetch and warm up, the old one carries on meanwhile.
_PATIENCE_SECONDS = 20.0
_RETRY_SECONDS = 5.0

log = structlog.get_logger()


class _Load(NamedTuple):
    name: str
    served: Future[Served]
    wait_until: float
    retry_from: float


class Follower:
    """A server gives `prepare`, to run on each version before it serves. A command waits for every load."""

    def __init__(self, service: Service, prepare: Callable[[Live], None] | None = None) -> None:
        self.live: Live | None = None
        self._service = service
        self._prepare = prepare
        self._stopgap = Stopgap(service.database)
        self._lock = threading.Lock()
        self._loader = ThreadPoolExecutor(1, thread_name_prefix="loader")
        self._load: _Load | None = None

    def at(self, stamp: Stamp) -> Live:
        """What is live at this revision of the state, or at a later one."""
        live = self.live
        return live if live and live.stamp == stamp else self.refresh()

    def refresh(self) -> Live:
        with self._lock:
            with self._service.database.read() as connection:
                state = read_state(connection)
            old = self.live
            if old and (old.state.database_id != state.database_id or old.state.revision > state.revision):
                old = self._load = None  # the database was reset or restored
            served, problem = self._served(state, old)
            if (
                old is None
                or (old.state.revision, old.problem) != (state.revision, problem)
                or old.served is not served
            ):
                self.live = old = self._caught_up(state, old, served, problem)
            return old

    def close(self) -> None:
        self._loader.shutdown(cancel_futures=True)

    def _served(self, state: State, old: Live | None) -> tuple[Served | None, str | None]:
        """The active version or, with the reason if it cannot be read, whatever served before it."""
        name, served = state.active_version, old.served if old else None
        if name is None:
            self._load = None
            if served:
                open_store(self._service.settings, state.database_id).trim_cache(None)
            return None, None
        if served and served.version.name == name:
            self._load = None
            return served, None
        now, load = time.monotonic(), self._load
        is_retry = load is not None and load.name == name
        if load is None or not is_retry or (_has_failed(load) and now > load.retry_from):
            patience = 0 if is_retry else _PATIENCE_SECONDS
            loading = self._loader.submit(self._open, state, name)
            load = self._load = _Load(name, loading, now + patience, now + _RETRY_SECONDS)
        wait([load.served], max(load.wait_until - now, 0) if self._prepare else None)
        if not load.served.done():
            return served, old.problem if old and is_retry else None
        if error := load.served.exception():
            return served, str(error) if isinstance(error, Unavailable) else f"Version {name} cannot be used."
        return load.served.result(), None

    def _open(self, state: State, name: str) -> Served:
        try:
            store = open_store(self._service.settings, state.database_id)
            version = store.load(name)
            served = Served(version, version.hybrid)
            if self._prepare:
                self._prepare(Live(state, Catalogue(version.items, version.revision), served, self._stopgap))
                log.info("version_loaded", version=name)
            store.trim_cache(name)
        except Exception as error:
            if self._prepare:
                log.error("version_unreadable", version=name, exc_info=error)
            raise
        return served

    def _caught_up(self, state: State, old: Live | None, served: Served | None, problem: str | None) -> Live:
        """The changes are read after the state, so they hold at least all that it counts."""
        if old and old.served is served:
            catalogue, known = old.catalogue, old.state.revision
        elif served:
            catalogue, known = (
                Catalogue(served.version.items, served.version.revision),
                served.version.revision,
            )
        else:
            catalogue, known = Catalogue(ItemTable.of([]), 0), 0
        with self._service.database.read() as connection:
            if state.catalogue_revision > catalogue.revision:
                changed = ItemTable.of(changed_items(connection, catalogue.revision))
                deleted = [row.key for row in tombstones_since(connection, "item", catalogue.revision)]
                catalogue = catalogue.updated(changed, deleted, state.revision)
            if served and (erased := tombstones_since(connection, "user", known)):
                served = served.without([row.key for row in erased])
        return Live(state, catalogue, served, self._stopgap, problem)


def _has_failed(load: _Load) -> bool:
    return load.served.done() and load.served.exception() is not None

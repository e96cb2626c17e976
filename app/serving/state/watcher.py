"""Keeps a process in step with SQL, fetching only what has changed."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

import structlog

from app.db.control.state import State, read_state
from app.db.reads.descriptions import changed_descriptions
from app.db.reads.serving import StateRevision, changed_items
from app.db.writes.catalogue import tombstones_since
from app.errors import Unavailable
from app.items.table import ItemTable
from app.service import Service
from app.serving.state.catalogue import Catalogue
from app.serving.state.experiments import running_experiments
from app.serving.state.loaded_version import LoadedVersion
from app.serving.state.popularity_fallback import PopularityFallback
from app.serving.state.serving_state import ServingState
from app.versions.store import Version, open_store

# Requests wait for a new version, so that whoever activated it gets its answers. Should it take longer than
# this to fetch and warm up, the old one carries on meanwhile.
_PATIENCE_SECONDS = 20.0
_RETRY_SECONDS = 5.0

log = structlog.get_logger()


class _Load(NamedTuple):
    name: str
    loaded: Future[LoadedVersion]
    wait_until: float
    retry_from: float


class StateWatcher:
    """A server gives `prepare`, to run on each version before it serves. A command waits for every load."""

    def __init__(self, service: Service, prepare: Callable[[ServingState], None] | None = None) -> None:
        self.live: ServingState | None = None
        self._service = service
        self._prepare = prepare
        self._popularity_fallback = PopularityFallback(service.database)
        self._lock = threading.Lock()
        self._loader = ThreadPoolExecutor(1, thread_name_prefix="loader")
        self._load: _Load | None = None

    def at(self, state_revision: StateRevision) -> ServingState:
        """What is live at this revision of the state, or at a later one."""
        live = self.live
        return live if live and live.state_revision == state_revision else self.refresh()

    def refresh(self) -> ServingState:
        with self._lock:
            with self._service.database.read() as connection:
                state = read_state(connection)
            old = self.live
            if old and (old.state.database_id != state.database_id or old.state.revision > state.revision):
                old = self._load = None  # the database was reset or restored
            loaded, problem = self._loaded(state, old)
            if (
                old is None
                or (old.state.revision, old.problem) != (state.revision, problem)
                or old.loaded is not loaded
            ):
                self.live = old = self._caught_up(state, old, loaded, problem)
            return old

    def close(self) -> None:
        self._loader.shutdown(cancel_futures=True)

    def _loaded(self, state: State, old: ServingState | None) -> tuple[LoadedVersion | None, str | None]:
        """The active version or, with the reason if it cannot be read, whatever served before it."""
        name, loaded = state.active_version, old.loaded if old else None
        if name is None:
            self._load = None
            if loaded:
                open_store(self._service.settings, state.database_id).trim_cache(None)
            return None, None
        if loaded and loaded.version.name == name:
            self._load = None
            return loaded, None
        now, load = time.monotonic(), self._load
        is_retry = load is not None and load.name == name
        if load is None or not is_retry or (_has_failed(load) and now > load.retry_from):
            patience = 0 if is_retry else _PATIENCE_SECONDS
            loading = self._loader.submit(self._open, state, name)
            load = self._load = _Load(name, loading, now + patience, now + _RETRY_SECONDS)
        wait([load.loaded], max(load.wait_until - now, 0) if self._prepare else None)
        if not load.loaded.done():
            return loaded, old.problem if old and is_retry else None
        if error := load.loaded.exception():
            return loaded, str(error) if isinstance(error, Unavailable) else f"Version {name} cannot be used."
        return load.loaded.result(), None

    def _open(self, state: State, name: str) -> LoadedVersion:
        try:
            store = open_store(self._service.settings, state.database_id)
            version = store.load(name)
            loaded = LoadedVersion(version, version.hybrid)
            if self._prepare:
                _ = version.items.full_facts  # or else the first request with a filter would wait for it
                self._prepare(ServingState(state, _as_trained(version), loaded, self._popularity_fallback))
                log.info("version_loaded", version=name)
            store.trim_cache(name)
        except Exception as error:
            if self._prepare:
                log.error("version_unreadable", version=name, exc_info=error)
            raise
        return loaded

    def _caught_up(
        self, state: State, old: ServingState | None, loaded: LoadedVersion | None, problem: str | None
    ) -> ServingState:
        """The changes are read after the state, so they hold at least all that it counts."""
        if old and old.loaded is loaded:
            catalogue, known = old.catalogue, old.state.revision
        elif loaded:
            catalogue, known = _as_trained(loaded.version), loaded.version.revision
        else:
            catalogue, known = Catalogue(ItemTable.of([]), 0), 0
        with self._service.database.read() as connection:
            if state.catalogue_revision > catalogue.revision:
                changed = ItemTable.of(changed_items(connection, catalogue.revision))
                deleted = [row.key for row in tombstones_since(connection, "item", catalogue.revision)]
                since, catalogue = catalogue.revision, catalogue.updated(changed, deleted, state.revision)
                if loaded and (vocabulary := loaded.version.content.vocabulary):
                    catalogue = catalogue.redescribed(changed_descriptions(connection, since), vocabulary)
            if loaded and (erased := tombstones_since(connection, "user", known)):
                loaded = loaded.without([row.key for row in erased])
            experiments = {}
            if state.configuration.scenarios:
                known_experiments = (old.experiments, old.state.revision) if old else ({}, 0)
                experiments = running_experiments(connection, *known_experiments)
        return ServingState(state, catalogue, loaded, self._popularity_fallback, problem, experiments)


def _as_trained(version: Version) -> Catalogue:
    return Catalogue(version.items, version.revision, hybrid=version.hybrid)


def _has_failed(load: _Load) -> bool:
    return load.loaded.done() and load.loaded.exception() is not None

"""Where a request's work runs: on the event loop if it is quick, and else in a thread."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

import structlog
from threadpoolctl import threadpool_limits

from app.db.core.database import Connection
from app.db.reads.serving import QuickReader, QuickReadFailed, UserRevision, read_revisions
from app.errors import Unavailable
from app.service import Service
from app.serving.runtime.batcher import MicroBatcher
from app.serving.runtime.warm_up import warm_up, warm_up_basics
from app.serving.state.serving_state import ServingState
from app.serving.state.watcher import StateWatcher

T = TypeVar("T")
R = TypeVar("R")

Work = Callable[[ServingState, Connection, UserRevision], T]

# Enough to overlap the waits for PostgreSQL, and fewer than its pool has connections.
_THREADS = 6
_POLL_SECONDS = 0.5
# A request lets go of the interpreter lock several times. Beside a busy thread it would wait the default
# 5 ms to get it back, every time.
_SWITCH_SECONDS = 0.0002

log = structlog.get_logger()


class Recommender:
    """One for each serving process."""

    def __init__(self, service: Service) -> None:
        self.ready = False
        self.batcher = MicroBatcher()
        self._database = service.database
        self._watcher = StateWatcher(service, warm_up)
        self._quick = QuickReader(service.database) if service.database.is_sqlite else None
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="serving")
        self._closing = threading.Event()
        self._poller = threading.Thread(target=self._poll, name="follower")

    @property
    def problem(self) -> str | None:
        """Why the active version is not being served, if it cannot be read."""
        return self._watcher.live.problem if self._watcher.live else None

    def start(self) -> None:
        """Warm up in the background, and then keep up with SQL, so that requests seldom have to."""
        sys.setswitchinterval(_SWITCH_SECONDS)
        # Requests are the unit of parallel work. BLAS's own threads would spin beside them.
        threadpool_limits(1, user_api="blas")
        self._poller.start()

    def close(self) -> None:
        self.ready = False
        self._closing.set()
        if self._poller.is_alive():
            self._poller.join()
        self._threads.shutdown(cancel_futures=True)
        self._watcher.close()
        if self._quick:
            self._quick.close()

    def refresh(self) -> ServingState:
        """What is live now. It may wait, so it is not for the event loop."""
        return self._watcher.refresh()

    async def run(
        self, work: Work[T], user: str | None = None, *, light: bool = False, model: str | None = None
    ) -> T:
        """Call `work` with what is live now, a connection, and the user's standing.

        `light` work is at most one scoring by `model`, or by the hybrid, and only reads.
        """
        live = self._watcher.live
        if light and self._quick and live and live.is_quick(model):
            with suppress(QuickReadFailed):
                connection = self._quick.begin()
                state_revision, user_revision = read_revisions(connection, user)
                if state_revision == live.state_revision:
                    return work(live, connection, user_revision)
        return await self.in_thread(partial(self._run, work, user))

    async def in_slices(
        self, work: Callable[[Connection, Sequence[T]], list[R]], tasks: Sequence[T], size: int
    ) -> AsyncIterator[list[R]]:
        """A slice at a time, each after the requests that are waiting, so that a batch holds nobody up."""

        def run(part: Sequence[T]) -> list[R]:
            with self._database.read() as connection:
                return work(connection, part)

        for start in range(0, len(tasks), size):
            yield await self.in_thread(partial(run, tasks[start : start + size]))

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def _run(self, work: Work[T], user: str | None) -> T:
        with self._database.read() as connection:
            state_revision, user_revision = read_revisions(connection, user)
            return work(self._watcher.at(state_revision), connection, user_revision)

    def _poll(self) -> None:
        warm_up_basics()
        while True:
            try:
                live = self._watcher.refresh()
                self.ready |= live.version_name == live.state.active_version or live.problem is not None
            except Unavailable:
                pass  # requests report it
            except Exception:
                log.exception("refresh_failed")
            if self._closing.wait(_POLL_SECONDS):
                return

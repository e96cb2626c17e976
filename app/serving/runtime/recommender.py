"""Where a request's work runs: on the event loop if it is quick, and else in a thread."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import structlog
from threadpoolctl import threadpool_limits

from app.db.core.database import Connection
from app.db.core.quick import QuickReadFailed
from app.db.reads.serving import UserRevision, read_revisions
from app.errors import Unavailable
from app.service import Service
from app.serving.runtime.batcher import MicroBatcher
from app.serving.runtime.list_counter import ListCounter
from app.serving.runtime.reader import Reader
from app.serving.runtime.warm_up import warm_up, warm_up_basics
from app.serving.state.histories import History, history_of, joined, known_history
from app.serving.state.serving_state import ServingState
from app.serving.state.watcher import StateWatcher
from models.pipeline.query import Users

T = TypeVar("T")
R = TypeVar("R")

# Enough to overlap the waits for PostgreSQL, and fewer than its pool has connections.
_THREADS = 6
_POLL_SECONDS = 0.5
_COUNT_SECONDS = 2.0
# A request lets go of the interpreter lock several times. Beside a busy thread it would wait the default
# 5 ms to get it back, every time.
_SWITCH_SECONDS = 0.0002

log = structlog.get_logger()


class Recommender:
    """One for each serving process."""

    def __init__(self, service: Service) -> None:
        self.ready = False
        self.counter = ListCounter(service.database)
        self._database = service.database
        self._watcher = StateWatcher(service, warm_up)
        self._reader = Reader(service.database)
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="serving")
        self.batcher = MicroBatcher(self._threads)
        self._closing = threading.Event()
        self._poller = threading.Thread(target=self._poll, name="watcher")
        self._counting = threading.Thread(target=self._store_counts, name="counter")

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
        self._counting.start()

    def close(self) -> None:
        self.ready = False
        self._closing.set()
        for thread in (self._poller, self._counting):
            if thread.is_alive():
                thread.join()
        self._threads.shutdown(cancel_futures=True)
        self._watcher.close()
        self._reader.close()

    def refresh(self) -> ServingState:
        """What is live now. It may wait, so it is not for the event loop."""
        return self._watcher.refresh()

    async def look_up(self, user: str | None) -> tuple[ServingState, Users]:
        """What is live now, and the user's history. Both hold every write that has been acknowledged."""
        live, history = await self.look_up_for_batch(user)
        return live, joined(live, [history])

    async def look_up_for_batch(self, user: str | None) -> tuple[ServingState, History]:
        try:
            state_revision, user_revision = await self._reader.revisions(user)
            live = self._watcher.live
            if live is None or live.state_revision != state_revision:
                live = await self.in_thread(partial(self._watcher.at, state_revision))
            known = known_history(live, user_revision)
            return live, await self._reader.history(live, user_revision) if known is None else known
        except QuickReadFailed:
            return await self.run_with_sql(lambda live, *given: (live, history_of(live, *given)), user)

    async def run(
        self,
        work: Callable[[ServingState, Users], T],
        user: str | None = None,
        *,
        light: bool = False,
        model: str | None = None,
    ) -> T:
        """Call `work` with what `look_up` finds.

        `light` work is at most one scoring by `model`, or by the hybrid.
        """
        live, history = await self.look_up(user)
        if light and live.is_quick(model):
            return work(live, history)
        return await self.in_thread(partial(work, live, history))

    async def run_with_sql(
        self, work: Callable[[ServingState, Connection, UserRevision], T], user: str | None = None
    ) -> T:
        """Call `work` in a thread, with what is live now, a connection, and the user's revision."""

        def run() -> T:
            with self._database.read() as connection:
                state_revision, user_revision = read_revisions(connection, user)
                return work(self._watcher.at(state_revision), connection, user_revision)

        return await self.in_thread(run)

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

    def _store_counts(self) -> None:
        """Every few seconds, and once more on closing."""
        is_closing = False
        while not is_closing:
            is_closing = self._closing.wait(_COUNT_SECONDS)
            try:
                self.counter.flush()
            except Unavailable:
                pass  # the counts are kept for the next time
            except Exception:
                log.exception("counting_failed")

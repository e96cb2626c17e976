"""Lists that are asked for at the same moment, with equal options, are scored together."""

import asyncio
from concurrent.futures import Executor
from typing import NamedTuple

from cachetools import LRUCache

from app.list_options import ListOptions
from app.serving.lists.lister import Lister
from app.serving.replies import Recommendations
from app.serving.state.histories import History, joined
from app.serving.state.serving_state import ServingState
from models.kernels.parallel import available_threads

# Past this a batch saves little more, and holds a score of every item for each of its users.
_MOST_USERS = 32
_LISTERS_KEPT = 64
# Leaves some of the serving threads to other work.
_MOST_IN_THREADS = 4

_Key = tuple[ServingState, str]


class _Waiter(NamedTuple):
    user: str | None
    history: History
    reply: asyncio.Future[Recommendations]


class MicroBatcher:
    """A batch reads the items' vectors once for all its users. Nobody waits for one to fill: it is answered
    at the event loop's next turn, or once a core is free, so it has company only when the worker is busy."""

    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._cores = asyncio.Semaphore(min(available_threads(), _MOST_IN_THREADS))
        self._tasks: set[asyncio.Task[None]] = set()  # the loop alone would not keep them
        self._open: dict[_Key, list[_Waiter]] = {}
        self._live: ServingState | None = None
        self._listers: LRUCache[str, Lister] = LRUCache(_LISTERS_KEPT)

    def join(
        self, live: ServingState, options: ListOptions, user: str | None, history: History, is_quick: bool
    ) -> asyncio.Future[Recommendations]:
        """Lists that are not quick are made in a thread."""
        key, loop = (live, options.key), asyncio.get_running_loop()
        waiters = self._open.get(key)
        if waiters is None or len(waiters) == _MOST_USERS:
            waiters = []
            if is_quick:
                loop.call_soon(self._answer, key, self._lister(live, options), waiters)
            else:
                self._tasks.add(task := loop.create_task(self._answer_in_thread(key, options, waiters)))
                task.add_done_callback(self._tasks.discard)
            self._open[key] = waiters
        waiters.append(_Waiter(user, history, reply := loop.create_future()))
        return reply

    def _lister(self, live: ServingState, options: ListOptions) -> Lister:
        """Resolving filters and rules takes as long as scoring, and is the same until the state changes."""
        if live is not self._live:
            self._live, self._listers = live, LRUCache(_LISTERS_KEPT)
        if (lister := self._listers.get(options.key)) is None:
            lister = self._listers[options.key] = Lister.personal(live, options)
        return lister

    def _answer(self, key: _Key, lister: Lister, waiters: list[_Waiter]) -> None:
        self._close(key, waiters)
        try:
            _settle(waiters, _listed(lister, waiters))
        except Exception as error:
            _settle(waiters, error)

    async def _answer_in_thread(self, key: _Key, options: ListOptions, waiters: list[_Waiter]) -> None:
        def work() -> list[Recommendations]:
            lister = Lister.personal(key[0], options)
            size = lister.batch_size(len(waiters))
            parts = (waiters[start : start + size] for start in range(0, len(waiters), size))
            return [reply for part in parts for reply in _listed(lister, part)]

        async with self._cores:
            self._close(key, waiters)
            try:
                _settle(waiters, await asyncio.wrap_future(self._threads.submit(work)))
            except Exception as error:
                _settle(waiters, error)

    def _close(self, key: _Key, waiters: list[_Waiter]) -> None:
        if self._open.get(key) is waiters:
            del self._open[key]


def _listed(lister: Lister, waiters: list[_Waiter]) -> list[Recommendations]:
    users, histories, _ = zip(*waiters, strict=True)
    return lister.answer(users, joined(lister.live, histories))


def _settle(waiters: list[_Waiter], outcome: list[Recommendations] | Exception) -> None:
    for place, (_, _, reply) in enumerate(waiters):
        if reply.done():
            continue
        if isinstance(outcome, Exception):
            reply.set_exception(outcome)
        else:
            reply.set_result(outcome[place])

"""Lets writes that arrive together share a transaction, and so the wait for the disk."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection

from app.errors import Unavailable

Result = TypeVar("Result")

# A group takes no more writes after this long, so that its first is answered and other processes get a turn.
_GATHER_SECONDS = 0.02


class _Write(NamedTuple):
    work: Callable[[Connection], Any]
    outcome: Future[Any]


class GroupCommit:
    def __init__(self, transaction: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._transaction = transaction
        self._waiting: deque[_Write] = deque()
        self._thread = ThreadPoolExecutor(1, "group-commit")

    def submit(self, work: Callable[[Connection], Result]) -> Future[Result]:
        """The future ends once the work is durable, or has failed and left nothing behind.

        `work` runs again if another write of its group fails, so it must touch only the database.
        """
        outcome: Future[Result] = Future()
        outcome.set_running_or_notify_cancel()  # from here on it cannot be cancelled
        self._waiting.append(_Write(work, outcome))
        self._thread.submit(self._drain)
        return outcome

    def close(self) -> None:
        """Waits for the writes that were submitted."""
        self._thread.shutdown()

    def _drain(self) -> None:
        while self._waiting:
            group = [self._waiting.popleft()]
            try:
                results = self._commit(group)
            except Unavailable as error:
                # Those in the queue would each wait as long again, only to hear the same.
                group += [self._waiting.popleft() for _ in range(len(self._waiting))]
                for write in group:
                    write.outcome.set_exception(Unavailable(str(error)))
            except Exception as error:
                group.pop().outcome.set_exception(error)
                self._waiting.extendleft(reversed(group))
            else:
                for write, result in zip(group, results, strict=True):
                    write.outcome.set_result(result)

    def _commit(self, group: list[_Write]) -> list[Any]:
        """Adds to `group` each write that it takes on, so after a failure the last is the one at fault."""
        with self._transaction() as connection:
            deadline = time.monotonic() + _GATHER_SECONDS
            results = [group[0].work(connection)]
            while self._waiting and time.monotonic() < deadline:
                group.append(self._waiting.popleft())
                results.append(group[-1].work(connection))
        return results

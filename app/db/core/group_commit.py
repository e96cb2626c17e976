"""Lets writes that arrive together share their statements, their transaction and the wait for the disk."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection

from app.errors import Unavailable

Row = TypeVar("Row")
Result = TypeVar("Result")

# A group takes no more writes once it has this many rows, so that other processes get their turn.
_GROUP_ROWS = 2_000


class _Write(NamedTuple):
    work: Callable[[Connection, list[Any]], Sequence[Any]]
    rows: Sequence[Any]
    outcome: asyncio.Future[Any]


class GroupCommit:
    """Serves one event loop at a time, and writes from a thread of its own."""

    def __init__(self, transaction: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._transaction = transaction
        self._waiting: deque[_Write] = deque()
        self._thread = ThreadPoolExecutor(1, "group-commit")
        self._woken = False

    def submit(
        self, work: Callable[[Connection, list[Sequence[Row]]], Sequence[Result]], rows: Sequence[Row]
    ) -> asyncio.Future[Result]:
        """The future ends once the rows are durable, or have failed and left nothing behind.

        `work` takes the rows of several writes, and gives a result for each. If it fails, it runs again on
        fewer, so it must touch only the database.
        """
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[Result] = loop.create_future()
        self._waiting.append(_Write(work, rows, outcome))
        if not self._woken:
            self._woken = True
            # After the other requests that are ready now, so that they are in the same group.
            loop.call_soon(self._thread.submit, self._drain)
        return outcome

    def close(self) -> None:
        """Waits for the writes that were begun."""
        self._thread.shutdown()

    def _drain(self) -> None:
        self._woken = False
        while self._waiting:
            self._commit([self._waiting.popleft()], gather=True)

    def _commit(self, group: list[_Write], gather: bool = False) -> None:
        work, written = group[0].work, False
        try:
            with self._transaction() as connection:
                rows = len(group[0].rows)
                while gather and rows < _GROUP_ROWS and self._waiting and self._waiting[0].work == work:
                    group.append(self._waiting.popleft())
                    rows += len(group[-1].rows)
                results = work(connection, [write.rows for write in group])
                written = True
        except Unavailable as error:
            # Those in the queue would each wait as long again, only to hear the same.
            group += [self._waiting.popleft() for _ in range(len(self._waiting))]
            results = [Unavailable(str(error)) for _ in group]
        except Exception as error:
            # Halving finds the write at fault. A failed commit may have got through, so it is not repeated.
            if len(group) > 1 and not written:
                self._commit(group[: len(group) // 2])
                self._commit(group[len(group) // 2 :])
                return
            results = [error] * len(group)
        group[0].outcome.get_loop().call_soon_threadsafe(_answer, group, results)


def _answer(group: list[_Write], results: Sequence[Any]) -> None:
    for write, result in zip(group, results, strict=True):
        if not write.outcome.cancelled():
            failed = isinstance(result, Exception)
            (write.outcome.set_exception if failed else write.outcome.set_result)(result)

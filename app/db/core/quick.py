"""Connections for the event loop, which save a request the hop to a thread and the pool's ping."""

import asyncio
import os
import socket
import sqlite3
import time
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from app.db.core.database import Database
from app.db.core.engines import PREPARE_AFTER, SERVER_PID
from app.db.core.statement import Statement
from app.errors import Unavailable

T = TypeVar("T")

# Of processor time: a read that was merely kept waiting would only be slower in a thread.
_SECONDS_PER_USER = 0.001
_STEPS_BETWEEN_CHECKS = 10_000  # of SQLite's virtual machine: about 0.2 ms
# Every page view of a worker waits for the one statement, so it may not take long.
_PATIENCE_SECONDS = 3.0


class QuickReadFailed(Exception):
    """The read should be tried in a thread, which may wait, connects anew, and can say what is wrong."""


class QuickReader(Protocol):
    async def run(self, statement: Statement[T], users: int) -> T:
        """Read about this many users, without holding up the event loop. One call at a time."""

    def close(self) -> None: ...


def open_quick_reader(database: Database) -> QuickReader:
    return _Sqlite(database) if database.is_sqlite else _Postgresql(database)


class _Sqlite:
    """It reads at once, and gives up rather than wait or run long."""

    def __init__(self, database: Database) -> None:
        self._connection = database.engine.connect()
        self._deadline = 0.0
        driver: Any = self._connection.connection.driver_connection
        self._connection.detach()
        driver.execute("PRAGMA busy_timeout = 0")
        driver.set_progress_handler(lambda: time.thread_time() > self._deadline, _STEPS_BETWEEN_CHECKS)

    async def run(self, statement: Statement[T], users: int) -> T:
        self._deadline = time.thread_time() + users * _SECONDS_PER_USER
        try:
            return statement.run(self._connection)
        except sqlite3.Error as error:
            raise QuickReadFailed from error

    def close(self) -> None:
        self._connection.close()


class _Postgresql:
    """It connects at its first use, and again after a failure.

    Where a new connection fails too it raises `Unavailable`, since a thread would only wait as long again.
    """

    def __init__(self, database: Database) -> None:
        self._driver = database.engine.dialect.loaded_dbapi
        _, self._options = database.engine.dialect.create_connect_args(database.engine.url)
        self._cursor: Any = None

    async def run(self, statement: Statement[T], users: int) -> T:
        if self._cursor is None:
            await self._connect()
        try:
            rows = await self._fetch(statement.text, statement.parameters)
        except self._driver.Error as error:
            self.close()
            await self._connect()
            raise QuickReadFailed from error
        return statement.parse(rows)

    def close(self) -> None:
        if self._cursor is not None:
            self._cursor.connection.pgconn.finish()
            self._cursor = None

    async def _connect(self) -> None:
        connect = self._driver.AsyncConnection.connect
        try:
            connection = await connect(**self._options, autocommit=True, prepare_threshold=None)
            self._cursor = connection.cursor(binary=True)
            if await self._fetch(SERVER_PID) == [(connection.info.backend_pid,)]:
                connection.prepare_threshold = PREPARE_AFTER
                # Else a statement for a few users is planned each time, which costs more than running it.
                await self._fetch("SELECT set_config('plan_cache_mode', 'force_generic_plan', false)")
        except self._driver.Error as error:
            self.close()
            reason = str(error).partition("\n")[0]
            raise Unavailable(f"The database is unavailable: {reason}") from error

    async def _fetch(self, text: str, parameters: Any = None) -> list[Any]:
        cursor, loop = self._cursor, asyncio.get_running_loop()
        timer = loop.call_later(_PATIENCE_SECONDS, self._hang_up)
        try:
            await cursor.execute(text, parameters)
            rows: list[Any] = await cursor.fetchall()
        finally:
            timer.cancel()
        return rows

    def _hang_up(self) -> None:
        """Makes the statement fail. If it were cancelled, the driver would wait for the server to agree."""
        with suppress(OSError), socket.socket(fileno=os.dup(self._cursor.connection.fileno())) as link:
            link.shutdown(socket.SHUT_RDWR)

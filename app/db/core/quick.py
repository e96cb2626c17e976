"""Connections for the event loop, which save a request the hop to a thread and the pool's ping."""

import sqlite3
import time
from typing import Any, Protocol, TypeVar

from app.db.core.database import Database
from app.db.core.engines import PREPARE_AFTER, SERVER_PID
from app.db.core.statement import Statement

T = TypeVar("T")

# Of processor time: a read that was merely kept waiting would only be slower in a thread.
_SECONDS_PER_USER = 0.001
_STEPS_BETWEEN_CHECKS = 10_000  # of SQLite's virtual machine: about 0.2 ms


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
    """It connects at its first use, and again after a failure."""

    def __init__(self, database: Database) -> None:
        self._driver = database.engine.dialect.loaded_dbapi
        _, self._options = database.engine.dialect.create_connect_args(database.engine.url)
        self._cursor: Any = None

    async def run(self, statement: Statement[T], users: int) -> T:
        try:
            if self._cursor is None:
                await self._connect()
            await self._cursor.execute(statement.text, statement.parameters)
            rows = await self._cursor.fetchall()
        except self._driver.Error as error:
            self.close()
            raise QuickReadFailed from error
        return statement.parse(rows)

    def close(self) -> None:
        if self._cursor is not None:
            self._cursor.connection.pgconn.finish()
            self._cursor = None

    async def _connect(self) -> None:
        connect = self._driver.AsyncConnection.connect
        connection = await connect(**self._options, autocommit=True, prepare_threshold=None)
        self._cursor = cursor = connection.cursor(binary=True)
        await cursor.execute(SERVER_PID)
        if await cursor.fetchone() == (connection.info.backend_pid,):
            connection.prepare_threshold = PREPARE_AFTER
            # Else a statement for a few users is planned anew each time, which costs more than running it.
            await cursor.execute("SET plan_cache_mode = force_generic_plan")

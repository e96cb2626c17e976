"""Connections and transactions, alike on SQLite and PostgreSQL."""

import fcntl
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sqlalchemy import Connection, Engine, exc

from app.db.core import engines, schema
from app.db.core.group_commit import GroupCommit
from app.errors import Conflict, Unavailable
from app.settings import Settings

# The layers above annotate with `Connection`, and may not import SQLAlchemy.
__all__ = ["Connection", "Database", "claim"]

_MIGRATION_LOCK = int.from_bytes(b"medley")
# Beyond the driver's OperationalError: a server that is now a read-only standby, and a writer that stalled.
_POSTGRESQL_OUTAGES = {"25006", "25P03"}
_SQLITE_OUTAGES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_READONLY,
}


class Database:
    """One per process, shared by its threads. A lost connection, a full disk or a long wait for a lock raises
    `Unavailable`; the next call connects anew."""

    def __init__(self, settings: Settings) -> None:
        url = engines.database_url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.path = Path(str(url.database)) if self.is_sqlite else None
        self._claim = claim(self.path, alone=False) if self.path else None
        pools = engines.sqlite_engines if self.is_sqlite else engines.postgresql_engines
        self.engine, self._writers = pools(url)
        self._turn = self.path.with_name(f"{self.path.name}.write").open("ab") if self.path else None
        self.group_commit = GroupCommit(self.write)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """No transaction: each statement sees the latest commit."""
        with self._connect(self.engine) as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every statement sees the database as the first one did."""
        with self._connect(self.engine) as connection:
            mode = "" if self.is_sqlite else "ISOLATION LEVEL REPEATABLE READ READ ONLY"
            connection.exec_driver_sql(f"BEGIN {mode}")
            yield connection

    @contextmanager
    def write(self, lock: bool = True) -> Iterator[Connection]:
        """A transaction that is durable once the block ends. Never open one inside another.

        Writers take turns, so none deadlocks, and what one has read stays true until it commits. Work on rows
        that no other writer touches may pass `lock=False`, and then runs beside the others on PostgreSQL.
        """
        with self._connect(self._writers) as connection, self._sqlite_turn():
            if self.is_sqlite:
                _when_free(connection, "BEGIN IMMEDIATE")
            else:
                # The second limit frees the lock of a writer whose host has vanished.
                _begin(
                    connection,
                    "BEGIN ISOLATION LEVEL READ COMMITTED;"
                    f"SET LOCAL lock_timeout = '{engines.WAIT_SECONDS}s';"
                    f"SET LOCAL idle_in_transaction_session_timeout = '{2 * engines.WAIT_SECONDS}s';"
                    + ("SELECT 1 FROM medley_state FOR UPDATE" if lock else ""),
                )
            yield connection
            connection.commit()

    def migrate(self) -> bool:
        """Create or upgrade the tables, and say whether there was anything to do."""
        with self.read() as connection:
            if self.is_sqlite:
                _when_free(connection, "PRAGMA journal_mode = WAL")
            if schema.is_current(connection):
                return False
        with self.write(lock=False) as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql(
                    f"SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
                )
            if schema.is_current(connection):  # another process was first
                return False
            schema.upgrade(connection)
        return True

    def flush_log(self) -> None:
        """Empty SQLite's write-ahead log, which still holds deleted rows. A long reader can put this off."""
        if self.is_sqlite:
            with self._connect(self._writers) as connection, self._sqlite_turn():
                for _ in range(20):
                    if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
                        return

    def close(self) -> None:
        self.group_commit.close()
        self.engine.dispose()
        self._writers.dispose()
        for marker in filter(None, (self._turn, self._claim)):
            marker.close()

    @contextmanager
    def _sqlite_turn(self) -> Iterator[None]:
        """Keeps other processes from writing, also during the checkpoint that may follow a commit.

        SQLite's own lock ends before that checkpoint. Until 3.51.3, a write that restarts the log just as a
        checkpoint begins can corrupt the file: "the WAL-reset bug" of https://sqlite.org/wal.html.
        Only the holder of the writers' one connection may call this.
        """
        if self._turn is None:
            yield
            return
        deadline = time.monotonic() + engines.WAIT_SECONDS
        while not _try_lock(self._turn, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise Unavailable("The database is busy: another process holds its lock. Try again shortly.")
            time.sleep(0.001)
        try:
            yield
        finally:
            fcntl.flock(self._turn, fcntl.LOCK_UN)

    @contextmanager
    def _connect(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.connect() as connection:
                yield connection
        except exc.TimeoutError as error:
            raise Unavailable("The database is busy. Try again shortly.") from error
        except (exc.DBAPIError, engine.dialect.loaded_dbapi.Error) as error:
            cause = getattr(error, "orig", error)
            if self.is_sqlite:
                outage = _sqlite_code(cause) in _SQLITE_OUTAGES
            else:
                operational = isinstance(cause, engine.dialect.loaded_dbapi.OperationalError)
                outage = operational or getattr(cause, "sqlstate", None) in _POSTGRESQL_OUTAGES
            if not outage:
                raise
            reason = str(cause).partition("\n")[0]
            raise Unavailable(f"The database is unavailable: {reason}") from error


def claim(path: Path, alone: bool) -> IO[bytes]:
    """Mark a SQLite file as in use until the result is closed or the process ends."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = path.with_name(f"{path.name}.lock").open("ab")
    except OSError as error:
        raise Unavailable(
            f"Cannot write to {path.parent}: {error.strerror}. Set MEDLEY_DATA_DIR to a writable folder."
        ) from error
    if not _try_lock(marker, fcntl.LOCK_EX if alone else fcntl.LOCK_SH):
        marker.close()
        if alone:
            raise Conflict(f"Medley is running on {path.parent}. Stop it first.")
        raise Unavailable(f"{path} is being restored. Try again when that has finished.")
    return marker


def _try_lock(marker: IO[bytes], kind: int) -> bool:
    try:
        fcntl.flock(marker, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _begin(connection: Connection, statements: str) -> None:
    """Finding out here that a pooled connection was lost saves a ping before each transaction."""
    try:
        connection.exec_driver_sql(statements)
    except exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
        connection.rollback()
        connection.exec_driver_sql(statements)


def _sqlite_code(error: object) -> int:
    """The primary result code, without the detail in its upper bits."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _when_free(connection: Connection, statement: str) -> None:
    deadline = time.monotonic() + engines.WAIT_SECONDS
    while True:
        try:
            connection.exec_driver_sql(statement).close()
            return
        except exc.OperationalError as error:
            if _sqlite_code(error.orig) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.001)

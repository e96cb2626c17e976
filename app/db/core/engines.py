"""How connections to SQLite and PostgreSQL are opened and pooled."""

import sqlite3
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from app.errors import Invalid
from app.settings import Settings

SQLITE_FILE = "medley.db"
WAIT_SECONDS = 30  # for a lock or a free connection
# A pooler such as PgBouncer makes up the process id that it announces, and may give each transaction to
# another session. Statements are prepared only where the announced id is this one, the server's own.
SERVER_PID = "SELECT pg_backend_pid()"
PREPARE_AFTER = 5  # runs of a statement

# The drivers never begin a transaction by themselves: `Database` says which kind it wants.
_COMMON: dict[str, Any] = {
    "isolation_level": "AUTOCOMMIT",
    "json_serializer": lambda value: orjson.dumps(value).decode(),
    "json_deserializer": orjson.loads,
    "hide_parameters": True,  # users' rows stay out of logs
    "pool_timeout": WAIT_SECONDS,
}
_PRAGMAS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = FULL;  -- an acknowledged write survives a power cut
    PRAGMA secure_delete = ON;  -- an erased user's rows are overwritten, not just unlinked
    PRAGMA journal_size_limit = 67108864;
"""


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.absolute() / SQLITE_FILE))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return URL.create("sqlite", database=str(Path(url.database).absolute()))
    raise Invalid(
        "MEDLEY_DATABASE_URL must look like postgresql://user:password@host/database or sqlite:///file. "
        "Leave it unset for a SQLite file in the data folder."
    )


def sqlite_engines(url: URL) -> tuple[Engine, Engine]:
    """An engine for readers and one for writers, whose single connection makes threads queue in memory."""
    readers = create_engine(url, max_overflow=-1, connect_args={"timeout": WAIT_SECONDS}, **_COMMON)
    # SQLite's own wait backs off to 100 ms, and so misses the gaps between an import's transactions.
    # The writer gives up at once, and `Database` asks again.
    writer = create_engine(url, pool_size=1, max_overflow=0, connect_args={"timeout": 0.003}, **_COMMON)

    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript(_PRAGMAS)

    for engine in (readers, writer):
        event.listen(engine, "connect", prepare)
    return readers, writer


def postgresql_engines(url: URL) -> tuple[Engine, Engine]:
    """Two pools, so that writers who wait for the lock never take the readers' connections."""
    # Without these, a server that vanished would hold a request until TCP gives up.
    limits = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "30000"}
    url = url.set(query={"application_name": "medley", "client_encoding": "utf8", **limits, **url.query})
    options = _COMMON | {"connect_args": {"prepare_threshold": None}}
    readers = create_engine(url, pool_size=8, max_overflow=4, pool_pre_ping=True, **options)
    # Writers need no ping, since `Database` repeats a BEGIN that finds its connection lost.
    writers = create_engine(url, pool_size=2, max_overflow=2, **options)

    def prepare(connection: Any, _: object) -> None:
        if connection.execute(SERVER_PID).fetchone() == (connection.info.backend_pid,):
            connection.prepare_threshold = PREPARE_AFTER

    for engine in (readers, writers):
        event.listen(engine, "connect", prepare)
    return readers, writers

"""Staged imports. An import's parts count for nothing until its row in `imports` marks it accepted."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import (
    Connection,
    Row,
    delete,
    func,
    insert,
    select,
)

from app.db.core.database import Database
from app.db.tables import import_parts, imports
from app.errors import Unavailable

_TURN_LOCK = int.from_bytes(b"medley:i")


@contextmanager
def import_turn(database: Database, wait: bool) -> Iterator[bool]:
    """The right to stage and merge, which one process has at a time and loses the moment it dies."""
    if database.path:
        with database.path.with_name(f"{database.path.name}.import").open("ab") as marker:
            try:
                fcntl.flock(marker, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                mine = False
            else:
                mine = True
            yield mine
        return
    with database.read() as connection:
        # A transaction's lock, unlike a session's, also works through a connection pooler.
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
        lock = func.pg_advisory_xact_lock if wait else func.pg_try_advisory_xact_lock
        yield bool(connection.execute(select(lock(_TURN_LOCK))).scalar()) or wait


def merge_pending(database: Database) -> bool:
    """Whether an import is only partly in the tables."""
    return bool(accepted_imports(database))


def accepted_imports(database: Database) -> list[str]:
    with database.read() as connection:
        return list(connection.execute(select(imports.c.name)).scalars())


def stage_part(database: Database, name: str, number: int, content: str, data: bytes) -> None:
    with database.write(lock=False) as connection:
        connection.execute(
            insert(import_parts), {"name": name, "number": number, "content": content, "data": data}
        )


def accept_import(database: Database, name: str, count: int) -> None:
    with database.write() as connection:
        # If the turn was lost with a connection, another process may have cleared the parts away.
        if connection.execute(select(func.count()).where(import_parts.c.name == name)).scalar() != count:
            raise Unavailable("The database was interrupted, and nothing was stored. Import again.")
        connection.execute(insert(imports), {"name": name})


def next_part(database: Database, name: str) -> Row[Any] | None:
    with database.read() as connection:
        return connection.execute(
            select(import_parts).where(import_parts.c.name == name).order_by(import_parts.c.number).limit(1)
        ).first()


def take_part(connection: Connection, name: str, number: int) -> bool:
    """Delete a part, and say whether it was still there."""
    return bool(
        connection.execute(
            delete(import_parts).where(import_parts.c.name == name, import_parts.c.number == number)
        ).rowcount
    )


def close_import(database: Database, name: str) -> None:
    with database.write() as connection:
        connection.execute(delete(imports).where(imports.c.name == name))


def drop_staged(database: Database) -> None:
    """Delete the parts of imports that were never accepted, one at a time so that no writer waits long."""
    unaccepted = import_parts.c.name.not_in(select(imports.c.name))
    with database.read() as connection:
        found = connection.execute(select(import_parts.c.name, import_parts.c.number).where(unaccepted)).all()
    for name, number in found:
        with database.write() as connection:
            connection.execute(
                delete(import_parts).where(
                    import_parts.c.name == name, import_parts.c.number == number, unaccepted
                )
            )

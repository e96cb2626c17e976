"""Staged imports. An import's parts count for nothing until its row in `imports` marks it accepted."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, insert, select

from app.db.core.database import Database
from app.db.tables import import_parts, imports
from app.errors import Unavailable


class Accepted(NamedTuple):
    name: str
    started: int  # deletes from this time on win over it
    restore_erased: bool


def merge_pending(database: Database) -> bool:
    """Whether an import is only partly in the tables."""
    return bool(accepted_imports(database))


def accepted_imports(database: Database) -> list[Accepted]:
    with database.read() as connection:
        return [Accepted(*row) for row in connection.execute(select(imports).order_by(imports.c.started))]


def has_staged_parts(connection: Connection) -> bool:
    """Of an import that is under way, or whose process died."""
    return connection.scalar(select(import_parts.c.name).limit(1)) is not None


def stage_part(database: Database, name: str, number: int, content: str, data: bytes) -> None:
    with database.write(lock=False) as connection:
        connection.execute(
            insert(import_parts), {"name": name, "number": number, "content": content, "data": data}
        )


def accept_import(database: Database, accepted: Accepted, count: int) -> None:
    with database.write() as connection:
        # If the turn was lost with a connection, another process may have cleared the parts away.
        if connection.scalar(select(func.count()).where(import_parts.c.name == accepted.name)) != count:
            raise Unavailable("The database was interrupted, and nothing was stored. Import again.")
        connection.execute(insert(imports), accepted._asdict())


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

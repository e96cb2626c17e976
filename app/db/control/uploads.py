"""Uploads and reject files, kept in pieces so that none fills memory or holds the write lock for long."""

import time
from collections.abc import Iterator
from itertools import count
from typing import IO

from sqlalchemy import delete, insert, select

from app.db.core.database import Database
from app.db.tables import files
from app.errors import NotFound

_PIECE_BYTES = 4 << 20


def save_file(database: Database, name: str, source: IO[bytes]) -> bool:
    """Store all of `source`, unless it is empty."""
    delete_file(database, name)
    pieces = -(-source.seek(0, 2) // _PIECE_BYTES)
    source.seek(0)
    row = {"name": name, "pieces": pieces, "created_at": time.time()}
    for number in range(pieces):
        data = source.read(_PIECE_BYTES)
        with database.write(lock=False) as connection:
            connection.execute(insert(files), row | {"number": number, "data": data})
    return pieces > 0


def read_file(database: Database, name: str) -> Iterator[bytes]:
    for number in count():
        with database.read() as connection:
            query = select(files.c.pieces, files.c.data).where(files.c.name == name, files.c.number == number)
            piece = connection.execute(query).first()
        if piece is None:
            raise NotFound("The file is gone: uploads and rejects are kept for a day at most. Import again.")
        yield piece.data
        if number + 1 == piece.pieces:
            return


def delete_file(database: Database, name: str) -> None:
    with database.read() as connection:
        numbers = connection.execute(select(files.c.number).where(files.c.name == name)).scalars().all()
    for number in sorted(numbers):
        with database.write(lock=False) as connection:
            connection.execute(delete(files).where(files.c.name == name, files.c.number == number))


def delete_files_before(database: Database, moment: float) -> None:
    with database.read() as connection:
        names = set(connection.execute(select(files.c.name).where(files.c.created_at < moment)).scalars())
    for name in names:
        delete_file(database, name)

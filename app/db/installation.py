"""Moves a whole installation to another database, of either kind.

It travels as a SQLite database, just as a backup does, so one from an earlier release is migrated on the way.
"""

import sqlite3
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import orjson
from sqlalchemy import JSON, Connection, LargeBinary, Table, Text, cast, delete, func, select

from app.db import tables
from app.db.backup import copy_checked, draft_in, renew, settings_of
from app.db.core.bulk import insert_rows, upsert_rows
from app.db.core.database import Database
from app.db.reads.exports import pages_of
from app.errors import Conflict
from app.settings import Settings

# Every other table moves. Versions are trained again, and uploads belong to the jobs.
_LEFT_BEHIND = {tables.versions, tables.jobs, tables.files, tables.import_lease}
_PAGE_ROWS = 5_000
_PIECE_BYTES = 1 << 20


def export_installation(settings: Settings, database: Database) -> Generator[bytes, None, None]:
    """The file in pieces, from one snapshot. It is put together in the data folder first."""
    with draft_in(settings.data_dir) as draft:
        with closing(Database(settings_of(draft, settings))) as copy:
            copy.migrate()
            with database.snapshot() as source, copy.write() as target:
                _copy_tables(source, target)
        with closing(sqlite3.connect(draft)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")  # which can be read from a read-only folder
        with draft.open("rb") as file:
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")


def import_installation(settings: Settings, database: Database, file: Path) -> None:
    """Fill a database that has never held users or items, in one transaction."""
    with database.read() as connection:
        _require_unused(connection)
    with draft_in(settings.data_dir) as draft:
        copy_checked(file, draft)
        renew(settings_of(draft, settings))
        with (
            closing(Database(settings_of(draft, settings))) as copy,
            copy.snapshot() as source,
            database.write() as target,
        ):
            _require_unused(target)
            _copy_tables(source, target)


def _require_unused(connection: Connection) -> None:
    if connection.scalar(select(tables.state.c.last_user_key + tables.state.c.last_item_key)):
        raise Conflict(
            "This database has held users or items, and a whole installation goes only into a new one. "
            "Set MEDLEY_DATABASE_URL or MEDLEY_DATA_DIR to that. Nothing was changed."
        )


def _copy_tables(source: Connection, target: Connection) -> None:
    for table in tables.metadata.sorted_tables:
        if table not in _LEFT_BEHIND:
            _copy_table(source, target, table)


def _copy_table(source: Connection, target: Connection, table: Table) -> None:
    as_json = [column.name for column in table.c if isinstance(column.type, JSON)]
    query = select(*(cast(column, Text) if column.name in as_json else column for column in table.c))
    # Writers wait for the lock on the state's row, so that one is changed in place.
    if table is not tables.state:
        target.execute(delete(table))
    write = upsert_rows if table is tables.state else insert_rows
    size = 1 if any(isinstance(column.type, LargeBinary) for column in table.c) else _PAGE_ROWS
    for page in pages_of(source, query.order_by(*table.primary_key), size):
        columns = dict(zip(table.c.keys(), zip(*page, strict=True), strict=True))
        for name in as_json:
            columns[name] = tuple(text and orjson.Fragment(text) for text in columns[name])
        write(target, table, columns)
    if (counted := table.autoincrement_column) is not None and target.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, counted.name)
        target.execute(select(func.setval(sequence, func.max(counted))))

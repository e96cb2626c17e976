"""Every change to a row of feedback goes through here, and so does its bookkeeping."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, Table, delete

from app.db.control.state import count_changes
from app.db.core.bulk import delete_rows, increment, insert_rows, one_statement, upsert_rows
from app.db.core.bulk_sql import key_names
from app.db.counters import Tally
from app.db.tables import users
from app.db.writes.rows import Rows, as_lists, as_rows, size


class Changes:
    """Makes changes to one table, and keeps count. Stored rows are given whole, with all their columns."""

    def __init__(self, connection: Connection, table: Table) -> None:
        self._connection, self._table = connection, table
        self.tally, self.users, self.count = Tally(), set[int](), 0

    def add(self, rows: Rows) -> None:
        if size(rows):
            insert_rows(self._connection, self._table, as_lists(rows))
            self._note(rows, 1)

    def replace(self, stored: Rows, rows: Rows) -> None:
        """`rows` have the same primary keys."""
        if size(rows):
            upsert_rows(self._connection, self._table, as_lists(rows))
            self.tally.count(stored, -1)
            self._note(rows, 1)

    def remove(self, stored: Rows) -> None:
        if size(stored):
            keys = {name: stored[name] for name in key_names(self._table)}
            delete_rows(self._connection, self._table, as_lists(keys))
            self._note(stored, -1)

    def remove_where(self, condition: ColumnElement[bool]) -> Rows:
        found = self._connection.execute(delete(self._table).where(condition).returning(self._table))
        stored = as_rows(self._table, [tuple(row) for row in found])
        self._note(stored, -1)
        return stored

    def _note(self, rows: Rows, sign: int) -> None:
        self.tally.count(rows, sign)
        self.count += size(rows)
        if "user_key" in rows:
            who = rows["user_key"]  # an import's come in runs, and only the first of each need be hashed
            self.users.update(who[:1].tolist(), who[1:][who[1:] != who[:-1]].tolist())


@contextmanager
def changing(connection: Connection, table: Table) -> Iterator[Changes]:
    """Within the block a row may change once, and the changes may not be visible before its end."""
    changes = Changes(connection, table)
    with one_statement(connection):
        yield changes
        increment(connection, users, "revision", sorted(changes.users))
        changes.tally.store(connection)
        count_changes(connection, changes.count)

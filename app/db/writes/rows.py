"""Feedback as columns of arrays, named as in the tables, and what the merges of ratings and events share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table

from app.db.core.bulk import look_up
from app.db.core.bulk_sql import key_names
from app.db.counters import Column
from app.db.tables import users

Rows = dict[str, Column]

# A merge takes those of these columns that any row has, as arrays of objects with None for a gap.
DETAILS = ("order_key", "order_id", "quantity", "value", "attribution")

# Looking up this many rows costs less than first asking whose rows need it.
_FEW_ROWS = 500


def size(rows: Rows) -> int:
    return len(rows["item_key"])


def take(rows: Rows, places: Any) -> Rows:
    return {name: column[places] for name, column in rows.items()}


def as_lists(rows: Rows) -> dict[str, list[Any]]:
    return {name: column.tolist() for name, column in rows.items()}


def as_rows(table: Table, found: list[tuple[Any, ...]], names: Sequence[str] = ()) -> Rows:
    """From tuples with the columns that `names` lists, or else with all of them."""
    names = names or table.c.keys()
    records = np.array(found, [(name, _type_of(table, name)) for name in names])
    return {name: records[name] for name in names}


def _type_of(table: Table, name: str) -> type:
    if name not in table.c:
        return int
    return object if table.c[name].nullable or name == "event" else table.c[name].type.python_type


def run_starts(order: Column | slice, *identity: Column) -> Column:
    """For the rows in `order`, whether each differs from the one before in any `identity` column."""
    starts = np.zeros(len(identity[0]), np.bool_)
    starts[0] = True
    for column in identity:
        ordered = column[order]
        starts[1:] |= ordered[1:] != ordered[:-1]
    return starts


def last_of_runs(starts: Column) -> tuple[Column, Column]:
    """Where each run ends, and the run of each row."""
    return np.flatnonzero(np.append(starts[1:], True)), starts.cumsum() - 1


def maybe_stored(connection: Connection, rows: Rows) -> Column:
    """The places of the rows whose user has had feedback before. In a first import that is nearly nobody."""
    if "user_key" not in rows or len(rows["user_key"]) <= _FEW_ROWS:
        return np.arange(size(rows))
    who = np.unique(rows["user_key"][run_starts(slice(None), rows["user_key"])])
    revisions = look_up(connection, users, {"key": who.tolist()}, "revision")
    return np.flatnonzero(np.isin(rows["user_key"], who[[place for place, had in revisions if had]]))


def find_stored(
    connection: Connection, table: Table, rows: Rows, suspects: Column, *wanted: str
) -> tuple[Column, Rows]:
    """Those of the `suspects` whose primary key is taken, and the `wanted` columns of what is there."""
    keys = {name: rows[name][suspects].tolist() for name in key_names(table)}
    found = as_rows(table, look_up(connection, table, keys, *wanted), ("given", *wanted))
    return suspects[found.pop("given")], found


def whole_rows(connection: Connection, table: Table, rows: Rows) -> Rows:
    """All that is stored under these rows' primary keys, each of which is taken."""
    places, stored = find_stored(connection, table, rows, np.arange(size(rows)), *table.c.keys())
    return take(stored, places.argsort())


def fill_in(rows: Rows, places: Column, stored: Rows) -> Column:
    """Fills the gaps in these rows' details from what is stored, and says which still differ from it."""
    differs = np.zeros(len(places), np.bool_)
    for name in stored.keys() & DETAILS:
        given = rows[name][places]
        rows[name][places] = filled = np.where(given == None, stored[name], given)  # noqa: E711
        differs |= filled != stored[name]
    return differs

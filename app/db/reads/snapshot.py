"""Everything that a fit reads, as it stood at one moment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Column, Connection, Table, select

from app.db import tables
from app.db.control.state import State, read_state
from app.db.core.database import Database
from app.db.reads.histories import read_guest_lines, read_interactions, rows_of
from app.items.table import ItemTable
from models.base import ignore_progress
from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.data.metadata import Metadata
from models.kernels.arrays import Floats, Ints, Sparse, offsets

# Users are read in batches of about this many rows, which bounds the memory that packed rows take.
_BATCH_ROWS = 250_000
_FIRST_BATCH_USERS = 100


@dataclass(frozen=True)
class Snapshot:
    """Users and items are rows in order of key. It has all that exist, with feedback or without."""

    state: State
    observations: Observations
    user_keys: Ints
    user_revisions: Ints
    items: ItemTable


def read_snapshot(database: Database, progress: Callable[[float], None] = ignore_progress) -> Snapshot:
    users, items = tables.users.c, tables.items.c
    with database.snapshot() as connection:
        state = read_state(connection)
        user_keys, revisions = _arrays(connection, users.key, users.revision)
        listed = select(items.key, items.id, items.hidden, items.title, items.categories, items.attributes)
        catalogue = ItemTable.of(connection.execute(listed.order_by(items.key)))
        keys = catalogue.keys
        events = state.configuration.event_rules
        interactions = _in_batches(
            lambda batch: read_interactions(connection, batch, keys, events), user_keys, progress
        )
        guests = _in_batches(
            lambda batch: read_guest_lines(connection, batch, keys, events),
            _guest_orders(connection),
            lambda share: progress(1.0),
        )
        titles, descriptions = (_by_row(connection, text, keys) for text in (items.title, items.description))
        metadata = Metadata(
            item_texts=titles
            | {row: f"{titles.get(row, '')}\n{description}" for row, description in descriptions.items()},
            item_categories=_by_row(connection, items.categories, keys),
            item_attributes=_by_row(connection, items.attributes, keys),
            user_attributes=_by_row(connection, users.attributes, user_keys),
            importance=_numbers(_by_row(connection, items.importance, keys), len(keys)),
            hidden=catalogue.hidden,
            reputation=_numbers(_by_row(connection, users.reputation, user_keys), len(user_keys)),
            trust=_read_graph(connection, tables.trust, user_keys),
            links=_read_graph(connection, tables.links, keys),
        )
    if guests.size and not len(user_keys):
        # Models need a row of users, so a shop that has only guests gets an empty one, under nobody's key.
        user_keys = revisions = np.zeros(1, np.int64)
    observations = Observations(interactions, len(user_keys), len(keys), metadata, guests)
    return Snapshot(state, observations, user_keys, revisions, catalogue)


def _in_batches(
    read: Callable[[Sequence[int]], Interactions], user_keys: Ints, progress: Callable[[float], None]
) -> Interactions:
    columns: list[list[Any]] = [[column] for column in Interactions.of([], [])]
    start, size = 0, _FIRST_BATCH_USERS
    while start < len(user_keys):
        progress(start / len(user_keys))
        part = read(user_keys[start : start + size].tolist())
        for parts, column in zip(columns, part._replace(users=part.users + start), strict=True):
            parts.append(column)
        start += size
        size = max(1, min(2 * size, size * _BATCH_ROWS // max(part.size, 1)))
    # Popping frees each column's parts as soon as they are joined.
    return Interactions.of(*(np.concatenate(columns.pop(0)) for _ in Interactions._fields))


def _guest_orders(connection: Connection) -> Ints:
    key = tables.guest_lines.c.order_key
    return np.fromiter(connection.scalars(select(key).distinct().order_by(key)), np.int64)


def _read_graph(connection: Connection, table: Table, keys: Ints) -> Sparse | None:
    sources, targets, weights = _arrays(connection, table.c.source_key, table.c.target_key, table.c.weight)
    if not len(weights):
        return None
    counts = np.bincount(rows_of(keys, sources), minlength=len(keys))
    return Sparse.of(offsets(counts), rows_of(keys, targets), weights)


def _arrays(connection: Connection, *columns: Column[Any]) -> Iterator[Any]:
    """Numeric columns of a whole table, in order of its key."""
    query = select(*columns).order_by(*columns[0].table.primary_key)
    dtype = [(column.name, column.type.python_type) for column in columns]
    records = np.fromiter(connection.connection.cursor().execute(str(query)), dtype)
    return (records[column.name].copy() for column in columns)


def _by_row(connection: Connection, column: Column[Any], keys: Ints) -> dict[int, Any]:
    """The values that are set."""
    key = column.table.c.key
    found = connection.execute(select(key, column).where(column.is_not(None)).order_by(key)).all()
    rows = rows_of(keys, np.array([row[0] for row in found], np.int64))
    return dict(zip(rows.tolist(), (row[1] for row in found), strict=True))


def _numbers(values: dict[int, float], count: int) -> Floats | None:
    if not values:
        return None
    numbers = np.full(count, np.nan, np.float32)
    numbers[list(values)] = list(values.values())
    return numbers

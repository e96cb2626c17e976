"""Users' feedback as arrays: one user's for a request, or everyone's for a fit.

The database packs each user's rows into one value per column. A Python object for every row would cost more
than all the rest, and that goes for PostgreSQL's COPY too, which sends a message a row.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.db.core.statement import Statement
from app.events import EventRules
from app.records import SECOND, UNDATED
from models.data.interactions import Interactions
from models.kernels.arrays import Ints


class _Source(NamedTuple):
    table: str
    owner: str
    holds_events: bool


_USERS = _Source("medley_ratings", "user_key", False), _Source("medley_events", "user_key", True)
_GUESTS = (_Source("medley_guest_lines", "order_key", True),)

# Each column costs about the same, so the order rides above the item. 30 bits of its hash tell one user's
# orders apart.
_ITEM = "CASE WHEN order_key IS NULL THEN item_key ELSE item_key + (((order_key & 1073741823) + 1) << 32) END"
# Each gives rows of: the owner's key, count, items, ratings or quantities, times, and events' names. A name
# holds no control character, so a line break can part two.
_SQLITE = """
    SELECT {owner}, count(*), group_concat({item}), group_concat({value}), group_concat(time), {names}
    FROM {table} WHERE {owner} {wanted}
"""
# Grouping costs a fifth more, which one user's read can do without.
_SQLITE_ONE, _SQLITE_MANY = "= ?1", "IN (SELECT value FROM json_each(?1)) GROUP BY {owner}"
# SQLite prints whole numbers much faster than fractions.
_SQLITE_RATING = "iif(rating = CAST(rating AS INTEGER), CAST(rating AS INTEGER), rating)"
_PARTS = 10_000  # so a quantity is read in whole parts of a unit
# A subquery per user keeps the planner on the index, also before a fresh import has been analysed.
_POSTGRESQL = """
    SELECT wanted, packed.* FROM unnest(%(owners)s::bigint[]) AS wanted, LATERAL (
        SELECT count(*), string_agg(int8send({item}), ''), string_agg(float8send({value}), ''),
            string_agg(int8send(time), ''), {names}
        FROM {table} WHERE {owner} = wanted
    ) AS packed WHERE count > 0
"""


def read_interactions(
    connection: Connection, user_keys: Sequence[int], item_keys: Ints | None, events: EventRules
) -> Interactions:
    """These distinct users' ratings and events, read in one statement. A user is their place in `user_keys`.

    An item is its place in the sorted `item_keys`, and other items' rows are left out. With None, an item is
    its key.
    """
    return select_interactions(connection.dialect.name, user_keys, item_keys, events).run(connection)


def read_guest_lines(
    connection: Connection, order_keys: Sequence[int], item_keys: Ints | None, events: EventRules
) -> Interactions:
    """The same for guests' orders, each of which stands as a user."""
    return _select(_GUESTS, connection.dialect.name, order_keys, item_keys, events).run(connection)


def select_interactions(
    dialect: str, user_keys: Sequence[int], item_keys: Ints | None, events: EventRules
) -> Statement[Interactions]:
    """The statement of `read_interactions`."""
    return _select(_USERS, dialect, user_keys, item_keys, events)


def rows_of(sorted_keys: Ints, keys: Ints) -> Ints:
    """The place of each key, or -1."""
    size = len(sorted_keys)
    if size == 0 or sorted_keys[-1] == size:  # keys count from 1, so none is missing
        return np.where(keys <= size, keys - 1, -1)
    places = np.minimum(sorted_keys.searchsorted(keys), size - 1)
    return np.where(sorted_keys[places] == keys, places, -1)


def _select(
    sources: tuple[_Source, ...],
    dialect: str,
    keys: Sequence[int],
    item_keys: Ints | None,
    events: EventRules,
) -> Statement[Interactions]:
    parameters: Any = {"owners": list(keys)}
    if dialect == "sqlite":
        parameters = (int(keys[0]) if len(keys) == 1 else f"[{','.join(map(str, keys))}]",)
    parse = partial(_parse, dialect, keys, item_keys, events)
    return Statement(_query(sources, dialect, len(keys) == 1), parameters, parse)


@cache
def _query(sources: tuple[_Source, ...], dialect: str, one: bool) -> str:
    return " UNION ALL ".join(
        _sqlite_query(source, one) if dialect == "sqlite" else _postgresql_query(source) for source in sources
    )


def _sqlite_query(source: _Source, one: bool) -> str:
    value, names = _SQLITE_RATING, "NULL"
    if source.holds_events:
        value = f"coalesce(CAST(quantity * {_PARTS} + 0.5 AS INTEGER), '{_PARTS}')"
        names = "group_concat(event, '\n')"
    wanted = _SQLITE_ONE if one else _SQLITE_MANY.format(owner=source.owner)
    return _SQLITE.format(**source._asdict(), item=_ITEM, value=value, names=names, wanted=wanted)


def _postgresql_query(source: _Source) -> str:
    value, names = "rating", "NULL::text"
    if source.holds_events:
        value, names = f"round(coalesce(quantity, 1) * {_PARTS})", "string_agg(event, '\n')"
    return _POSTGRESQL.format(**source._asdict(), item=_ITEM, value=value, names=names)


def _parse(
    dialect: str, keys: Sequence[int], item_keys: Ints | None, events: EventRules, groups: list[Any]
) -> Interactions:
    groups = [group for group in groups if group[1]]
    packed, values, micros = (_from_sqlite if dialect == "sqlite" else _from_postgresql)(groups)
    counts = [group[1] for group in groups]
    places = {key: place for place, key in enumerate(keys)}
    users = np.array([places[group[0]] for group in groups], np.int32).repeat(counts)
    times = micros / SECOND
    times[micros == UNDATED] = np.nan
    items, orders = packed & 0xFFFFFFFF, (packed >> 32) - 1
    items = items if item_keys is None else rows_of(item_keys, items)
    if named := [group[5] for group in groups if group[5] is not None]:
        is_event = np.array([group[5] is not None for group in groups]).repeat(counts)
        codes = np.full(len(users), -1)
        names, codes[is_event] = _encode("\n".join(named))
        ratings, quantities = np.where(is_event, np.nan, values), np.where(is_event, values / _PARTS, 1)
        rows = events.interactions(users, items, ratings, times, quantities, orders, names, codes)
    else:
        rows = Interactions.of(users, items, values, times, orders=orders)
    return rows if items.min(initial=0) >= 0 else rows.take(rows.items >= 0)


def _encode(lines: str) -> tuple[list[str], Ints | int]:
    """The distinct names, and each line's place among them."""
    first = lines.partition("\n")[0]
    if lines + "\n" == (first + "\n") * ((len(lines) + 1) // (len(first) + 1)):
        return [first], 0
    places: dict[str, int] = defaultdict(count().__next__)
    names = lines.split("\n")
    codes = np.fromiter(map(places.__getitem__, names), np.int64, len(names))
    return list(places), codes


def _from_sqlite(groups: list[Any]) -> list[Any]:
    texts = [",".join([group[column] for group in groups]) for column in (2, 3, 4)]
    # Whole numbers are also parsed much faster.
    return [np.fromstring(text, np.float64 if "." in text else np.int64, sep=",") for text in texts]


def _from_postgresql(groups: list[Any]) -> list[Any]:
    return [
        np.frombuffer(b"".join([group[column] for group in groups]), dtype)
        for column, dtype in enumerate((">i8", ">f8", ">i8"), 2)
    ]

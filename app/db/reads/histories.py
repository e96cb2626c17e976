"""Users' feedback as arrays: one user's for a request, or everyone's for a fit.

The database packs each user's rows into one value per column. A Python object for every row would cost more
than all the rest, and that goes for PostgreSQL's COPY too, which sends a message a row.
"""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from sqlalchemy import Connection

from app.configuration import EventRule
from app.db.core.statement import Statement
from app.records import SECOND, UNDATED
from models.data.interactions import Interactions
from models.kernels.arrays import Ints

_UNLISTED = EventRule()

# Each gives rows of: user key, whether these are events, count, item keys, values, times. An event's value is
# the number of its rule. SQLite prints whole numbers much faster than fractions.
_SQLITE = """
    SELECT user_key, {is_event}, count(*), group_concat(item_key), group_concat({value}), group_concat(time)
    FROM {table} WHERE user_key IN (SELECT value FROM json_each(?1)) GROUP BY user_key
"""
_SQLITE_RATING = "iif(rating = CAST(rating AS INTEGER), CAST(rating AS INTEGER), rating)"
# A subquery per user keeps the planner on the index, also before a fresh import has been analysed.
_POSTGRESQL = """
    SELECT wanted, {is_event}, packed.* FROM unnest(%(users)s::bigint[]) AS wanted, LATERAL (
        SELECT count(*), string_agg(int8send(item_key), ''), string_agg(float8send({value}), ''),
            string_agg(int8send(time), '')
        FROM {table} WHERE user_key = wanted
    ) AS packed WHERE count > 0
"""
_POSTGRESQL_RULE = "coalesce(array_position(%(events)s::text[], event), 0)"


def read_interactions(
    connection: Connection, user_keys: Sequence[int], item_keys: Ints | None, events: Mapping[str, EventRule]
) -> Interactions:
    """These distinct users' ratings and events, read in one statement. A user is their place in `user_keys`.

    An item is its place in the sorted `item_keys`, and other items' rows are left out. With None, an item is
    its key.
    """
    return select_interactions(connection.dialect.name, user_keys, item_keys, events).run(connection)


def select_interactions(
    dialect: str, user_keys: Sequence[int], item_keys: Ints | None, events: Mapping[str, EventRule]
) -> Statement[Interactions]:
    """The statement of `read_interactions`."""
    parse = partial(_parse, dialect, user_keys, item_keys, events)
    if dialect == "sqlite":
        return Statement(_sqlite_query(len(events)), (f"[{','.join(map(str, user_keys))}]", *events), parse)
    query = _both_tables(_POSTGRESQL, "rating", _POSTGRESQL_RULE)
    return Statement(query, {"users": list(user_keys), "events": list(events)}, parse)


def _parse(
    dialect: str,
    user_keys: Sequence[int],
    item_keys: Ints | None,
    events: Mapping[str, EventRule],
    groups: list[Any],
) -> Interactions:
    items, values, micros = (_from_sqlite if dialect == "sqlite" else _from_postgresql)(groups)
    counts = [group[2] for group in groups]
    places = {key: place for place, key in enumerate(user_keys)}
    users = np.array([places[group[0]] for group in groups], np.int32).repeat(counts)
    times = micros / SECOND
    times[micros == UNDATED] = np.nan
    weights, seen = np.ones(len(users), np.float32), np.ones(len(users), np.bool_)
    if any(group[1] for group in groups):
        is_event = np.array([group[1] for group in groups], np.bool_).repeat(counts)
        rules, numbers = (_UNLISTED, *events.values()), values[is_event].astype(np.intp)
        weights[is_event] = np.array([rule.weight for rule in rules])[numbers]
        seen[is_event] = np.array([rule.seen for rule in rules])[numbers]
        values = np.where(is_event, np.nan, values)
    if item_keys is None:
        return Interactions.of(users, items, values, times, weights, seen)
    rows = rows_of(item_keys, items)
    interactions = Interactions.of(users, rows, values, times, weights, seen)
    return interactions if rows.min(initial=0) >= 0 else interactions.take(rows >= 0)


def rows_of(sorted_keys: Ints, keys: Ints) -> Ints:
    """The place of each key, or -1."""
    count = len(sorted_keys)
    if count == 0 or sorted_keys[-1] == count:  # keys count from 1, so none is missing
        return np.where(keys <= count, keys - 1, -1)
    places = np.minimum(sorted_keys.searchsorted(keys), count - 1)
    return np.where(sorted_keys[places] == keys, places, -1)


def _from_sqlite(groups: list[Any]) -> list[Any]:
    return [
        np.fromstring(",".join([group[column] for group in groups]), dtype, sep=",")
        for column, dtype in enumerate((np.int64, np.float64, np.int64), 3)
    ]


def _from_postgresql(groups: list[Any]) -> list[Any]:
    return [
        np.frombuffer(b"".join([group[column] for group in groups]), dtype)
        for column, dtype in enumerate((">i8", ">f8", ">i8"), 3)
    ]


@cache
def _sqlite_query(n_rules: int) -> str:
    cases = "".join(f" WHEN ?{number + 1} THEN {number}" for number in range(1, n_rules + 1))
    return _both_tables(_SQLITE, _SQLITE_RATING, f"CASE event{cases} ELSE 0 END" if cases else "0")


@cache
def _both_tables(template: str, rating: str, rule: str) -> str:
    ratings = template.format(table="medley_ratings", is_event=0, value=rating)
    return f"{ratings} UNION ALL {template.format(table='medley_events', is_event=1, value=rule)}"

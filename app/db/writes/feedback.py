"""Writes the ratings and events that are posted. All requests that are waiting share each statement."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import Connection

from app.db.control.state import read_configuration
from app.db.counters import Column
from app.db.keys import ensure_feedback_keys, order_key
from app.db.tables import events, guest_lines
from app.db.writes.changes import changing
from app.db.writes.counts import ADDED, REPLACED, Counts
from app.db.writes.events import merge_events, read_returns
from app.db.writes.ratings import merge_ratings
from app.db.writes.rows import DETAILS, Rows
from app.errors import Invalid
from app.records import DEFAULT_EVENT, FeedbackRow, Reply, now, to_micros

Request = Sequence[FeedbackRow]

_NAMES = ("request", "user_key", "item_key", "time", "rating", "event", *DETAILS)
_RATING, _EVENT, _GUEST_LINE = range(3)


class FeedbackCounts(Reply):
    ratings: Counts
    events: Counts


def write_feedback(connection: Connection, rows: Request) -> FeedbackCounts:
    return write_requests(connection, [rows])[0]


def write_requests(connection: Connection, requests: Sequence[Request]) -> list[FeedbackCounts]:
    """Store the rows of requests that came at the same time, or refuse them all."""
    if any(row.rating is not None for rows in requests for row in rows):
        check_scale(connection, *(np.array([row.rating for row in rows], np.float64) for rows in requests))
    # For each request, its ratings and then its events: how many were added, replaced and unchanged.
    counts = [[0] * 6 for _ in requests]
    # Rows without a time go last, so that such a rating replaces any other.
    for (stamped, kind), cells in sorted(_sorted_out(connection, requests).items()):
        rows = _as_columns(cells)
        numbers = rows.pop("request")
        outcomes = _store(connection, kind, stamped, rows, numbers)
        for number, outcome in zip(numbers.tolist(), outcomes, strict=True):
            counts[number][3 * (kind != _RATING) + (outcome if outcome in (ADDED, REPLACED) else 2)] += 1
    return [_reply(*each) for each in counts]


def _sorted_out(connection: Connection, requests: Sequence[Request]) -> dict[tuple[bool, int], list[Any]]:
    """The cells of each row, as in `_NAMES`, by whether it came without a time and by its kind."""
    users, items = ensure_feedback_keys(
        connection,
        [row.user for rows in requests for row in rows if row.user],
        [row.item for rows in requests for row in rows],
    )
    groups, present = defaultdict(list), 0
    for number, rows in enumerate(requests):
        # Read while holding the lock, so that each request has a later time than all before it.
        present = max(now(), present + 1)
        for row in rows:
            kind = _RATING if row.rating is not None else _EVENT if row.user else _GUEST_LINE
            time = present if row.timestamp is None else to_micros(row.timestamp)
            event = None if kind == _RATING else row.event or DEFAULT_EVENT
            details = row.order and order_key(row.order), row.order, row.quantity, row.value, row.attribution
            cells = number, row.user and users[row.user], items[row.item], time, row.rating, event, *details
            groups[row.timestamp is None, kind].append(cells)
    return groups


def _as_columns(cells: list[Any]) -> Rows:
    """Without the columns that no row has."""
    return {
        name: np.array(column, object if name == "event" or name in DETAILS else None)
        for name, column in zip(_NAMES, zip(*cells, strict=True), strict=True)
        if column.count(None) < len(column)
    }


def _store(connection: Connection, kind: int, stamped: bool, rows: Rows, requests: Column) -> list[int]:
    if stamped and kind != _RATING:
        return _append_events(connection, rows)
    who, what, times = rows.get("user_key"), rows["item_key"], rows["time"]
    details = {name: rows[name] for name in DETAILS if name in rows}
    if kind == _RATING:
        outcomes = merge_ratings(connection, rows["user_key"], what, rows["rating"], times, details, stamped)
    else:
        outcomes = merge_events(connection, who, what, rows["event"], times, details, requests, posted=True)
    return list(outcomes.tolist())


def _append_events(connection: Connection, rows: Rows) -> list[int]:
    """An event that was given the present cannot be stored already, so the commonest write needs no merge."""
    read_returns(rows)
    table, owner = (events, "user_key") if "user_key" in rows else (guest_lines, "order_key")
    seen, places = Counter[Any](), []
    for event in zip(*(rows[name].tolist() for name in (owner, "item_key", "event", "time")), strict=True):
        places.append(seen[event])
        seen[event] += 1
    with changing(connection, table) as changes:
        changes.add(rows | {"place": np.array(places), "posted": np.ones(len(places), np.bool_)})
    return [ADDED] * len(places)


def check_scale(connection: Connection, *requests: Column) -> None:
    """Refuse a request's rating that is outside the configured `rating_scale`. NaN, an event, passes."""
    if scale := read_configuration(connection).rating_scale:
        low, high = scale
        for values in requests:
            for place in np.flatnonzero((values < low) | (values > high))[:1]:
                raise Invalid(
                    f"The rating {values[place]:.15g} is outside the scale from {low:.15g} to {high:.15g}. "
                    "Correct it, or change rating_scale in the configuration.",
                    f"ratings[{place}].rating",
                )


@lru_cache(64)
def _reply(*counts: int) -> FeedbackCounts:
    rated, acted = (Counts(added=a, replaced=r, unchanged=u) for a, r, u in (counts[:3], counts[3:]))
    return FeedbackCounts(ratings=rated, events=acted)

"""Writes the ratings and events that are posted, for any number of requests in one merge."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from app.db.control.state import read_configuration
from app.db.counters import Column
from app.db.keys import ensure_keys, order_key
from app.db.writes.counts import Counts
from app.db.writes.events import merge_events
from app.db.writes.ratings import merge_ratings
from app.db.writes.rows import Rows, take
from app.errors import Invalid
from app.records import DEFAULT_EVENT, FeedbackRow, Reply, now, to_micros


class FeedbackCounts(Reply):
    ratings: Counts
    events: Counts


def write_feedback(connection: Connection, rows: Sequence[FeedbackRow]) -> FeedbackCounts:
    """Store live rows. One without a time gets the present."""
    values = np.array([row.rating for row in rows], np.float64)
    rated = ~np.isnan(values)
    if rated.any():
        check_scale(connection, values)
    # Read while holding the lock, so that of two writers the later one has the later time.
    present = now()
    times = np.array([to_micros(row.timestamp) if row.timestamp else present for row in rows])
    user_keys = ensure_keys(connection, "user", (row.user for row in rows if row.user))
    item_keys = ensure_keys(connection, "item", (row.item for row in rows))
    who = np.array([user_keys[row.user] if row.user else 0 for row in rows], np.int64)
    what = np.array([item_keys[row.item] for row in rows], np.int64)
    names = np.array([row.event or DEFAULT_EVENT for row in rows], object)
    details, stamped = _details(rows), np.array([row.timestamp is None for row in rows])
    outcomes = np.empty(len(rows), np.int8)
    outcomes[rated] = merge_ratings(
        connection, who[rated], what[rated], values[rated], times[rated], take(details, rated), stamped[rated]
    )
    for chosen, guests in ((~rated & (who > 0), False), (who == 0, True)):
        columns = what[chosen], names[chosen], times[chosen], take(details, chosen)
        outcomes[chosen] = merge_events(connection, None if guests else who[chosen], *columns, posted=True)
    return FeedbackCounts(
        ratings=Counts.of_outcomes(outcomes[rated]), events=Counts.of_outcomes(outcomes[~rated])
    )


def _details(rows: Sequence[FeedbackRow]) -> Rows:
    columns = {
        "order_key": [row.order and order_key(row.order) for row in rows],
        "order_id": [row.order for row in rows],
        "quantity": [row.quantity for row in rows],
        "value": [row.value for row in rows],
        "attribution": [row.attribution for row in rows],
    }
    return {name: np.array(cells, object) for name, cells in columns.items() if cells.count(None) < len(rows)}


def check_scale(connection: Connection, values: Column) -> None:
    """Refuse a value outside the configured `rating_scale`. NaN, an event, passes."""
    if scale := read_configuration(connection).rating_scale:
        low, high = scale
        for place in np.flatnonzero((values < low) | (values > high))[:1]:
            raise Invalid(
                f"The rating {values[place]:.15g} is outside the scale from {low:.15g} to {high:.15g}. "
                "Correct it, or change rating_scale in the configuration.",
                f"ratings[{place}].rating",
            )

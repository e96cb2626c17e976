"""Writes ratings and events. Live writes and imports both come through the two merges here."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table

from app.db.control.state import count_changes, read_configuration
from app.db.core.bulk import increment, insert_rows, look_up, upsert_rows
from app.db.counters import Column, Tally
from app.db.keys import ensure_keys
from app.db.tables import events, ratings, users
from app.db.writes.counts import Counts
from app.errors import Invalid
from app.records import DEFAULT_EVENT, FeedbackRow, Reply, now, to_micros


class FeedbackCounts(Reply):
    ratings: Counts
    events: Counts


def write_feedback(connection: Connection, rows: Sequence[FeedbackRow]) -> FeedbackCounts:
    """Store live rows. One without a time, or from the near future, gets the present."""
    values = np.array([row.rating for row in rows], np.float64)
    rated = ~np.isnan(values)
    if rated.any():
        check_scale(connection, values)
    # Read while holding the lock, so that of two writers the later one has the later time.
    present = now()
    times = np.array([min(present, to_micros(row.timestamp)) if row.timestamp else present for row in rows])
    user_keys = ensure_keys(connection, "user", (row.user for row in rows))
    item_keys = ensure_keys(connection, "item", (row.item for row in rows))
    who = np.array([user_keys[row.user] for row in rows], np.int64)
    what = np.array([item_keys[row.item] for row in rows], np.int64)
    names = np.array([row.event or DEFAULT_EVENT for row in rows if row.rating is None], object)
    return FeedbackCounts(
        ratings=merge_ratings(connection, who[rated], what[rated], values[rated], times[rated]),
        events=merge_events(connection, who[~rated], what[~rated], names, times[~rated]),
    )


def merge_ratings(connection: Connection, who: Column, what: Column, values: Column, times: Column) -> Counts:
    """Keep one rating per user and item: the latest, and of equally late ones the last to arrive.

    `who` and `what` are keys, and `times` are microseconds or `UNDATED`.
    """
    if not (given := len(who)):
        return Counts()
    check_scale(connection, values)
    pairs = who.astype(np.int64) * (int(what.max()) + 1) + what
    # An import's rows come sorted and without repeats, and sorting them again would be a sixth of its time.
    in_order = (pairs[1:] > pairs[:-1]).all()
    kept = np.arange(given) if in_order else _last_of_each(np.lexsort((times, pairs)), pairs)
    rows = {"user_key": who[kept], "item_key": what[kept], "rating": values[kept], "time": times[kept]}
    places, (old_values, old_times) = _stored(connection, ratings, rows, rating=np.float64, time=np.int64)
    values, times = rows["rating"][places], rows["time"][places]
    wins = (times > old_times) | ((times == old_times) & (values != old_values))
    added, replaced = _without(rows, places), {name: column[places[wins]] for name, column in rows.items()}

    insert_rows(connection, ratings, _lists(added))
    upsert_rows(connection, ratings, _lists(replaced))
    tally = Tally()
    tally.ratings(added["rating"], added["time"], 1)
    if wins.any():
        tally.ratings(replaced["rating"], replaced["time"], 1)
        tally.ratings(old_values[wins], old_times[wins], -1)
    record_changes(connection, np.concatenate([added["user_key"], replaced["user_key"]]), tally)
    return Counts.of(given, len(added["time"]), len(replaced["time"]))


def merge_events(connection: Connection, who: Column, what: Column, names: Column, times: Column) -> Counts:
    """Keep every event once: the same user, item, name and time are one event."""
    if not (given := len(who)):
        return Counts()
    numbers: dict[str, int] = {}
    kinds = np.array([numbers.setdefault(name, len(numbers)) for name in names.tolist()])
    kept = _last_of_each(np.lexsort((times, kinds, what, who)), who, what, kinds, times)
    rows = {"user_key": who[kept], "item_key": what[kept], "event": names[kept], "time": times[kept]}
    places, _ = _stored(connection, events, rows)
    added = _without(rows, places)

    insert_rows(connection, events, _lists(added))
    tally = Tally()
    tally.events(added["event"], added["time"], 1)
    record_changes(connection, added["user_key"], tally)
    return Counts.of(given, len(added["time"]))


def record_changes(connection: Connection, who: Column, tally: Tally) -> None:
    """The bookkeeping of every change to feedback. `who` has the user of each row that changed."""
    if len(who):
        increment(connection, users, "revision", np.unique(who).tolist())
        tally.store(connection)
        count_changes(connection, len(who))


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


def _last_of_each(order: Column, *identity: Column) -> Column:
    """Of the rows in `order`, the last of each run that agrees in every `identity` column."""
    last = np.zeros(len(order), np.bool_)
    last[-1] = True
    for column in identity:
        ordered = column[order]
        last[:-1] |= ordered[1:] != ordered[:-1]
    return order[last]


def _stored(
    connection: Connection, table: Table, rows: dict[str, Column], **wanted: type
) -> tuple[Column, list[Column]]:
    """The places of the rows whose primary key is taken, and the `wanted` columns of what is stored there."""
    # A user who never had feedback needs no look-up, and in a first import that is nearly everyone.
    who = np.unique(rows["user_key"])
    active = [
        place for place, revision in look_up(connection, users, {"key": who.tolist()}, "revision") if revision
    ]
    suspects = np.flatnonzero(np.isin(rows["user_key"], who[active]))
    keys = {key.name: rows[key.name][suspects].tolist() for key in table.primary_key}
    found = np.array(look_up(connection, table, keys, *wanted), [("place", np.int64), *wanted.items()])
    return suspects[found["place"]], [found[name] for name in wanted]


def _without(rows: dict[str, Column], places: Column) -> dict[str, Column]:
    return {name: np.delete(column, places) for name, column in rows.items()}


def _lists(rows: dict[str, Column]) -> dict[str, list[Any]]:
    return {name: column.tolist() for name, column in rows.items()}

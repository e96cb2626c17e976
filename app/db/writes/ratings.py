"""Merges ratings into their table, for live writes and imports alike."""

import numpy as np
from sqlalchemy import Connection

from app.db.counters import Column
from app.db.tables import ratings
from app.db.writes.changes import changing
from app.db.writes.counts import ADDED, CONFLICTING, OUTDATED, REPLACED, UNCHANGED
from app.db.writes.rows import (
    DETAILS,
    Rows,
    fill_in,
    find_stored,
    last_of_runs,
    maybe_stored,
    run_starts,
    take,
    whole_rows,
)


def merge_ratings(
    connection: Connection,
    who: Column,
    what: Column,
    values: Column,
    times: Column,
    details: Rows | None = None,
    stamped: bool = False,
) -> Column:
    """Keep one rating per user and item: the latest, and of equally late ones the last to arrive.

    `who` and `what` are keys, and `times` are microseconds or `UNDATED`. `stamped` rows were posted without a
    time, and replace the stored ones even if those lie ahead. Gives each row's outcome.
    """
    outcomes = np.full(len(who), UNCHANGED, np.int8)
    if not len(who):
        return outcomes
    details = details or {}
    kept = _latest(who.astype(np.int64) * (int(what.max()) + 1) + what, values, times, outcomes)
    rows = take({"user_key": who, "item_key": what, "rating": values, "time": times, **details}, kept)
    suspects = maybe_stored(connection, rows)
    places, old = find_stored(connection, ratings, rows, suspects, "rating", "time", *details)
    outcomes[kept] = ADDED
    with changing(connection, ratings) as changes:
        if len(places):
            if stamped:  # just after the stored one, so that a retry or an import of that cannot win again
                rows["time"][places] = np.maximum(rows["time"][places], old["time"] + 1)
            later, tied = rows["time"][places] > old["time"], rows["time"][places] == old["time"]
            revalued = rows["rating"][places] != old["rating"]
            wins = later | (tied & revalued)
            wins[tied] |= fill_in(rows, places[tied], take(old, tied))
            outcomes[kept[places]] = np.where(wins, REPLACED, np.where(revalued, OUTDATED, UNCHANGED))
            winners = take(rows, places[wins])
            stored = whole_rows(connection, ratings, winners)
            # The details belong to one rating, and a later one starts without them.
            kept_details = {name: np.where(tied[wins], stored[name], np.array(None)) for name in DETAILS}
            changes.replace(stored, kept_details | winners)
            rows = take(rows, outcomes[kept] == ADDED)
        changes.add(rows)
    return outcomes


def _latest(pairs: Column, values: Column, times: Column, outcomes: Column) -> Column:
    """The row that wins for each pair. Those that lose with another value are marked in `outcomes`."""
    # An import's rows come sorted and without repeats, and sorting them again would be a sixth of its time.
    if (pairs[1:] > pairs[:-1]).all():
        return np.arange(len(pairs))
    order = np.lexsort((times, pairs))
    ends, runs = last_of_runs(run_starts(order, pairs))
    outcomes[order[values[order] != values[order[ends]][runs]]] = CONFLICTING
    return order[ends]

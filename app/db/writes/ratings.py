"""Merges ratings into their table, for live writes and imports alike."""

import numpy as np
from sqlalchemy import Connection

from app.db.core.bulk import insert_rows, upsert_rows
from app.db.counters import Column, Tally
from app.db.tables import ratings
from app.db.writes.changes import record_changes
from app.db.writes.counts import ADDED, CONFLICTING, OUTDATED, REPLACED, UNCHANGED
from app.db.writes.rows import (
    Rows,
    as_lists,
    fill_in,
    find_stored,
    last_of_runs,
    maybe_stored,
    run_starts,
    take,
)


def merge_ratings(
    connection: Connection,
    who: Column,
    what: Column,
    values: Column,
    times: Column,
    details: Rows | None = None,
    stamped: Column | None = None,
) -> Column:
    """Keep one rating per user and item: the latest, and of equally late ones the last to arrive.

    `who` and `what` are keys, and `times` are microseconds or `UNDATED`. A `stamped` row was posted without a
    time, and replaces the stored one even if that lies ahead. Gives each row's outcome.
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
    tally = Tally()
    if len(places):
        if stamped is not None:
            # Just after the stored one, so that a retry or an import of that one cannot win again.
            forced = stamped[kept[places]]
            rows["time"][places[forced]] = np.maximum(rows["time"][places], old["time"] + 1)[forced]
        times, revalued = rows["time"][places], rows["rating"][places] != old["rating"]
        wins = (times > old["time"]) | ((times == old["time"]) & (revalued | fill_in(rows, places, old)))
        outcomes[kept[places]] = np.where(wins, REPLACED, np.where(revalued, OUTDATED, UNCHANGED))
        replaced = take(rows, places[wins])
        upsert_rows(connection, ratings, as_lists(replaced))
        tally.ratings(replaced["rating"], replaced["time"], 1)
        tally.ratings(old["rating"][wins], old["time"][wins], -1)
        tally.changed(replaced)
        rows = take(rows, outcomes[kept] == ADDED)
    insert_rows(connection, ratings, as_lists(rows))
    tally.ratings(rows["rating"], rows["time"], 1)
    tally.changed(rows)
    record_changes(connection, tally)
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

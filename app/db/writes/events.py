"""Merges events and guests' lines into their tables, for live writes and imports alike."""

import numpy as np
from sqlalchemy import Connection

from app.db.core.bulk_sql import key_names
from app.db.counters import Column
from app.db.tables import events, guest_lines
from app.db.writes.changes import changing
from app.db.writes.counts import ADDED, CONFLICTING, REPLACED, UNCHANGED
from app.db.writes.places import place_among_batches, place_among_stored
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
from app.db.writes.stand_ins import find_stand_ins
from app.records import RETURN_EVENT


def merge_events(
    connection: Connection,
    who: Column | None,
    what: Column,
    names: Column,
    times: Column,
    details: Rows | None = None,
    batches: Column | None = None,
    posted: bool = False,
) -> Column:
    """Keep every event once, and give each row's outcome. Without `who`, the rows are guests' lines.

    One event is the same user (for a guest, order), item, name and time, and the same place among such rows
    of one batch: a file or a request, which `batches` numbers in rising order. Its details are filled in.
    Rows that name different orders are different events.
    """
    outcomes = np.full(len(what), UNCHANGED, np.int8)
    if not len(what):
        return outcomes
    table = guest_lines if who is None else events
    given = {"item_key": what, "event": names, "time": times, **(details or {})}
    given |= {"order_key": given["order_key"].astype(np.int64)} if who is None else {"user_key": who}
    read_returns(given)
    kept = _distinct(given, given["order_key"] if who is None else who, batches, outcomes)
    rows = take(given, kept)
    named = [name for name in DETAILS if name in rows and name not in key_names(table)]
    suspects = maybe_stored(connection, rows)
    places, old = find_stored(connection, table, rows, suspects, *named)
    if who is not None and "order_id" in rows:
        unsure = np.setdiff1d(suspects, places[old["order_id"] == rows["order_id"][places]], True)
        if len(unsure) and place_among_stored(connection, rows, unsure):
            places, old = find_stored(connection, table, rows, suspects, *named)
    fates = np.full(len(kept), ADDED, np.int8)
    if posted and "quantity" in old:  # a page of events shows a missing quantity as 1
        old["quantity"][np.isnan(old["quantity"].astype(np.float64))] = 1.0
    differs = fill_in(rows, places, old)
    fates[places] = np.where(differs, REPLACED, UNCHANGED)
    new = fates == ADDED
    with changing(connection, table) as changes:
        if differs.any():
            filled = take(rows, places[differs])
            stored = whole_rows(connection, table, filled)
            changes.replace(stored, stored | filled)
        if posted:
            rows["posted"] = np.ones(len(kept), np.bool_)
        elif len(unmatched := suspects[new[suspects]]):
            fates[unmatched], stand_ins = find_stand_ins(connection, table, rows, unmatched, names[kept])
            changes.remove(stand_ins)
            new &= fates != UNCHANGED
        changes.add(take(rows, new))
    outcomes[kept] = fates
    return outcomes


def read_returns(rows: Rows) -> None:
    """A negative quantity is a return of that many."""
    if "quantity" in rows:
        amounts = rows["quantity"].astype(np.float64)
        rows["event"] = np.where(amounts < 0, RETURN_EVENT, rows["event"])
        rows["quantity"] = np.where(amounts < 0, -amounts, rows["quantity"])


def _distinct(rows: Rows, owners: Column, batches: Column | None, outcomes: Column) -> Column:
    """Sets each row's `place`, and gives one row for each event, in the table's order.

    Of an event that several batches have, that is the last, with its gaps filled from the others.
    """
    names = rows["event"].tolist()
    numbers = {name: number for number, name in enumerate(sorted(set(names)))}
    kinds = np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))
    identity = rows["time"], kinds, rows["item_key"], owners
    order = np.lexsort(identity)
    several = [] if batches is None or batches.min() == batches.max() else [batches]
    starts, count = run_starts(order, *identity, *several), np.arange(len(order))
    rows["place"] = np.empty(len(order), np.int64)
    rows["place"][order] = count - np.maximum.accumulate(count * starts)
    if not several:
        return order
    if "order_id" in rows:
        place_among_batches(rows, order, run_starts(order, *identity), starts)
    order = np.lexsort((rows["place"], *identity))
    ends, runs = last_of_runs(run_starts(order, rows["place"], *identity))
    losers = np.flatnonzero(ends[runs] != count)[::-1]
    for name in rows.keys() & DETAILS:
        column = rows[name] = rows[name].copy()
        for loser, winner in zip(order[losers].tolist(), order[ends[runs[losers]]].tolist(), strict=True):
            if column[winner] is None:
                column[winner] = column[loser]
            elif column[loser] not in (None, column[winner]):
                outcomes[loser] = CONFLICTING
    return order[ends]

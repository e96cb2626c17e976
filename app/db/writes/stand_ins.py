"""Finds the stored events that an earlier import made of the same lines, when it read less of them.

Without its date column a line was stored undated. Without its quantity, a return was stored as a purchase.
Posted events never stand in for a line.
"""

from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table

from app.db.core.bulk import look_up
from app.db.core.bulk_sql import key_names
from app.db.counters import Column, has_undated_events
from app.db.writes.counts import ADDED, REPLACED, UNCHANGED
from app.db.writes.rows import DETAILS, Rows, as_rows
from app.records import DEFAULT_EVENT, PURCHASE_EVENT, RETURN_EVENT, UNDATED

# What an order export's lines are called when the file does not say.
_PLAIN_NAMES = (DEFAULT_EVENT, PURCHASE_EVENT)

Stored = dict[str, Any]


class _Candidates:
    """Stored events, each of which stands in for one line at most."""

    def __init__(self, owner: str, stored: Iterable[Stored]) -> None:
        self._bare = defaultdict[tuple[Any, ...], list[Stored]](list)
        self._by_order = defaultdict[tuple[Any, ...], dict[str | None, list[Stored]]](dict)
        for row in sorted(stored, key=lambda row: (row["time"], row["place"])):
            event = row[owner], row["item_key"], row["event"]
            self._by_order[*event, row["time"] != UNDATED].setdefault(row["order_id"], []).append(row)
            if row["quantity"] is None and (row["order_id"] is None or owner == "order_key"):
                self._bare[*event, row["time"]].append(row)

    def bare(self, pair: tuple[int, int], names: Iterable[str], time: int) -> Stored | None:
        """An event of that time with no order or quantity."""
        return self._take(self._bare.get((*pair, name, time), []) for name in names)

    def of_order(self, pair: tuple[int, int], name: str, dated: bool, order: str | None) -> Stored | None:
        """A dated or an undated event that is not of another order."""
        groups = self._by_order.get((*pair, name, dated), {})
        return self._take(groups.values() if order is None else (groups.get(order, []), groups.get(None, [])))

    def _take(self, groups: Iterable[list[Stored]]) -> Stored | None:
        for group in groups:
            while group:
                if not (row := group.pop()).get("taken"):
                    row["taken"] = True
                    return row
        return None


def find_stand_ins(
    connection: Connection, table: Table, rows: Rows, unmatched: Column, given_names: Column
) -> tuple[Column, Rows]:
    """The outcome of each `unmatched` row, whose own key is not stored, and the stored rows that must go.

    A row that is REPLACED takes over its stand-in's details. One that is UNCHANGED is undated, and already
    stored with its date. `given_names` are the events' names in the file.
    """
    outcomes, key = np.full(len(unmatched), ADDED, np.int8), key_names(table)
    if not (stored := _unclaimed(connection, table, rows, unmatched)):
        return outcomes, as_rows(table, [])
    candidates, replaced = _Candidates(key[0], stored), dict[int, Stored]()
    for name in DETAILS:
        rows.setdefault(name, np.full(len(given_names), None))
    columns = (rows[name][unmatched].tolist() for name in (*key[:4], "order_id", "quantity"))
    lines = list(enumerate(zip(*columns, given_names[unmatched].tolist(), strict=True)))
    # The surest matches go first: those at the line's own time, then those that keep their name.
    for step in ("same time", "same name", "undated"):
        for place, (owner, item, name, time, order, quantity, given_name) in lines:
            if outcomes[place] != ADDED:
                continue
            found = None
            if step == "same name":
                found = candidates.of_order((owner, item), name, time == UNDATED, order)
                if found and time == UNDATED:
                    outcomes[place] = UNCHANGED
                    continue
            elif (order, quantity) != (None, None):
                was_return = name == RETURN_EVENT != given_name
                names = (given_name, *_PLAIN_NAMES) if was_return or name in _PLAIN_NAMES else ()
                found = candidates.bare((owner, item), names, time if step == "same time" else UNDATED)
            if found:
                outcomes[place], replaced[unmatched[place]] = REPLACED, found
    for row, found in replaced.items():
        for name in DETAILS:
            if rows[name][row] is None:
                rows[name][row] = found[name]
    whole = itemgetter(*table.c.keys())
    return outcomes, as_rows(table, [whole(found) for found in replaced.values()])


def _unclaimed(connection: Connection, table: Table, rows: Rows, unmatched: Column) -> list[Stored]:
    """The imported events that the unmatched rows could stand for, but for those that `rows` has itself."""
    key, names = key_names(table), table.c.keys()
    lines = list(zip(*(rows[name][unmatched].tolist() for name in (*key[:2], "time")), strict=True))
    # An undated line may be stored with any time, and a dated one with none or, if of an order, its own.
    pairs = {line[:2] for line in lines if line[2] == UNDATED}
    moments = (
        {(owner, item, UNDATED) for owner, item, _ in lines} if has_undated_events(connection) else set()
    )
    moments.update(lines if "order_id" in rows or "quantity" in rows else ())
    found = []
    for wanted in (pairs, {moment for moment in moments if moment[:2] not in pairs}):
        if columns := dict(zip((*key[:2], "time"), zip(*sorted(wanted), strict=True), strict=False)):
            found += look_up(connection, table, columns, *names, unique=False)
    claimed = set(zip(*(rows[name].tolist() for name in key), strict=True)) if found else set()
    stored = (dict(zip(names, row[1:], strict=True)) for row in found if row[1 : len(key) + 1] not in claimed)
    return [row for row in stored if not row["posted"]]

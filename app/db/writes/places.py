"""Numbers a user's events of one item, name and time, so that lines of different orders never share a place.

An undated export of today's orders would otherwise overwrite the same user's earlier purchase of the item.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import count, pairwise

import numpy as np
from sqlalchemy import Connection

from app.db.core.bulk import look_up
from app.db.counters import Column
from app.db.tables import events
from app.db.writes.rows import Rows, as_lists, run_starts

_MOMENT = ("user_key", "item_key", "event", "time")

Taken = dict[int, str | None]  # the order that each place has


def place_among_batches(rows: Rows, order: Column, moments: Column, batches: Column) -> None:
    """Numbers each batch's rows as if the batches before it were stored.

    `order` sorts the rows, and along it `moments` and `batches` mark the first row of each.
    """
    orders, numbers = rows["order_id"][order], moments.cumsum()
    mixed = np.unique(numbers[run_starts(slice(None), orders) & ~moments])
    for own in _runs(numbers, mixed):
        taken: Taken = {}
        for start, stop in pairwise([*(own.start + np.flatnonzero(batches[own])), own.stop]):
            given = orders[start:stop].tolist()
            rows["place"][order[start:stop]] = places = _pair_off(given, taken)
            taken |= {place: each or taken.get(place) for place, each in zip(places, given, strict=True)}


def place_among_stored(connection: Connection, rows: Rows, unsure: Column) -> bool:
    """Numbers the moments of these rows anew, and says whether any changed. `rows` are sorted by moment."""
    numbers = run_starts(slice(None), *(rows[name] for name in _MOMENT)).cumsum()
    wanted, firsts = np.unique(numbers[unsure], return_index=True)
    keys = as_lists({name: rows[name][unsure[firsts]] for name in _MOMENT})
    stored = defaultdict[int, Taken](dict)
    for moment, place, order in look_up(connection, events, keys, "place", "order_id", unique=False):
        stored[moment][place] = order
    ordered = [moment for moment, taken in stored.items() if any(taken.values())]
    for moment, own in zip(ordered, _runs(numbers, wanted[ordered]), strict=True):
        rows["place"][own] = _pair_off(rows["order_id"][own].tolist(), stored[moment])
    return bool(ordered)


def _runs(numbers: Column, wanted: Column) -> Iterator[slice]:
    return map(slice, numbers.searchsorted(wanted).tolist(), numbers.searchsorted(wanted, "right").tolist())


def _pair_off(orders: Sequence[str | None], taken: Taken) -> list[int]:
    """Each row's place: one of its own order, else one where either side names none, else a new one."""
    free = defaultdict[str | None, deque[int]](deque)
    for place in sorted(taken):
        free[taken[place]].append(place)
    exact = [free[order].popleft() if free[order] else None for order in orders]
    unnamed, new = iter(free.pop(None, ())), (place for place in count() if place not in taken)
    named = iter(sorted(place for places in free.values() for place in places))
    places = []
    for order, found in zip(orders, exact, strict=True):
        found = next(unnamed if order else named, None) if found is None else found
        places.append(next(new) if found is None else found)
    return places

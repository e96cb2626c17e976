"""Histories as decayed sums of their items' vectors, and the gradient of that.

A sum decays once per moment, so the items of one order count alike and have no order among themselves.
"""

from typing import NamedTuple

import numpy as np

from models.data.interest import interest
from models.data.profiles import Profiles
from models.kernels.arrays import Bools, Floats, Ints, frozen
from models.kernels.parallel import kernel
from models.kernels.simd import LANES, load, spread, store

# A sum starts this many entries back, or further so as not to cut an order in two.
_CONTEXT, _LONGEST_CONTEXT = 128, 1_024
# Keeps a decaying gradient out of the subnormal numbers, on which some processors are a hundred times slower.
_TRACE = 1e-18


class Histories(NamedTuple):
    """The entries of some profiles as the network reads them."""

    rows: Ints  # int32: the item's row of the vectors
    weights: Floats  # float32, up to 1. At 0 or less, as for a dislike, the entry is passed over
    times: Floats

    @classmethod
    def of(cls, users: Profiles, rows: Ints) -> "Histories":
        return cls(frozen(rows.take(users.items)), frozen(np.minimum(interest(users), 1)), users.times)


class Windows(NamedTuple):
    """Places at which to read histories. Those of one window are near each other and share one pass."""

    firsts: Ints  # int64, per window: its user's first entry
    indptr: Ints  # int64: each window's range of places
    places: Ints  # int64, ascending in a window: a place reads the entries before it


@kernel
def pool(vectors: Floats, rates: Floats, histories: Histories, windows: Windows) -> tuple[Floats, Ints]:
    """For each place, one sum per rate of decay, side by side. Also the first entry that each window read."""
    rows, weights, times = histories
    firsts, indptr, places = windows
    width = vectors.shape[1]
    sums = np.empty((1, len(rates) * width), np.float32)
    out, starts = np.empty((len(places), sums.shape[1]), np.float32), np.empty(len(firsts), np.int64)
    for window in range(len(firsts)):
        for column in range(0, sums.shape[1], LANES):
            store(sums, 0, column, spread(0))
        entry = max(firsts[window], places[indptr[window]] - _CONTEXT)
        earliest = max(firsts[window], places[indptr[window]] - _LONGEST_CONTEXT)
        while entry > earliest and not _opens_moment(times[entry - 1], times[entry]):
            entry -= 1
        starts[window] = entry
        for k in range(indptr[window], indptr[window + 1]):
            while entry < places[k]:
                decays = _opens_moment(times[entry - 1], times[entry])
                for column in range(0, width, LANES):
                    added = load(vectors, rows[entry], column) * spread(max(weights[entry], 0))
                    for part in range(len(rates)):
                        kept = load(sums, 0, part * width + column) * spread(rates[part] if decays else 1)
                        store(sums, 0, part * width + column, kept + added)
                entry += 1
            for column in range(0, sums.shape[1], LANES):
                store(out, k, column, load(sums, 0, column))
    return out, starts


@kernel
def add_pool_gradient(
    of_sums: Floats,
    rates: Floats,
    histories: Histories,
    windows: Windows,
    starts: Ints,
    gradient: Floats,
    touched: Bools,
) -> None:
    """Given the gradient of `pool`'s sums, add that of the vectors, and mark their rows."""
    rows, weights, times = histories
    _, indptr, places = windows
    width = gradient.shape[1]
    carried = np.empty((1, of_sums.shape[1]), np.float32)
    for window in range(len(starts)):
        for column in range(0, carried.shape[1], LANES):
            store(carried, 0, column, spread(0))
        entry = places[indptr[window + 1] - 1]
        for k in range(indptr[window + 1] - 1, indptr[window] - 1, -1):
            for column in range(0, carried.shape[1], LANES):
                store(carried, 0, column, load(carried, 0, column) + load(of_sums, k, column))
            while entry > (places[k - 1] if k > indptr[window] else starts[window]):
                entry -= 1
                row, decays = rows[entry], _opens_moment(times[entry - 1], times[entry])
                touched[row] = True
                for column in range(0, width, LANES):
                    whole = spread(0)
                    for part in range(len(rates)):
                        own = load(carried, 0, part * width + column)
                        whole += own
                        kept = own * spread(rates[part] if decays else 1)
                        store(carried, 0, part * width + column, kept + spread(_TRACE))
                    whole = whole * spread(max(weights[entry], 0))
                    store(gradient, row, column, load(gradient, row, column) + whole)


@kernel
def _opens_moment(before: float, time: float) -> bool:
    """Undated entries lead a history, and are one moment."""
    return time != before and time == time

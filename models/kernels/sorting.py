"""Sorting inside kernels."""

import numpy as np

from models.kernels.arrays import Floats, Ints
from models.kernels.parallel import kernel

# Moves per key, past which the keys are too bunched for buckets to help.
_MOST_MOVES = 4


@kernel
def stable_order(keys: Floats) -> Ints:
    """A stable `argsort`, in linear time for keys that already rise or are spread out. They hold no NaN."""
    size, low, high, rising = len(keys), np.inf, -np.inf, True
    for k in range(size):
        rising &= k == 0 or keys[k - 1] <= keys[k]
        if np.isfinite(keys[k]):
            low, high = min(low, keys[k]), max(high, keys[k])
    order = np.arange(size)
    if rising:
        return order

    # Deal the keys into as many buckets, in order.
    scale = (size - 1) / (high - low) if high > low else 0.0
    buckets, starts = np.empty(size, np.int64), np.zeros(size + 1, np.int64)
    for k in range(size):
        buckets[k] = int((min(max(keys[k], low), high) - low) * scale) if scale else 0
        starts[buckets[k] + 1] += 1
    starts = np.cumsum(starts)
    for k in range(size):
        order[starts[buckets[k]]] = k
        starts[buckets[k]] += 1

    moves = 0
    for k in range(1, size):
        moved, place = order[k], k
        while place and keys[order[place - 1]] > keys[moved]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = moved
        moves += k - place
        if moves > _MOST_MOVES * size:
            return np.argsort(keys, kind="mergesort")
    return order

"""Sorting inside kernels."""

import numpy as np

from models.kernels.arrays import Floats, Ints
from models.kernels.parallel import kernel


@kernel
def stable_order(keys: Floats) -> Ints:
    """A stable `argsort` that merges the runs which already rise, as rows from an index mostly do."""
    size = len(keys)
    order, spare, ends = np.arange(size), np.empty(size, np.int64), np.empty(size + 1, np.int64)
    runs = 0
    for k in range(1, size + 1):
        ends[runs] = k
        runs += k == size or keys[k] < keys[k - 1]
    while runs > 1:
        start = 0
        for run in range(0, runs, 2):
            middle, stop = ends[run], ends[min(run + 1, runs - 1)]
            left, right, out = start, middle, start
            while left < middle and right < stop:
                # Without a branch, which would be mispredicted half of the time.
                swap = keys[order[right]] < keys[order[left]]
                spare[out] = order[left + swap * (right - left)]
                left, right, out = left + 1 - swap, right + swap, out + 1
            for k in range(left if left < middle else right, middle if left < middle else stop):
                spare[out], out = order[k], out + 1
            ends[run // 2] = start = stop
        order, spare, runs = spare, order, (runs + 1) // 2
    return order

"""What is kept of the rows of one user and item beyond their sum: how often and when it was bought.

The statistics are all 0 for an item that was bought once and not touched since.
"""

import numpy as np

from models.data.interactions import Interactions
from models.kernels.arrays import Floats, Ints
from models.kernels.parallel import kernel
from models.kernels.sorting import stable_order

DAY = 86_400
# Columns: the purchases before the last; the same, halved for every short and long half-life before it; the
# days from the first to the last, and from the last to the latest contact; and 1 if that was browsing.
EARLIER, EARLIER_SHORT, EARLIER_LONG, SPAN, IDLE, BROWSED = range(6)
N_STATISTICS = 6
SHORT_DAYS, LONG_DAYS = 14.0, 90.0


@kernel
def count_purchases(
    interactions: Interactions, rows: Ints, values_are_ratings: bool, hit_weight: np.float32, out: Floats
) -> None:
    """Fill in the statistics of one pair's rows. The lines of one order or moment are one purchase."""
    times = np.empty(len(rows))
    for k, row in enumerate(rows):
        times[k] = -np.inf if np.isnan(interactions.times[row]) else interactions.times[row]
    first = last = -np.inf
    previous = -1
    for k in stable_order(times):
        row, time = rows[k], times[k]
        wanted = interactions.weights[row] > 0 and interactions.quantities[row] > 0
        firm = interactions.seen[row] or interactions.weights[row] >= hit_weight
        out[BROWSED] = wanted and not firm and time > last
        if not (wanted and firm) or (values_are_ratings and not np.isnan(interactions.values[row])):
            continue
        if previous >= 0:
            order = interactions.orders[row]
            if time == last > -np.inf or (order >= 0 and order == interactions.orders[previous]):
                continue
            gap = (time - last) / DAY if last > -np.inf else np.inf
            out[EARLIER] += 1
            out[EARLIER_SHORT] = (out[EARLIER_SHORT] + 1) * 0.5 ** (gap / SHORT_DAYS)
            out[EARLIER_LONG] = (out[EARLIER_LONG] + 1) * 0.5 ** (gap / LONG_DAYS)
        first, last, previous = (first if first > -np.inf else time), time, row
    if last > -np.inf:
        out[SPAN], out[IDLE] = (last - first) / DAY, (times.max() - last) / DAY

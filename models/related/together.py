"""Which items are bought together more often than chance would have it."""

from typing import NamedTuple

import numpy as np

from models.data.clock import Clock
from models.kernels.arrays import Floats, Ints, Sparse, frozen, offsets, owners
from models.kernels.parallel import in_chunks, kernel
from models.kernels.selection import keep_lowest, key_of, position_of
from models.neighbors.item_weights import weights_per_item
from models.related.baskets import Baskets

_KEPT = 100
_HALF_LIFE_SECONDS = 90 * 86_400
# What the oldest order counts beside the newest, so that a gap in the data does not wipe out all before it.
_OLDEST = 0.15
# However often one customer buys an item, it counts as no more than this many orders.
_MOST_ORDERS = 10
# A line is paired with up to twice this many of its basket, so the work is linear in the lines.
_SHORTEST_REACH, _LONGEST_REACH, _PAIRS = 8, 64, 32_000_000
# Without orders, a line is also paired with this many before and after it. Those an hour away count 0.7.
_NEARBY, _NEARBY_WEIGHT, _NEARBY_SECONDS = 8, 0.3, 3_600
# Taking off a little more than chance keeps bestsellers out of lists that they have nothing to do with.
_CHANCE = 1.5
# A pair that does not beat chance keeps this much of its count, and so follows those that do.
_BELOW_CHANCE = 0.01
# What only one customer has bought together is mostly coincidence.
_COINCIDENCE = 0.8
_DAMPING, _POPULARITY_DISCOUNT = 10.0, 0.3


class _Lines(NamedTuple):
    """The baskets' entries, each with what pairs it to others."""

    baskets: Baskets
    basket: Ints  # int32 per line
    by_item: Sparse  # row i: the lines that hold item i, and their weights
    reach: int
    nearby: int


def count_together(baskets: Baskets, n_items: int, present: float, threads: int = 1) -> Sparse:
    """Row i holds the items j with the highest `(c_ij - 1.5 e_ij) s_ij / (n_i^0.7 n_j^0.3)`.

    c counts the baskets that hold both, e is the count that chance would give, n is an item's own count plus
    10, and s is `1 - 0.8 / u` for the u customers behind c. A basket counts by its age, and by one over the
    root of its size.
    """
    lines = _weighted_lines(baskets, n_items, present)
    counts = np.bincount(owners(lines.by_item.indptr), lines.by_item.values, n_items)
    as_first, as_second = _count_pairs(lines, n_items)
    # An item that is often bought alone is common too, and so no surprise in a basket.
    shares = (as_second + counts) / max((as_second + counts).sum(), 1e-9)
    chances = _CHANCE * as_first / np.maximum(1 - shares, 1e-9)
    discounts = (counts + _DAMPING) ** -_POPULARITY_DISCOUNT

    kept = min(weights_per_item(n_items, _KEPT), n_items)
    others, weights = np.empty((n_items, kept), np.int32), np.zeros((n_items, kept), np.float32)
    in_chunks(_best_pairs, n_items, threads, lines, chances, shares, discounts, others, weights)
    weights *= ((counts + _DAMPING) ** (_POPULARITY_DISCOUNT - 1)).astype(np.float32)[:, None]
    filled = weights > 0
    return Sparse.of(offsets(filled.sum(axis=1)), others[filled], weights[filled])


def _weighted_lines(baskets: Baskets, n_items: int, present: float) -> _Lines:
    basket, sizes = frozen(owners(baskets.indptr)), np.diff(baskets.indptr)
    times = Clock.of(baskets.times, present)(baskets.times)
    ages = np.nan_to_num(np.maximum(present - times, 0), nan=np.inf)
    fresh = _OLDEST + np.exp2(-ages / _HALF_LIFE_SECONDS)
    weights = fresh / np.sqrt(sizes) * (len(basket) / max(fresh @ sizes, 1e-9))
    # A huge basket would outweigh many others by its number of pairs alone.
    weights *= np.minimum(2 * _LONGEST_REACH / sizes, 1)
    by_item = Sparse.of(np.arange(len(basket) + 1), baskets.items, weights[basket]).transposed(n_items)

    # A customer's lines of one item are consecutive.
    starts = np.diff(baskets.users[basket[by_item.indices]], prepend=-1) != 0
    starts[by_item.indptr[:-1][np.diff(by_item.indptr) > 0]] = True
    repeats = np.diff(np.flatnonzero(starts), append=len(starts))
    capped = by_item.values * np.repeat(np.minimum(_MOST_ORDERS / repeats, 1), repeats)
    reach = int(np.clip(_PAIRS // max(2 * len(basket), 1), _SHORTEST_REACH, _LONGEST_REACH))
    nearby = 0 if baskets.are_orders else _NEARBY
    return _Lines(baskets, basket, Sparse.of(by_item.indptr, by_item.indices, capped), reach, nearby)


@kernel
def _partners(lines: _Lines, line: int, items: Ints, weights: Floats) -> int:
    """Write the items that a line is paired with, and what each pair counts. Returns their number."""
    baskets, own = lines.baskets, lines.basket[line]
    first, last, count = baskets.indptr[own], baskets.indptr[own + 1], 0
    start = max(first, min(line - lines.reach, last - 2 * lines.reach - 1))
    for other in range(start, min(last, start + 2 * lines.reach + 1)):
        items[count], weights[count] = baskets.items[other], 1.0
        count += other != line
    for step in (-1, 1):
        other = first - 1 if step < 0 else last
        while 0 <= other < len(baskets.items) and abs(other - line) <= lines.nearby:
            theirs = lines.basket[other]
            seconds = abs(baskets.times[theirs] - baskets.times[own])
            if baskets.users[theirs] != baskets.users[own]:
                break
            if not np.isnan(seconds) and baskets.items[other] != baskets.items[line]:
                items[count] = baskets.items[other]
                weights[count] = _NEARBY_WEIGHT / np.sqrt(1 + seconds / _NEARBY_SECONDS)
                count += 1
            other += step
    return count


@kernel
def _room(lines: _Lines) -> tuple[Ints, Floats]:
    most = 2 * (lines.reach + lines.nearby + 1)
    return np.empty(most, np.uint32), np.empty(most, np.float32)


@kernel
def _count_pairs(lines: _Lines, n_items: int) -> tuple[Floats, Floats]:
    """The row sums and the column sums of c."""
    partners, weights = _room(lines)
    as_first, as_second = np.zeros(n_items), np.zeros(n_items)
    for item in range(n_items):
        for entry in range(lines.by_item.indptr[item], lines.by_item.indptr[item + 1]):
            weight, total = lines.by_item.values[entry], 0.0
            for k in range(_partners(lines, lines.by_item.indices[entry], partners, weights)):
                total += weights[k]
                as_second[partners[k]] += weight * weights[k]
            as_first[item] += weight * total
    return as_first, as_second


@kernel
def _best_pairs(
    start: int,
    stop: int,
    lines: _Lines,
    chances: Floats,
    shares: Floats,
    discounts: Floats,
    others: Ints,
    scores: Floats,
) -> None:
    partners, weights = _room(lines)
    sums, customers = np.zeros(len(shares), np.float32), np.zeros(len(shares), np.int32)
    latest = np.full(len(shares), -1, np.int32)  # the customer who last added to each sum
    met, keys = np.empty(len(shares) + 1, np.int32), np.empty(len(shares), np.int64)
    for item in range(start, stop):
        count = 0
        for entry in range(lines.by_item.indptr[item], lines.by_item.indptr[item + 1]):
            line = lines.by_item.indices[entry]
            user = lines.baskets.users[lines.basket[line]]
            for k in range(_partners(lines, line, partners, weights)):
                other = partners[k]
                met[count] = other
                count += latest[other] < 0
                customers[other] += latest[other] != user
                latest[other] = user
                sums[other] += lines.by_item.values[entry] * weights[k]
        for k in range(count):
            other = met[k]
            excess = max(sums[other] - chances[item] * shares[other], _BELOW_CHANCE * sums[other])
            sums[other] = excess * discounts[other] * (1 - _COINCIDENCE / customers[other])
            keys[k] = key_of(sums[other], other)
        for k in range(keep_lowest(keys, count, others.shape[1])):
            others[item, k] = position_of(keys[k])
            scores[item, k] = sums[others[item, k]]
        for k in range(count):
            sums[met[k]], customers[met[k]], latest[met[k]] = 0, 0, -1

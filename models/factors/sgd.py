"""Stochastic gradient descent on a fixed grid of blocks (Gemulla et al., 2011).

Users and items are dealt into stripes. The blocks of one diagonal share no user and no item, so threads
can take them in any order and reach the same result.
"""

from typing import NamedTuple, Self

import numpy as np

from models.kernels.arrays import Floats, Ints, Sparse, offsets, owners
from models.kernels.parallel import in_chunks, kernel
from models.kernels.simd import LANES, load, spread, store, total

# A block has to repay handing it to a thread.
_RATINGS_PER_BLOCK = 20_000
_MOST_STRIPES = 16


class Grid(NamedTuple):
    """Ratings in random order within each block. Diagonal d is the blocks from `d * stripes` on."""

    stripes: int
    starts: Ints
    users: Ints
    items: Ints
    values: Floats

    @classmethod
    def of(cls, ratings: Sparse, n_items: int, rng: np.random.Generator) -> Self:
        count = len(ratings.values)
        stripes = 2
        while stripes < _MOST_STRIPES and count >= _RATINGS_PER_BLOCK * (2 * stripes) ** 2:
            stripes *= 2
        users, items = owners(ratings.indptr), ratings.indices
        across = _deal(np.diff(ratings.indptr), stripes)[users]
        down = _deal(np.bincount(items, minlength=n_items), stripes)[items]
        blocks = (down + stripes - across) % stripes * stripes + across
        order = np.argsort(blocks, kind="stable")
        starts = offsets(np.bincount(blocks, minlength=stripes**2))
        for block in np.split(order, starts[1:-1]):
            rng.shuffle(block)
        return cls(stripes, starts, users[order], items[order], ratings.values[order])


def _deal(counts: Ints, stripes: int) -> Ints:
    """Each row's stripe, dealt like cards from the longest row down, so that stripes hold equal work."""
    stripe = np.empty(len(counts), np.uint8)
    stripe[np.argsort(-counts, kind="stable")] = np.arange(len(counts)) % stripes
    return stripe


class Factors(NamedTuple):
    """One side's vectors and how they learn."""

    vectors: Floats
    rates: Floats  # one row: each column's learning rate, 0 for the constant one
    regularization: float


def run_epoch(grid: Grid, users: Factors, items: Factors, rng: np.random.Generator, threads: int) -> float:
    """Step on every rating once. Returns the sum of the squared errors, each taken before its step."""
    squares = np.zeros(grid.stripes**2)
    for diagonal in rng.permutation(grid.stripes):
        in_chunks(_descend, grid.stripes, threads, int(diagonal), grid, users, items, squares)
    return float(squares.sum())


@kernel
def _descend(
    first: int, last: int, diagonal: int, grid: Grid, users: Factors, items: Factors, squares: Floats
) -> None:
    p, q, user_rates, item_rates = users.vectors, items.vectors, users.rates, items.rates
    user_decay, item_decay = spread(users.regularization), spread(items.regularization)
    for block in range(diagonal * grid.stripes + first, diagonal * grid.stripes + last):
        squared = 0.0
        for rating in range(grid.starts[block], grid.starts[block + 1]):
            user, item = grid.users[rating], grid.items[rating]
            products = spread(0)
            for column in range(0, p.shape[1], LANES):
                products += load(p, user, column) * load(q, item, column)
            error = grid.values[rating] - total(products)
            squared += error * error
            for column in range(0, p.shape[1], LANES):
                own, other = load(p, user, column), load(q, item, column)
                user_slope = spread(error) * other - user_decay * own
                item_slope = spread(error) * own - item_decay * other
                store(p, user, column, own + load(user_rates, 0, column) * user_slope)
                store(q, item, column, other + load(item_rates, 0, column) * item_slope)
        squares[block] = squared

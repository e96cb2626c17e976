"""Gibbs sampling of one side's vectors, given the other side's (Salakhutdinov and Mnih, 2008).

    rating ~ N(user . item, 1 / (precision * user's precision * item's precision))

Ratings are standardised. Rows are drawn in fixed blocks, each with random numbers of its own, so the draws
do not depend on the threads.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.factors.bayesian.batch import new_batch, put, solve_batch
from models.factors.bayesian.columns import Columns
from models.factors.bayesian.regression import Regression
from models.factors.systems import CHUNK, add_prior, gather_evidence
from models.factors.vectors import OFFSET_COLUMNS
from models.kernels.arrays import Floats, Ints, Sparse
from models.kernels.parallel import kernel, map_in_threads
from models.kernels.simd import LANES, aligned_zeros, load, spread, store

# Each draw aims beyond its conditional mean, which keeps the distribution and mixes faster (Adler, 1981).
_OVERSHOOT = 0.3
_FIRST_DEVIATION = 0.1
# Solving for a row costs as much as reading this many ratings.
ROW_COST = 100
# In ratings: a block has to repay handing it to a thread, and the largest keeps its work in the cache.
_LEAST_BLOCK, _LARGEST_BLOCK = 100_000, 500_000


class State(NamedTuple):
    """What a sweep reads of the other side and writes of its own."""

    vectors: Floats
    precisions: Floats  # around 1
    expected: Floats  # the sum of the vectors' conditional means, which vary less than the draws


class Side:
    """The users or the items. A row's precision has a gamma prior worth `steadiness` ratings."""

    def __init__(
        self,
        ratings: Sparse,
        columns: Columns,
        size: int,
        constant: int,
        steadiness: float,
        rng: np.random.Generator,
    ) -> None:
        self.ratings, self.columns, self._size, self._steadiness = ratings, columns, size, steadiness
        self.counts: Ints = np.diff(ratings.indptr)
        self.prior = Regression(columns, self.counts > 0, size, constant)
        rows = len(self.counts)
        self.state = State(aligned_zeros(rows, size), np.ones(rows, np.float32), aligned_zeros(rows, size))
        taste = self.state.vectors[:, OFFSET_COLUMNS:size]
        taste[:] = _FIRST_DEVIATION * rng.standard_normal(taste.shape, np.float32)
        self.state.vectors[:, constant] = 1

        work = ratings.indptr + ROW_COST * np.arange(rows + 1)
        pairs = max(1, work[-1] // (2 * _LARGEST_BLOCK), min(work[-1] // (2 * _LEAST_BLOCK), 8))
        edges = np.searchsorted(work, np.linspace(0, work[-1], 2 * pairs + 1)).tolist()
        self._rng = rng
        self._blocks = list(zip(pairwise(edges), rng.spawn(2 * pairs), strict=True))

    def sweep(self, other: "Side", precision: float, sweep: int, threads: int) -> float:
        """Draw every row, then the prior. Returns the sum of squared errors, weighted by their precisions."""
        # From the random start, errors say nothing of noise and vectors nothing of the prior.
        settled = sweep >= 2
        overshoot = _OVERSHOOT if settled else 0.0

        def draw_block(block: tuple[tuple[int, int], np.random.Generator]) -> tuple[Floats, Floats, float]:
            (start, stop), rng = block
            features = self.columns.values[start:stop]
            deviations = features @ self.prior.weights
            normals = rng.standard_normal(deviations.shape, np.float32)
            steadiness = self._steadiness if settled else 1e9
            gammas = rng.standard_gamma((steadiness + self.counts[start:stop]) / 2)
            squares = draw_rows(
                start, self.ratings, self.state, other.state, deviations, self.prior.precision,
                self._size, precision, steadiness, overshoot, normals, gammas,
            )  # fmt: skip
            return features.T @ deviations, deviations.T @ deviations, squares

        crosses, scatters, squares = zip(*map_in_threads(draw_block, self._blocks, threads), strict=True)
        if sweep >= 1:
            cross, scatter = (np.array(parts, np.float64).sum(axis=0) for parts in (crosses, scatters))
            # The penalties move slowly, and changing them takes a factorisation.
            self.prior.draw(cross, scatter, self._rng, retune=sweep % 4 == 2)
        return float(sum(squares))


@kernel
def draw_rows(
    first: int,
    ratings: Sparse,
    own: State,
    other: State,
    means: Floats,
    prior_precision: Floats,
    size: int,
    precision: float,
    steadiness: float,
    overshoot: float,
    normals: Floats,
    gammas: Floats,
) -> float:
    """Draw the precision and the vector of each row from `first` on.

    `means` holds the rows' prior means, and takes their new deviations from them: 0 without ratings.
    """
    width = means.shape[1]
    matrix, scratch = np.empty((width, width), np.float32), np.empty((2, CHUNK), np.float32)
    gradient = np.empty((1, width), np.float32)
    guess, gap = np.empty((1, width), np.float32), np.empty((1, width), np.float32)
    batch, places, filled = new_batch(size), np.empty(LANES, np.int64), 0
    vectors, expected, total = own.vectors, own.expected, 0.0
    for place in range(len(means)):
        row = first + place
        start, stop = ratings.indptr[row], ratings.indptr[row + 1]
        if start < stop:
            for column in range(0, width, LANES):
                store(guess, 0, column, load(vectors, row, column))
                store(gap, 0, column, load(means, place, column) - load(vectors, row, column))
            rated, values = ratings.indices[start:stop], ratings.values[start:stop]
            squares = gather_evidence(
                matrix, gradient, guess, other.vectors, other.precisions, rated, values, scratch
            )
            own.precisions[row] = 2 * gammas[place] / (steadiness + precision * squares)
            total += own.precisions[row] * squares
            add_prior(matrix, gradient, precision * own.precisions[row], prior_precision, gap)
            put(batch, filled, matrix, gradient, normals[place], size)
            places[filled] = place
            filled += 1
        else:
            for column in range(0, width, LANES):
                store(expected, row, column, load(expected, row, column) + load(means, place, column))
                store(means, place, column, spread(0))
        if filled == LANES or place == len(means) - 1:
            steps, noises = solve_batch(batch, size)
            _move(first, places[:filled], steps, noises, overshoot, own, means)
            filled = 0
    return total


@kernel
def _move(
    first: int, places: Ints, steps: Floats, noises: Floats, overshoot: float, own: State, means: Floats
) -> None:
    stride, scatter = np.float32(1 + overshoot), np.float32(np.sqrt(1 - overshoot**2))
    vectors, expected = own.vectors, own.expected
    for lane in range(len(places)):
        place, row = np.uint64(places[lane]), np.uint64(first + places[lane])
        for column in range(len(steps)):
            expected[row, column] += vectors[row, column] + steps[column, lane]
            vectors[row, column] += stride * steps[column, lane] + scatter * noises[column, lane]
            means[place, column] = vectors[row, column] - means[place, column]

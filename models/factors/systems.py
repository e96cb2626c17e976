"""Small weighted least-squares systems, one per user or item, for use inside kernels.

Matrices are float32 with a padded width, and only their upper triangle counts. A vector is a matrix of one
row. `size` is the number of unknowns.
"""

import numpy as np

from models.kernels.arrays import Floats, Ints
from models.kernels.parallel import kernel
from models.kernels.simd import LANES, load, spread, store, total

_TILE = 8
# The vectors of this many ratings stay in the nearest cache while several passes read them.
CHUNK = 128
# A prior precision so high that no evidence moves the unknown: it holds a vector's constant column at 1.
PINNED = 1e20
# Rounding can take the pivot of a nearly singular system to 0 or below; this share of the diagonal is kept.
LEAST_PIVOT = np.float32(1e-6)


@kernel
def add_outer_products(matrix: Floats, vectors: Floats, rows: Ints, weights: Floats) -> None:
    """Add `weights[k] v v'` for each `v = vectors[rows[k]]`. Fastest with up to some 200 rows a call."""
    for column in range(0, matrix.shape[1], LANES):
        for top in range(0, column + LANES, _TILE):
            # Eight rows of the matrix stay in registers while the vectors pass.
            a = b = c = d = e = f = g = h = spread(0)
            for k in range(len(rows)):
                row, at = np.uint64(rows[k]), np.uint64(top)
                weighted = spread(weights[k]) * load(vectors, row, column)
                a += spread(vectors[row, at]) * weighted
                b += spread(vectors[row, at + np.uint64(1)]) * weighted
                c += spread(vectors[row, at + np.uint64(2)]) * weighted
                d += spread(vectors[row, at + np.uint64(3)]) * weighted
                e += spread(vectors[row, at + np.uint64(4)]) * weighted
                f += spread(vectors[row, at + np.uint64(5)]) * weighted
                g += spread(vectors[row, at + np.uint64(6)]) * weighted
                h += spread(vectors[row, at + np.uint64(7)]) * weighted
            for step, sums in enumerate((a, b, c, d, e, f, g, h)):
                store(matrix, top + step, column, load(matrix, top + step, column) + sums)


@kernel
def gather_evidence(
    matrix: Floats,
    gradient: Floats,
    guess: Floats,
    vectors: Floats,
    precisions: Floats,
    rows: Ints,
    values: Floats,
    scratch: Floats,
) -> float:
    """Set `matrix = sum w v v'` and `gradient = sum w e v`, and return `sum w e^2`.

    The sums run over `v = vectors[rows[k]]`, with `w = precisions[rows[k]]` and `e = values[k] - guess . v`.
    A NaN value is passed over. `scratch` is 2 by CHUNK.
    """
    width = matrix.shape[1]
    for column in range(0, width, LANES):
        store(gradient, 0, column, spread(0))
        for row in range(column + LANES):
            store(matrix, row, column, spread(0))
    squares = 0.0
    for first in range(0, len(rows), CHUNK):
        chunk, targets = rows[first : first + CHUNK], values[first : first + CHUNK]
        for k in range(len(chunk)):
            products = spread(0)
            for column in range(0, width, LANES):
                products += load(guess, 0, column) * load(vectors, chunk[k], column)
            error, weight = targets[k] - total(products), precisions[chunk[k]]
            if np.isnan(targets[k]):
                error = weight = np.float32(0)
            scratch[0, k], scratch[1, k] = weight, weight * error
            squares += weight * error * error
        for column in range(0, width, LANES):
            sums = load(gradient, 0, column)
            for k in range(len(chunk)):
                sums += spread(scratch[1, k]) * load(vectors, chunk[k], column)
            store(gradient, 0, column, sums)
        add_outer_products(matrix, vectors, chunk, scratch[0])
    return squares


@kernel
def add_prior(matrix: Floats, gradient: Floats, trust: float, precision: Floats, gap: Floats) -> None:
    """Weigh the evidence by `trust`, and add a normal prior whose mean lies `gap` beyond the guess."""
    for column in range(0, matrix.shape[1], LANES):
        pull = spread(trust) * load(gradient, 0, column)
        for row in range(len(matrix)):
            pull += spread(gap[0, row]) * load(precision, row, column)
        store(gradient, 0, column, pull)
        for row in range(column + LANES):
            store(
                matrix, row, column, spread(trust) * load(matrix, row, column) + load(precision, row, column)
            )


@kernel
def factorise(matrix: Floats, size: int) -> None:
    """Overwrite A with its Cholesky factor: the upper triangle R for which `A = R'R`."""
    for row in range(size):
        least, first = LEAST_PIVOT * matrix[row, row], row - row % LANES
        for column in range(first, size, LANES):
            rest = load(matrix, row, column)
            for above in range(row):
                rest -= spread(matrix[above, row]) * load(matrix, above, column)
            store(matrix, row, column, rest)
        pivot = np.sqrt(max(matrix[row, row], least))
        for column in range(first, size, LANES):
            store(matrix, row, column, spread(np.float32(1) / pivot) * load(matrix, row, column))
        matrix[row, row] = pivot


@kernel
def solve_lower(factor: Floats, vector: Floats, size: int) -> None:
    """Overwrite b with the x for which `R'x = b`."""
    for row in range(size):
        rest = vector[0, row]
        for above in range(row):
            rest -= factor[above, row] * vector[0, above]
        vector[0, row] = rest / factor[row, row]


@kernel
def solve_upper(factor: Floats, vector: Floats, size: int) -> None:
    """Overwrite b with the x for which `R x = b`."""
    for row in range(size - 1, -1, -1):
        rest = vector[0, row]
        for later in range(row + 1, size):
            rest -= factor[row, later] * vector[0, later]
        vector[0, row] = rest / factor[row, row]


@kernel
def solve(matrix: Floats, vector: Floats, size: int) -> None:
    """Overwrite b with the x for which `A x = b`, and A with its factor. A is positive definite."""
    factorise(matrix, size)
    solve_lower(matrix, vector, size)
    solve_upper(matrix, vector, size)

"""Small weighted least-squares systems, one per user or item, for use inside kernels.

Matrices are float32 with a padded width, and only their upper triangle counts. A vector is a matrix of one
row. `size` is the number of unknowns.
"""

import numpy as np

from models.arrays import Floats, Ints
from models.factors.lanes import LANES, load, spread, store
from models.parallel import kernel

_TILE = 8
# Rounding can take the pivot of a nearly singular system to 0 or below; this share of the diagonal is kept.
_LEAST_PIVOT = np.float32(1e-6)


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
def factorise(matrix: Floats, size: int) -> None:
    """Overwrite A with its Cholesky factor: the upper triangle R for which `A = R'R`."""
    for row in range(size):
        least, first = _LEAST_PIVOT * matrix[row, row], row - row % LANES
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

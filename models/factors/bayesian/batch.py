"""Drawing from sixteen normal distributions at once, one in each lane.

A small Cholesky factorisation is a chain of steps that each wait for the last. Sixteen side by side take
hardly longer than one, which is most of the work where rows have few ratings.
"""

import numpy as np

from models.factors.systems import LEAST_PIVOT
from models.kernels.arrays import Floats
from models.kernels.parallel import kernel
from models.kernels.simd import LANES, inverse_root, load, spread, store


@kernel
def new_batch(size: int) -> Floats:
    """Room for systems of `size` unknowns: the lower triangle of A, then b, then z, one entry in each row."""
    entries = (size + 2) * size * LANES
    spare = np.zeros(entries + LANES, np.float32)
    start = -np.int64(spare.ctypes.data // 4) % LANES
    return spare[start : start + entries].reshape(-1, LANES)


@kernel
def put(batch: Floats, lane: int, matrix: Floats, vector: Floats, normals: Floats, size: int) -> None:
    """Fill one lane with A (from its upper triangle), b, and standard normal numbers z."""
    for row in range(size):
        for column in range(row + 1):
            batch[np.uint64(row * size + column), np.uint64(lane)] = matrix[np.uint64(column), np.uint64(row)]
        batch[size * size + row, lane] = vector[0, row]
        batch[(size + 1) * size + row, lane] = normals[row]


@kernel
def solve_batch(batch: Floats, size: int) -> tuple[Floats, Floats]:
    """Views, unknowns by lanes, of `inv(A) b` and of noise with the covariance `inv(A)`."""
    # With A = L L', b is taken as one more row of A and so becomes `inv(L) b`. The diagonal holds 1 / L.
    for column in range(size):
        own = column * size
        least = spread(LEAST_PIVOT) * load(batch, own + column, 0)
        for row in range(column, size + 1):
            rest = load(batch, row * size + column, 0)
            for before in range(column):
                rest -= load(batch, row * size + before, 0) * load(batch, own + before, 0)
            scaled = inverse_root(rest, least) if row == column else rest * load(batch, own + column, 0)
            store(batch, row * size + column, 0, scaled)
    means, noises = batch[size * size : (size + 1) * size], batch[(size + 1) * size :]
    for column in range(size - 1, -1, -1):
        mean, noise = load(means, column, 0), load(noises, column, 0)
        for later in range(column + 1, size):
            mean -= load(batch, later * size + column, 0) * load(means, later, 0)
            noise -= load(batch, later * size + column, 0) * load(noises, later, 0)
        store(means, column, 0, mean * load(batch, column * size + column, 0))
        store(noises, column, 0, noise * load(batch, column * size + column, 0))
    return means, noises

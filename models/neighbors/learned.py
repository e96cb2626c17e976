"""Item weights that minimise squared error: a ridge regression of each item on its neighbours."""

import math

import numpy as np

from models.kernels.arrays import Floats, Ints, Sparse, frozen, owners
from models.kernels.parallel import in_chunks, kernel

_MOST_SWEEPS = 30
# Weights that move less than this in a sweep no longer change a prediction's second decimal.
_SETTLED = 2e-4
_IMAGINED_NEIGHBORS = 3
# Residuals are noisy, so the neighbours' weights start out adding up to less than 1.
_PRIOR_SUM = 2 / 3


@kernel
def stretch(count: int, neighbors: int) -> float:
    """The factor on a sum over `count` of the `neighbors` wanted: few terms each say more (Koren, 2010)."""
    return math.sqrt((neighbors + _IMAGINED_NEIGHBORS) / (count + _IMAGINED_NEIGHBORS))


@kernel
def _descend(
    bounds: Ints,
    who: Ints,
    inputs: Floats,
    user_weights: Floats,
    penalty: float,
    errors: Floats,
    weights: Floats,
) -> None:
    """Coordinate descent from the prior in `weights`. Input j's entries start at `bounds[j]`."""
    prior, squares = weights.copy(), np.zeros(len(weights))
    for j in range(len(weights)):
        for k in range(bounds[j], bounds[j + 1]):
            squares[j] += user_weights[who[k]] * inputs[k] ** 2
            errors[who[k]] -= prior[j] * inputs[k]
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for j in range(len(weights)):
            slope = np.float32(0)
            for k in range(bounds[j], bounds[j + 1]):
                slope += user_weights[who[k]] * inputs[k] * errors[who[k]]
            step = np.float32(
                max((slope - penalty * (weights[j] - prior[j])) / (squares[j] + penalty), -weights[j])
            )
            if step != 0:
                weights[j] += step
                largest = max(largest, abs(float(step)))
                for k in range(bounds[j], bounds[j + 1]):
                    errors[who[k]] -= step * inputs[k]
        if largest < _SETTLED:
            break


@kernel
def _regress(
    start: int,
    stop: int,
    columns: Sparse,
    table: Sparse,
    user_weights: Floats,
    penalty: float,
    neighbors: int,
    out: Floats,
) -> None:
    """Gather each item's inputs from its neighbours' columns, and fit its weights in `out`."""
    indptr, users, values = columns
    errors = np.zeros(len(user_weights), np.float32)
    # How many more inputs each user takes.
    resting = 0 if neighbors else len(indptr)
    wanted = np.full(len(user_weights), resting, np.int32)
    who, inputs = np.empty(0, np.uint32), np.empty(0, np.float32)
    for item in range(start, stop):
        others = table.indices[table.indptr[item] : table.indptr[item + 1]]
        for k in range(indptr[item], indptr[item + 1]):
            errors[users[k]], wanted[users[k]] = values[k], neighbors or resting
        needed = 1
        for other in others:
            needed += indptr[other + 1] - indptr[other]
        if needed > len(who):
            who, inputs = np.empty(2 * needed, np.uint32), np.empty(2 * needed, np.float32)

        bounds, size = np.zeros(len(others) + 1, np.uint64), 0
        for j, other in enumerate(others):
            for k in range(indptr[other], indptr[other + 1]):
                who[size], inputs[size], taken = users[k], values[k], wanted[users[k]] > 0
                wanted[users[k]] -= taken
                size += taken
            bounds[j + 1] = size
        for k in range(size if neighbors else 0):
            inputs[k] *= stretch(neighbors - wanted[who[k]], neighbors)
        _descend(
            bounds,
            who,
            inputs,
            user_weights,
            penalty,
            errors,
            out[table.indptr[item] : table.indptr[item + 1]],
        )

        for k in range(size):
            errors[who[k]], wanted[who[k]] = 0, resting
        for k in range(indptr[item], indptr[item + 1]):
            errors[users[k]], wanted[users[k]] = 0, resting


def learn_weights(
    columns: Sparse, table: Sparse, user_weights: Floats, penalty: float, threads: int, neighbors: int = 0
) -> Sparse:
    """Replace each item's similarities in `table` by the `w >= 0` that minimise

    `sum_u rho_u (z_ui - c_ui sum_j w_ij z_uj)^2 + penalty |w_i - prior_i|^2`, with z in `columns`, by item.

    For ratings, give `neighbors`: u runs over the item's raters, j over that many of u's closest items, c is
    their `stretch`, and the prior is in proportion to the similarities. Without it, u runs over everyone with
    a missing z as 0, c is 1 and the prior is 0.
    """
    weights = np.zeros(len(table.values), np.float32)
    if neighbors and len(weights):
        raters = np.bincount(owners(columns.indptr), user_weights[columns.indices])
        uses = raters[owners(table.indptr)]
        weights += table.values * _PRIOR_SUM / (neighbors * np.average(table.values, weights=uses))
    rho = frozen(user_weights.astype(np.float32))
    in_chunks(
        _regress, len(table.indptr) - 1, threads, columns, table, rho, float(penalty), neighbors, weights
    )
    return Sparse.of(table.indptr, table.indices, weights)

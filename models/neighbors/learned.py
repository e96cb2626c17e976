"""Item weights that minimise squared error: a ridge regression of each item on its neighbours."""

import numpy as np

from models.arrays import Floats, Sparse, frozen
from models.parallel import in_chunks, kernel

_MOST_SWEEPS = 30
# Weights that move less than this in a sweep no longer change a prediction's second decimal.
_SETTLED = 2e-4


@kernel
def _regress(
    start: int,
    stop: int,
    columns: Sparse,
    table: Sparse,
    user_weights: Floats,
    penalty: float,
    missing_is_zero: bool,
    out: Floats,
) -> None:
    indptr, users, values = columns
    errors = np.zeros(len(user_weights), np.float32)
    counted = np.full(len(user_weights), missing_is_zero)
    who, inputs = np.empty(0, np.uint32), np.empty(0, np.float32)
    for item in range(start, stop):
        neighbors = table.indices[table.indptr[item] : table.indptr[item + 1]]
        weights = out[table.indptr[item] : table.indptr[item + 1]]
        for k in range(indptr[item], indptr[item + 1]):
            errors[users[k]], counted[users[k]] = values[k], True

        # The neighbours' columns, cut down to the users who take part.
        needed = 1
        for other in neighbors:
            needed += indptr[other + 1] - indptr[other]
        if needed > len(who):
            who, inputs = np.empty(2 * needed, np.uint32), np.empty(2 * needed, np.float32)
        bounds, squares = np.zeros(len(neighbors) + 1, np.uint64), np.zeros(len(neighbors))
        size = 0
        for j, other in enumerate(neighbors):
            for k in range(indptr[other], indptr[other + 1]):
                who[size], inputs[size] = users[k], values[k]
                size += counted[users[k]]
            bounds[j + 1] = size
            for k in range(bounds[j], bounds[j + 1]):
                squares[j] += user_weights[who[k]] * inputs[k] ** 2

        for _ in range(_MOST_SWEEPS):
            largest = 0.0
            for j in range(len(neighbors)):
                slope = np.float32(0)
                for k in range(bounds[j], bounds[j + 1]):
                    slope += user_weights[who[k]] * inputs[k] * errors[who[k]]
                step = np.float32(max((slope - penalty * weights[j]) / (squares[j] + penalty), -weights[j]))
                if step != 0:
                    weights[j] += step
                    largest = max(largest, abs(step))
                    for k in range(bounds[j], bounds[j + 1]):
                        errors[who[k]] -= step * inputs[k]
            if largest < _SETTLED:
                break

        for k in range(size):
            errors[who[k]] = 0
        for k in range(indptr[item], indptr[item + 1]):
            errors[users[k]], counted[users[k]] = 0, missing_is_zero


def learn_weights(
    columns: Sparse,
    table: Sparse,
    user_weights: Floats,
    penalty: float,
    threads: int,
    *,
    missing_is_zero: bool,
) -> Sparse:
    """Replace each item's similarities in `table` by the `w >= 0` that minimise, by coordinate descent,

    `sum_u rho_u (z_ui - sum_j w_ij z_uj)^2 + penalty |w_i|^2`.

    `columns` is z, items by users. The sum is over the item's raters, or over everyone if `missing_is_zero`.
    """
    weights = np.zeros(len(table.values), np.float32)
    rho = frozen(user_weights.astype(np.float32))
    in_chunks(
        _regress,
        len(table.indptr) - 1,
        threads,
        columns,
        table,
        rho,
        float(penalty),
        missing_is_zero,
        weights,
    )
    return Sparse.of(table.indptr, table.indices, weights)

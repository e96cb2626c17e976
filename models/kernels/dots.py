"""Every item's dot product with each of a few users' vectors: how a batch of requests is scored."""

import numpy as np

from models.kernels.arrays import Floats, frozen
from models.kernels.parallel import kernel
from models.kernels.simd import LANES, fold, load, spread, store

# BLAS first copies all the items' vectors, which pays only from about this many users.
_MOST_USERS = 32


def all_dots(users: Floats, items: Floats) -> Floats:
    """`users @ items.T`, of float32 rows."""
    count, width = users.shape
    if not 1 < count <= _MOST_USERS or width % LANES or len(items) < LANES or not items.flags.c_contiguous:
        return users.dot(items.T)  # type: ignore[no-any-return]
    out = np.empty((count, len(items)), np.float32)
    _dots(frozen(np.array(users, order="C")), frozen(items.view()), out)
    return out


@kernel
def _dots(users: Floats, items: Floats, out: Floats) -> None:
    """Sixteen items at a time, since summing one product's lanes by itself costs more than the product."""
    fours = np.empty((4, LANES), np.float32)
    for block in range(0, len(items), LANES):
        start = min(block, len(items) - LANES)
        for user in range(len(users)):
            for four in range(4):
                item = start + 4 * four
                first = second = third = fourth = spread(0)
                for column in range(0, items.shape[1], LANES):
                    own = load(users, user, column)
                    first += own * load(items, item, column)
                    second += own * load(items, item + 1, column)
                    third += own * load(items, item + 2, column)
                    fourth += own * load(items, item + 3, column)
                store(fours, four, 0, fold(fold(first, second), fold(third, fourth)))
            early, late = (
                fold(load(fours, 0, 0), load(fours, 1, 0)),
                fold(load(fours, 2, 0), load(fours, 3, 0)),
            )
            store(out, user, start, fold(early, late))

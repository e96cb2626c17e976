"""Every item's dot product with each of a few users' vectors: how a batch of requests is scored."""

import numpy as np

from models.kernels.arrays import Floats, frozen
from models.kernels.parallel import kernel
from models.kernels.simd import LANES, aligned_zeros, load, spread, total

# BLAS first copies all the items' vectors, which pays only from about this many users.
_MOST_USERS = 12
_TOGETHER = 4


def all_dots(users: Floats, items: Floats) -> Floats:
    """`users @ items.T`, of float32 rows."""
    count, width = users.shape
    if not 1 < count <= _MOST_USERS or width % LANES or not items.flags.c_contiguous:
        return users.dot(items.T)  # type: ignore[no-any-return]
    padded = aligned_zeros(-(-count // _TOGETHER) * _TOGETHER, width)
    padded[:count] = users
    out = np.empty((len(padded), len(items)), np.float32)
    _dots(padded, frozen(items.view()), out)
    return out[:count]


@kernel
def _dots(users: Floats, items: Floats, out: Floats) -> None:
    for item in range(len(items)):
        for user in range(0, len(users), _TOGETHER):
            first = second = third = fourth = spread(0)
            for column in range(0, items.shape[1], LANES):
                own = load(items, item, column)
                first += own * load(users, user, column)
                second += own * load(users, user + 1, column)
                third += own * load(users, user + 2, column)
                fourth += own * load(users, user + 3, column)
            out[user, item], out[user + 1, item] = total(first), total(second)
            out[user + 2, item], out[user + 3, item] = total(third), total(fourth)

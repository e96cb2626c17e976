"""What an entry says about wanting its item, which is what neighbours rank by."""

import numpy as np

from models.data.profiles import Profiles
from models.kernels.arrays import Bools, Floats, Sparse
from models.kernels.parallel import kernel

# Choosing an item and then finding it middling still says something about what a user looks for.
_LUKEWARM = 0.25
LUKEWARM_STRENGTH = 2**_LUKEWARM - 1  # gives the same interest where the rating is not kept


@kernel
def _interest(values: Floats, strengths: Floats, hits: Bools) -> Floats:
    out = np.empty(len(values), np.float32)
    for k in range(len(out)):
        strength = 1.0 if strengths[k] == 1 else np.log2(1 + strengths[k])
        out[k] = strength * (1.0 if hits[k] | np.isnan(values[k]) else _LUKEWARM)
    return out


def interest(users: Profiles) -> Floats:
    """Per entry, `log2(1 + strength)`: 1 for a liked rating or one event. A lukewarm rating counts 1/4."""
    return _interest(users.values, users.strengths, users.hits)


def interests(users: Profiles) -> Sparse:
    """Users by items, with the entries that show any interest."""
    users = wanted(users)
    return users.matrix(interest(users))


def wanted(users: Profiles) -> Profiles:
    """Without what was disliked, rated low or returned."""
    return users.where(users.strengths > 0)


def rated_or_wanted(users: Profiles) -> Profiles:
    """Without what was only disliked or returned, where no rating would offset having met the item."""
    return users.where((users.strengths > 0) | ~np.isnan(users.values))

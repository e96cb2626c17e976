"""The `recent` view of a history: what a user did last counts most."""

import numpy as np

from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints, frozen
from models.kernels.parallel import kernel


def recent_weights(users: Profiles, half_life: float) -> Floats:
    """`0.5 ** (age / half_life)` per entry, the age being the number of the user's later entries.

    Entries of one moment share an age, so an undated history weighs evenly.
    """
    return frozen(_decay(users.indptr, users.times, 0.5 ** (1.0 / half_life)))


@kernel
def _decay(indptr: Ints, times: Floats, rate: float) -> Floats:
    weights = np.zeros(len(times), np.float32)
    for user in range(len(indptr) - 1):
        weight, by_place = 1.0, 1.0
        last = indptr[user + 1] - 1
        for entry in range(last, indptr[user] - 1, -1):
            if entry < last and not np.isnan(times[entry + 1]) and times[entry] != times[entry + 1]:
                weight = by_place
            # The rest stay 0, which scoring skips; they could not change a list.
            if weight < 1e-3:
                break
            weights[entry] = weight
            by_place *= rate
    return weights

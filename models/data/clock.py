"""When the data begins and ends, as several users attest and no one of them decides."""

from typing import NamedTuple

import numpy as np

from models.kernels.arrays import Floats, Ints
from models.kernels.parallel import kernel

_FEWEST_WITNESSES, _MOST_WITNESSES = 3, 20


class Span(NamedTuple):
    """Unix seconds. Both are 0 when nothing is dated."""

    start: float
    end: float


def quorum(n_users: int) -> int:
    """How many users it takes to change how the data is read: one in a hundred, from 3 to 20."""
    return min(max(n_users // 100, _FEWEST_WITNESSES), _MOST_WITNESSES)


def time_span(*sources: tuple[Ints, Floats]) -> Span:
    """From when a quorum of users had begun, to when a quorum was still active.

    A source is the user and the time of each row. Two sources share no user.
    """
    firsts, lasts = np.hstack([_ends(users, times) for users, times in sources])
    dated = firsts <= lasts
    firsts, lasts = np.sort(firsts[dated]), np.sort(lasts[dated])
    if not len(lasts):
        return Span(0.0, 0.0)
    # Among very few users, the middle one decides.
    place = min(quorum(len(lasts)), (len(lasts) + 1) // 2)
    return Span(float(firsts[place - 1]), float(lasts[-place]))


@kernel
def _ends(users: Ints, times: Floats) -> Floats:
    """Each user's first time, and below it their last."""
    ends = np.empty((2, users.max() + 1 if len(users) else 0))
    ends[0], ends[1] = np.inf, -np.inf
    for row in range(len(users)):
        if times[row] < ends[0, users[row]]:
            ends[0, users[row]] = times[row]
        if times[row] > ends[1, users[row]]:
            ends[1, users[row]] = times[row]
    return ends

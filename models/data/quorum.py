"""Extremes that several users attest, so that no one row or user decides them."""

from typing import NamedTuple

import numpy as np

from models.kernels.arrays import Bools, Floats, Ints, frozen
from models.kernels.parallel import kernel

_SMALLEST, _LARGEST = 3, 20
_ORDINARY = 5


class Span(NamedTuple):
    """Unix seconds. Both are 0 when nothing is dated."""

    start: float
    end: float


def quorum(n_users: int) -> int:
    """One user in a hundred, from 3 to 20. Among very few users, half of them."""
    return min(max(n_users // 100, _SMALLEST), _LARGEST, (n_users + 1) // 2)


def time_span(*sources: tuple[Ints, Floats]) -> Span:
    """From when a quorum of users had begun, to when a quorum was still active.

    A source is the user and the time of each row. Two sources share no user.
    """
    firsts, lasts = np.sort(np.hstack([ends_by_user(users, times) for users, times in sources]))
    if not len(lasts):
        return Span(0.0, 0.0)
    place = quorum(len(lasts))
    return Span(float(firsts[place - 1]), float(lasts[-place]))


def ordinary_rows(users: Ints) -> Bools:
    """Which rows are not those of a user with many times more than a quorum of users have, such as a bot."""
    counts = np.bincount(users, minlength=1)
    most = np.sort(counts)[-quorum(int(np.count_nonzero(counts)) or 1)]
    return np.asarray(counts <= _ORDINARY * most)[users]


def ends_by_user(users: Ints, values: Floats) -> Floats:
    """Two sorted rows: each user's lowest value, and their highest. NaN is no value."""
    ends = _ends(frozen(users.view()), frozen(values.view()))
    return np.sort(ends[:, ends[0] <= ends[1]])


@kernel
def _ends(users: Ints, values: Floats) -> Floats:
    ends = np.empty((2, users.max() + 1 if len(users) else 0))
    ends[0], ends[1] = np.inf, -np.inf
    for row in range(len(users)):
        if values[row] < ends[0, users[row]]:
            ends[0, users[row]] = values[row]
        if values[row] > ends[1, users[row]]:
            ends[1, users[row]] = values[row]
    return ends

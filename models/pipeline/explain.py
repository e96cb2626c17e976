"""Which of a user's items count most for a score, found by leaving each out. It needs no code per kind."""

from collections.abc import Callable

import numpy as np

from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints

# Each item tried costs one more scoring of the user.
TRIED = 20


def influences(user: Profiles, score: Callable[[Profiles], Floats]) -> tuple[Ints, Floats]:
    """The items tried, and the drop in each score without each of them, items by scores.

    `user` is a batch of one, and `score` gives a row of scores for every user of a batch.
    """
    entries = _latest_and_strongest(user)
    # The whole history is folded in like the others, or the drop would include the fold-in's own error.
    copies = user.take(np.zeros(len(entries) + 1, np.int64)).as_changed()
    keep = np.ones((len(entries) + 1, len(user.items)), np.bool_)
    keep[np.arange(len(entries)) + 1, entries] = False
    scores = score(copies.where(keep.ravel()))
    return user.items[entries], scores[0] - scores[1:]


def _latest_and_strongest(user: Profiles) -> Ints:
    """Half are the latest entries, if any is dated, and the rest the strongest, later ones first."""
    latest = np.flatnonzero(~np.isnan(user.times))[::-1][: TRIED // 2]
    strongest = np.lexsort((user.strengths, np.nan_to_num(user.values, nan=-np.inf), user.hits))[::-1]
    return np.concatenate([latest, strongest[~np.isin(strongest, latest)]])[:TRIED]

"""The trained users that a profile can have as neighbours."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.kernels.arrays import Bools, Floats, Ints, Sparse, frozen, gather, owners
from models.kernels.parallel import kernel
from models.kernels.selection import keep_lowest, key_of, position_of
from models.neighbors.similarity import Index, Measure, compare, room_for


@kernel
def _closest(
    vectors: Sparse, own: Ints, index: Index, members: Ints, removed: Bools, keep: int
) -> tuple[Ints, Ints, Floats]:
    room = room_for(index)
    keys = np.empty(len(members) + 1, np.int64)
    indptr = np.zeros(len(own) + 1, np.int64)
    users, similarities = np.empty(len(own) * keep, np.int32), np.empty(len(own) * keep, np.float32)
    for row in range(len(own)):
        candidates = 0
        for k in range(compare(index, vectors, row, room)):
            user = members[room.rows[k]]
            keys[candidates] = key_of(room.closeness[k], k)
            candidates += (room.similarities[k] > 0) & (user != own[row]) & (not removed[user])
        indptr[row + 1] = indptr[row] + keep_lowest(keys, candidates, keep)
        for place in range(indptr[row], indptr[row + 1]):
            match = position_of(keys[place - indptr[row]])
            users[place], similarities[place] = members[room.rows[match]], room.similarities[match]
    return indptr, users[: indptr[-1]], similarities[: indptr[-1]]


@dataclass(frozen=True)
class UserIndex:
    vectors: Sparse  # every user by items: what is compared
    members: Ints  # the user behind each row of the index
    index: Index

    @classmethod
    def of(
        cls, vectors: Sparse, n_items: int, measure: Measure, shrinkage: float, max_raters: int, seed: int
    ) -> Self:
        members = _members(vectors, n_items, max_raters, seed)
        indptr, entries = gather(vectors.indptr, members)
        columns = Sparse.of(indptr, vectors.indices[entries], vectors.values[entries]).transposed(n_items)
        return cls(
            vectors, frozen(members.astype(np.int32)), Index.of(columns, len(members), measure, shrinkage)
        )

    def closest(self, vectors: Sparse, own: Ints, removed: Bools, keep: int) -> Sparse:
        """Each vector's similarity to its `keep` closest users (0 means all), other than its `own` row."""
        keep = min(keep or len(self.members), len(self.members))
        return Sparse.of(*_closest(vectors, frozen(own), self.index, self.members, removed, keep))


def _members(vectors: Sparse, n_items: int, max_raters: int, seed: int) -> Ints:
    """The users with entries or, of a tall table, a sample that leaves each item its `max_raters`.

    With many users and few items everyone overlaps with everyone, so comparing them all is quadratic, while
    a sample holds neighbours that are nearly as close. Rare items keep all their raters.
    """
    counts = np.diff(vectors.indptr)
    everyone = np.flatnonzero(counts)
    raters = np.bincount(vectors.indices, minlength=n_items)
    if not max_raters or raters.max(initial=0) <= max_raters:
        return everyone
    # One draw per user, so that the items' samples overlap as far as they can.
    draws = np.random.default_rng(seed).random(len(counts), np.float32)
    chances = (max_raters / np.maximum(raters, 1)).astype(np.float32)
    users = owners(vectors.indptr)
    sample = np.flatnonzero(
        np.bincount(users[draws[users] < chances[vectors.indices]], minlength=len(counts))
    )
    # A sample that does not halve the work is not worth being inexact.
    return sample if 2 * counts[sample].sum() <= counts.sum() else everyone

"""What models score: users' histories, whoever the users are."""

from typing import Any, NamedTuple

import numpy as np

from models.arrays import Bools, Floats, Ints, Sparse, frozen, gather, offsets


class Profiles(NamedTuple):
    """A batch of histories in compressed rows, one entry per user and item. A request is a batch of one.

    Entries run oldest first: undated ones lead, and ties go by item. All arrays are read-only.
    """

    indptr: Ints  # int64
    items: Ints  # int32
    values: Floats  # float32: the rating, or NaN
    times: Floats  # float64: Unix seconds of the latest contact, or NaN
    strengths: Floats  # float32: 1 for a rating, plus the events' weights; for implicit feedback, the value
    hits: Bools  # a liked rating, or an event that counts
    seen: Bools  # left out of the user's lists
    row: Ints  # int32 per user: the trained row, or -1. Kept after a change, so nobody is their own neighbour
    changed: Bools  # per user: the history is not the trained one, so a model folds it in

    @property
    def size(self) -> int:
        """The number of users."""
        return len(self.row)

    def take(self, users: Ints) -> "Profiles":
        """A copy of these users, in this order."""
        indptr, entries = gather(self.indptr, users)
        return self._select(indptr, entries, users)

    def span(self, start: int, stop: int) -> "Profiles":
        """A view of consecutive users."""
        indptr = self.indptr[start : stop + 1]
        return self._select(indptr - indptr[0], slice(indptr[0], indptr[-1]), slice(start, stop))

    def where(self, keep: Bools) -> "Profiles":
        """The same users with only these entries."""
        if keep.all():
            return self
        return self._select(offsets(keep.view(np.uint8))[self.indptr], keep, slice(None))

    def rated(self) -> "Profiles":
        """The same users with only their ratings."""
        return self.where(~np.isnan(self.values))

    def as_changed(self) -> "Profiles":
        """The same histories, marked to be folded in."""
        return self._replace(changed=frozen(np.ones(self.size, np.bool_)))

    def matrix(self, values: Floats) -> Sparse:
        """Users by items, holding one of these values per entry."""
        return Sparse.of(self.indptr, self.items, values)

    def _select(self, indptr: Ints, entries: Any, users: Any) -> "Profiles":
        return Profiles(
            frozen(indptr),
            frozen(self.items[entries]),
            frozen(self.values[entries]),
            frozen(self.times[entries]),
            frozen(self.strengths[entries]),
            frozen(self.hits[entries]),
            frozen(self.seen[entries]),
            frozen(self.row[users]),
            frozen(self.changed[users]),
        )

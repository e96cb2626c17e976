"""What models score: users' histories, whoever the users are."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from models.data.repeats import DAY, IDLE, N_STATISTICS, SPAN
from models.kernels.arrays import Bools, Floats, Ints, Sparse, frozen, gather, offsets, owners

_NO_REPEATS: Floats = frozen(np.zeros((0, N_STATISTICS), np.float32))


class Profiles(NamedTuple):
    """A batch of histories in compressed rows, one entry per user and item. A request is a batch of one.

    Entries run oldest first: undated ones lead, and ties go by item. All arrays are read-only.
    """

    indptr: Ints  # int64
    items: Ints  # int32
    values: Floats  # float32: the rating, or NaN
    times: Floats  # float64: Unix seconds of the latest contact, or NaN
    # float32: 1 for a rating, plus the events' weights; or the value, if values are strengths.
    # It is never negative, and 0 for what was disliked, rated low or returned.
    strengths: Floats
    hits: Bools  # a liked rating, or an event that counts
    seen: Bools  # left out of the user's lists
    row: Ints  # int32 per user: the trained row, or -1. Kept after a change, so nobody is their own neighbour
    changed: Bools  # per user: the history is not the trained one, so a model folds it in
    # float32: entries by the statistics of `repeats.py`, or no rows where all of them are 0
    repeats: Floats = _NO_REPEATS

    @classmethod
    def of_items(cls, items: ArrayLike, value: float = np.nan, time: float = np.nan) -> "Profiles":
        """One stranger who has chosen these distinct items at one moment, such as a cart."""
        chosen = np.sort(np.asarray(items, np.int32))
        count = len(chosen)
        columns = (
            np.array([0, count], np.int64),
            chosen,
            np.full(count, value, np.float32),
            np.full(count, time, np.float64),
            np.ones(count, np.float32),
            np.ones(count, np.bool_),
            np.ones(count, np.bool_),
            np.array([-1], np.int32),
            np.array([True]),
        )
        return cls._make(map(frozen, (*columns, _NO_REPEATS)))

    @classmethod
    def concatenate(cls, batches: Sequence["Profiles"]) -> "Profiles":
        if all(len(batch.row) == 1 for batch in batches):
            indptr: Ints = np.array([0, *accumulate(len(batch.items) for batch in batches)], np.int64)
        else:
            indptr = offsets(np.concatenate([np.diff(batch.indptr) for batch in batches]))
        columns = zip(*(batch[1:-1] for batch in batches), strict=True)
        repeats = _NO_REPEATS
        if any(len(batch.repeats) for batch in batches):
            repeats = np.concatenate([batch.repeat_statistics() for batch in batches])
        return cls._make(map(frozen, (indptr, *map(np.concatenate, columns), repeats)))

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
        entries = slice(indptr.item(0), indptr.item(-1))
        return self._select(indptr - entries.start, entries, slice(start, stop))

    def copy(self) -> "Profiles":
        return Profiles._make([frozen(np.array(array)) for array in self])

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

    def first_times(self) -> Floats:
        """Per entry: when the item was first bought, or else the latest contact."""
        if not self.repeats.size:
            return self.times
        return self.times - DAY * (self.repeats[:, SPAN] + self.repeats[:, IDLE])

    def repeat_statistics(self) -> Floats:
        """`repeats`, with its zeros written out."""
        return (
            self.repeats
            if len(self.repeats)
            else frozen(np.zeros((len(self.items), N_STATISTICS), np.float32))
        )

    def cells(self, n_items: int) -> Ints:
        """Where each entry stands in a flattened table of users by items."""
        return owners(self.indptr) * np.int64(n_items) + self.items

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
            frozen(self.repeats[entries]) if len(self.repeats) else _NO_REPEATS,
        )

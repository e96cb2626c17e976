"""What a model is fitted on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, Sparse, frozen
from models.feedback import Rules
from models.metadata import Metadata
from models.profiles import Profiles


class Pairs(NamedTuple):
    """Held-out entries, sorted by user."""

    users: Ints  # int32
    items: Ints  # int32
    values: Floats  # float32


@dataclass(frozen=True)
class Dataset:
    """Every user's history, user u in row u. A user or an item may have no entry at all.

    The views are computed once and shared by all members.
    """

    profiles: Profiles
    n_items: int
    rules: Rules
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def n_users(self) -> int:
        return self.profiles.size

    @cached_property
    def rated(self) -> Profiles:
        return self.profiles.rated()

    @cached_property
    def ratings(self) -> Sparse:
        """Users by items."""
        return self.rated.matrix(self.rated.values)

    @cached_property
    def ratings_by_item(self) -> Sparse:
        """Items by users."""
        return self.ratings.transposed(self.n_items)

    @cached_property
    def mean_rating(self) -> float:
        """The middle of the scale when nothing is rated."""
        values = self.rated.values
        return float(values.mean(dtype=np.float64)) if len(values) else (self.rules.low + self.rules.high) / 2

    @cached_property
    def item_counts(self) -> Ints:
        """How many users have an entry for each item."""
        return frozen(np.bincount(self.profiles.items, minlength=self.n_items))

    @cached_property
    def dated(self) -> bool:
        """Whether most entries have a time, and the times differ."""
        times = self.profiles.times
        return bool(2 * np.isnan(times).sum() < len(times) and np.nanmin(times) < np.nanmax(times))

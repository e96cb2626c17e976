"""What a model is fitted on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from models.arrays import Bools, Floats, Ints, Sparse, frozen
from models.feedback import Log, Rules, fold
from models.metadata import Metadata
from models.profiles import Profiles

if TYPE_CHECKING:
    from models.plan import Plan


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


class Observations(NamedTuple):
    """Everything that training reads, with users and items as rows from 0."""

    log: Log
    n_users: int
    n_items: int
    metadata: Metadata = Metadata()

    def dataset(self, plan: "Plan", rows: Bools | None = None, threads: int = 1) -> Dataset:
        """A training set from these rows alone, rules included."""
        log = self.log if rows is None else self.log.take(rows)
        feedback = plan.feedback
        if feedback == "auto":
            feedback = "implicit" if np.isnan(self.log.values).all() else "ratings"
        rules = Rules.derive(log, feedback, plan.rating_scale, plan.liked_from)
        return Dataset(fold(log, self.n_users, rules, threads=threads), self.n_items, rules, self.metadata)

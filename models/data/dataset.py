"""What a model is fitted on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from models.data.aggregate import aggregate
from models.data.interactions import NO_INTERACTIONS, Interactions
from models.data.metadata import Metadata
from models.data.profiles import Profiles
from models.data.spec import FeedbackOptions, FeedbackSpec
from models.kernels.arrays import Bools, Floats, Ints, Sparse, frozen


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
    spec: FeedbackSpec
    metadata: Metadata = field(default_factory=Metadata)
    interactions: Interactions = NO_INTERACTIONS  # the rows behind the profiles
    guests: Interactions = NO_INTERACTIONS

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
        return float(values.mean(dtype=np.float64)) if len(values) else (self.spec.low + self.spec.high) / 2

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

    interactions: Interactions
    n_users: int
    n_items: int
    metadata: Metadata = Metadata()
    # Order lines that belong to nobody. Each order stands as a user of its own, counted from 0.
    guests: Interactions = NO_INTERACTIONS

    def dataset(self, options: FeedbackOptions, rows: Bools | None = None, threads: int = 1) -> Dataset:
        """A training set from these rows alone, which also decide its spec."""
        interactions = self.interactions if rows is None else self.interactions.take(rows)
        feedback = options.feedback
        if feedback == "auto":
            feedback = "implicit" if np.isnan(self.interactions.values).all() else "ratings"
        spec = FeedbackSpec.derive(
            interactions, feedback, options.rating_scale, options.liked_from, self.guests
        )
        profiles = aggregate(interactions, self.n_users, spec, threads=threads)
        return Dataset(profiles, self.n_items, spec, self.metadata, interactions, self.guests)

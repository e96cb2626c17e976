"""What a model is fitted on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from models.data.aggregate import aggregate
from models.data.interactions import NO_INTERACTIONS, Interactions
from models.data.metadata import Metadata
from models.data.profiles import Profiles
from models.data.quorum import Span, ends_by_user, quorum, time_span
from models.data.spec import FeedbackOptions, FeedbackSpec
from models.kernels.arrays import Bools, Floats, Ints, Sparse, frozen, owners

# An entry may always be this strong. More counts only as far as a quorum of users go.
_USUAL_STRENGTH = 15.0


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
    def listed(self) -> Bools:
        """Per item: whether it may be in a list."""
        return np.ones(self.n_items, np.bool_) if self.metadata.hidden is None else ~self.metadata.hidden

    @cached_property
    def item_counts(self) -> Ints:
        """How many users have an entry for each item."""
        return frozen(np.bincount(self.profiles.items, minlength=self.n_items))

    @cached_property
    def guest_profiles(self) -> Profiles:
        """Guests' orders, each as the history of a user of its own."""
        return aggregate(self.guests, int(self.guests.users.max(initial=-1)) + 1, self.spec)

    @cached_property
    def dated(self) -> bool:
        """Whether most users have times for most of their entries, and the times differ."""
        # Each user has one vote, so that neither a bot nor one live row decides.
        users, times = owners(self.profiles.indptr), self.profiles.times
        counts = np.diff(self.profiles.indptr)
        undated = np.bincount(users[np.isnan(times)], minlength=self.n_users)
        votes = 2 * undated[counts > 0] < counts[counts > 0]
        return bool(2 * votes.sum() > len(votes)) and self.span.start < self.span.end

    @cached_property
    def span(self) -> Span:
        """When the users' entries begin and end."""
        return time_span((owners(self.profiles.indptr), self.profiles.times))


class Observations(NamedTuple):
    """Everything that training reads, with users and items as rows from 0."""

    interactions: Interactions
    n_users: int
    n_items: int
    metadata: Metadata = Metadata()
    # Order lines that belong to nobody. Each order stands as a user of its own, counted from 0.
    guests: Interactions = NO_INTERACTIONS

    def take(self, rows: Bools) -> "Observations":
        """Only these rows, and no later guests' orders, which would tell what sells in a held-out time."""
        interactions, guests = self.interactions.take(rows), self.guests
        if guests.size and (end := time_span((interactions.users, interactions.times)).end):
            guests = guests.take(~(guests.times > end))
        return self._replace(interactions=interactions, guests=guests)

    def dataset(self, options: FeedbackOptions, rows: Bools | None = None, threads: int = 1) -> Dataset:
        """A training set from these rows alone, which decide all of its spec but the kind of feedback."""
        part = self if rows is None else self.take(rows)
        interactions, guests = part.interactions, part.guests
        spec = FeedbackSpec.derive(interactions, options.decided(self.interactions), guests)
        profiles = aggregate(interactions, self.n_users, spec, threads=threads)
        spec = replace(spec, most_strength=_most_strength(profiles))
        if profiles.strengths.max(initial=0) > spec.most_strength:
            profiles = profiles._replace(strengths=frozen(profiles.strengths.clip(max=spec.most_strength)))
        return Dataset(profiles, self.n_items, spec, self.metadata, interactions, guests)


def _most_strength(profiles: Profiles) -> float:
    if profiles.strengths.max(initial=0) <= _USUAL_STRENGTH:
        return _USUAL_STRENGTH
    strongest = ends_by_user(owners(profiles.indptr), profiles.strengths)[1]
    return max(float(strongest[-quorum(len(strongest))]), _USUAL_STRENGTH)

"""A merchandiser's rules, and how they arrange one user's ranking into a list."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from models.kernels.arrays import Bools, Floats, Ints, frozen
from models.kernels.draws import hashed_draws
from models.pipeline.diversity import Likeness
from models.pipeline.top import top_items

# Exploring draws among the items within this many standard deviations of the best match.
_EXPLORED_RANGE = 0.5

Group = tuple[str, Any]  # an attribute's name, and one of its values
Placement = Literal["pin", "explore"]


class Items(Protocol):
    """What the last stages ask about the few items that they look at."""

    def likenesses(self, columns: list[int]) -> Sequence[Likeness]:
        """The measures of how alike the items of a pool are."""

    def groups(self, column: int) -> Sequence[Group]:
        """The item's values of the limited attributes."""

    def members(self, groups: Collection[Group]) -> Bools:
        """By column: the items that are in any of these groups."""


class Boost(NamedTuple):
    name: str  # as `explain` shows it
    by: float
    matches: Bools  # by column


@dataclass(frozen=True)
class Rules:
    boosts: Sequence[Boost] = ()
    pins: Sequence[int] = ()  # columns
    limits: Mapping[str, int] = field(default_factory=dict)  # the most items for each value of an attribute
    explore: float = 0.0  # the share of places
    unsold: Bools | None = None  # by column: the items to explore
    likeness: Floats | None = None  # by column: added to their scores, where those say nothing of them

    @cached_property
    def added(self) -> Floats:
        """By column: the sum of the boosts."""
        return np.sum([np.float32(boost.by) * boost.matches for boost in self.boosts], axis=0)  # type: ignore[no-any-return]

    @property
    def rearrange(self) -> bool:
        """Whether a list differs from the order of its scores."""
        return bool(self.pins or self.limits or self.explore)


class Arrangement:
    """Fills one user's list place by place. No place depends on a later one, so pages join.

    Pins come first. They count towards the limits, but no limit removes one.
    """

    def __init__(
        self, rules: Rules, items: Items, scores: Floats, eligible: Callable[[], Bools], seed: int
    ) -> None:
        self.columns: list[int] = []
        self.placed: dict[int, Placement] = {}  # by column, for the items that did not get in by their score
        self._rules, self._items, self._scores, self._eligible = rules, items, scores, eligible
        self._seed = seed
        self._taken: set[int] = set()
        self._counts: dict[Group, int] = {}

    def fill(self, pins: Sequence[int], best: list[int], is_all: bool, count: int) -> None:
        """`best` is the head of the ranking or, with `is_all`, the whole of it."""
        for column in pins:
            self._take(column)
            self.placed[column] = "pin"
        share, explored = self._rules.explore, 0
        ranked = self._in_order(self._scores, best, is_all)
        unsold = self._in_order(self._unsold_scores(), [], False) if share else iter(())
        # Each user's places are shifted by a fraction, so that a share below one place in a page holds too.
        shift = self._seed % 997 / 997
        while len(self.columns) < count:
            found = None
            if share and explored + 1 <= (len(self.columns) + 1) * share + shift + 1e-9:
                explored, found = explored + 1, next(unsold, None)
            if found is not None:
                self.placed[found] = "explore"
            elif (found := next(ranked, None)) is None:
                return
            self._take(found)

    def full_group(self, column: int) -> Group | None:
        """A group of the item's that has reached its limit."""
        if limits := self._rules.limits:
            for group in self._items.groups(column):
                if self._counts.get(group, 0) >= limits[group[0]]:
                    return group
        return None

    def _take(self, column: int) -> None:
        self.columns.append(column)
        self._taken.add(column)
        if self._rules.limits:
            for group in self._items.groups(column):
                self._counts[group] = self._counts.get(group, 0) + 1

    def _in_order(self, scores: Floats, best: list[int], is_all: bool) -> Iterator[int]:
        """The best items that may still be taken. Full groups are left out whole before looking deeper."""
        closed: set[Group] = set()
        is_open = None
        while True:
            for column in best:
                if column not in self._taken and not self.full_group(column):
                    yield column
            if is_all:
                return
            is_open = self._eligible() if is_open is None else is_open
            is_open[best + self.columns] = False
            limits = self._rules.limits
            if full := {group for group, count in self._counts.items() if count >= limits[group[0]]} - closed:
                is_open &= ~self._items.members(full)
                closed |= full
            [deeper] = top_items(scores[None], 2 * len(best) + 16, None, is_open)
            best, is_all = deeper[deeper >= 0].tolist(), bool(deeper[-1] < 0)

    def _unsold_scores(self) -> Floats:
        """With noise that the seed fixes, so that good matches take turns and ties favour no item."""
        columns: Ints = np.flatnonzero(np.isfinite(self._scores) & self._rules.unsold)
        columns = frozen(columns.astype(np.int32))
        scores, own = np.full(len(self._scores), -np.inf, np.float32), self._scores[columns]
        if self._rules.likeness is not None:
            own = own + self._rules.likeness[columns]
        if len(own):
            noise = hashed_draws(columns, columns, self._seed)
            scores[columns] = (own - own.max()) / (own.std() or 1) + _EXPLORED_RANGE * noise
        return scores

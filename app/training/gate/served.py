"""Checks of the fit that is served, which the report never sees.

It has seen the validation rows, so it must do about as well on them as the measured fit, which had not.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.training.gate.gains import FEWEST_CASES, Gain, lost
from app.training.gate.questions import Questions, sample_of, top_lists
from models.base import FitError
from models.data.aggregate import aggregate
from models.data.interactions import NO_INTERACTIONS, Interactions
from models.data.profiles import Profiles
from models.hybrid import Hybrid
from models.kernels.arrays import Bools, Floats, Ints
from models.pipeline.query import LIST_LENGTH, Users
from models.training.fits import FirstFit

_PROBED_USERS = 8
_MEANINGS = {
    "lists": "nDCG of its lists",
    "visitor": "nDCG of its list for visitors",
    "ratings": "gain in squared error over the mean rating",
}
# Shares of the lists.
_NEARLY_ALL, _SOME = 0.75, 0.25
_BESTSELLERS = 3 * LIST_LENGTH
_FEWEST_HITS = 3
# With fewer, the data does not tell a bestseller from any other item.
_HITS_OF_A_BESTSELLER = 10
_SHORTEST_WINDOW = 10  # hits


def require_finite(hybrid: Hybrid, profiles: Profiles) -> None:
    """Score every item for a few users, from the shortest history to the longest, trained and folded in."""
    by_length = np.argsort(np.diff(profiles.indptr))
    users = profiles.take(by_length[np.linspace(0, profiles.size - 1, _PROBED_USERS).astype(np.intp)])
    for name, model in hybrid.members.items():
        for batch in (users, users.as_changed()):
            if not np.isfinite(model.score_profiles(batch)).all():
                raise FitError(f"{name} gives scores that are not finite; check its parameters.")


@dataclass(frozen=True)
class Measured:
    """What the first fit leaves for checking the second."""

    questions: Questions
    figures: dict[str, Gain]
    lists: Ints
    has_default_members: bool

    @classmethod
    def of(cls, fit: FirstFit, has_default_members: bool) -> Self:
        questions = Questions.of(fit)
        return cls(questions, *questions.ask(fit.hybrid), has_default_members)

    def fault_of(
        self,
        served: Hybrid,
        profiles: Profiles,
        id_of: Callable[[int], str],
        guests: Interactions = NO_INTERACTIONS,
    ) -> str | None:
        """Why the served fit, with the histories that it was fitted on, should not go live."""
        orders = aggregate(guests, int(guests.users.max(initial=-1)) + 1, served.spec)
        items = np.concatenate([each.items[each.hits] for each in (profiles, orders)])
        times = np.concatenate([each.times[each.hits] for each in (profiles, orders)])
        hits = np.bincount(items, minlength=served.n_items)
        bestsellers = _leaders(hits) | _leaders_lately(items, times, served.n_items)
        if (item := self._intruder(served, profiles, hits, ~bestsellers)) is not None:
            return (
                f"It puts the item {id_of(item)!r} into nearly everybody's list, though few have chosen "
                "it. Check that item's latest rows; if they are sound, activate this version by hand."
            )
        figures, _ = self.questions.ask(served, bestsellers)
        for name in lost(figures, self.figures):
            return (
                f"The fit on all rows departs from the one that the report measures: the {_MEANINGS[name]} "
                f"is {figures[name]['value']:.3f}, against {self.figures[name]['value']:.3f}. Check the "
                "latest rows; if they are sound, activate this version by hand."
            )
        return None

    def _intruder(self, served: Hybrid, profiles: Profiles, hits: Ints, others: Bools) -> int | None:
        """An item that is in nearly all lists, and is no bestseller, ever or lately."""
        users = profiles.take(sample_of(np.flatnonzero(np.diff(profiles.indptr))))
        is_personal = any(model.config.personal for model in served.members.values())
        if (
            not is_personal
            or users.size < FEWEST_CASES
            or np.count_nonzero(hits >= _HITS_OF_A_BESTSELLER) < _BESTSELLERS
        ):
            return None
        lists = top_lists(served, served.learned.ranking, self.questions.impersonal, Users(users, users))
        suspects = others & (_shares(lists, served.n_items) >= _NEARLY_ALL)
        was_listed = _shares(self.lists, served.n_items) >= _SOME
        if self.has_default_members:
            suspects &= ~was_listed | (hits < _FEWEST_HITS)
        elif was_listed[others].any():  # some kinds favour obscure items by their nature
            return None
        return int(suspects.argmax()) if suspects.any() else None


def _leaders(counts: Ints) -> Bools:
    return counts >= int(np.sort(counts)[-_BESTSELLERS:][0])


def _leaders_lately(items: Ints, times: Floats, n_items: int) -> Bools:
    """By item: whether it is among the most chosen in the newest tenth of these hits, or hundredth, ..."""
    best, dated = np.zeros(n_items, np.bool_), ~np.isnan(times)
    items, times = items[dated], times[dated]
    while (size := len(items) // 10) >= _SHORTEST_WINDOW:
        newest = np.argpartition(times, -size)[-size:]
        items, times = items[newest], times[newest]
        counts = np.bincount(items, minlength=n_items)
        best |= _leaders(counts) & (counts >= _FEWEST_HITS)
    return best


def _shares(lists: Ints, n_items: int) -> Floats:
    """By item: the share of the lists that it is in. Too few lists rule out no item."""
    if len(lists) < FEWEST_CASES:
        return np.ones(n_items)
    return np.bincount(lists[lists >= 0], minlength=n_items) / len(lists)

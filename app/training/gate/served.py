"""Checks of the fit that is served, which the report never sees.

It has seen the validation rows, so it must do about as well on them as the measured fit, which had not.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.training.gate.gains import FEWEST_CASES, Gain, lost, mean_gain, rating_gain
from models.base import FitError
from models.data.dataset import Pairs
from models.data.profiles import Profiles
from models.hybrid import Hybrid, Weights
from models.kernels.arrays import Bools, Floats, Ints
from models.metrics import ndcg
from models.pipeline.query import LIST_LENGTH, Query, Users
from models.pipeline.scorers import FixedScores, RankingBlend
from models.pipeline.stages import Pipeline
from models.training.fits import FirstFit
from models.training.splits import HeldOut

_PROBED_USERS = 8
_SAMPLED_USERS = 400
_MEANINGS = {
    "lists": "nDCG of its lists",
    "visitor": "nDCG of its list for visitors",
    "ratings": "gain in squared error over the mean rating",
}
# Shares of the lists.
_NEARLY_ALL, _SOME = 0.75, 0.25
_BESTSELLERS = 3 * LIST_LENGTH
_FEWEST_HITS = 3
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
class _Questions:
    """A sample of the validation rows, which any fit of the same items can be asked."""

    held: HeldOut
    sample: Ints  # places in `held.users`
    users: Users
    ratings: Pairs  # whose users are places in `raters`
    raters: Profiles
    impersonal: str  # the baseline that serves visitors

    @classmethod
    def of(cls, fit: FirstFit) -> Self:
        held, profiles = fit.split.validation, fit.split.train.profiles
        sample = _sample(np.arange(len(held.users)))
        users = Users(profiles.take(held.users[sample]).as_changed(), held.skipped.take(sample))
        raters = _sample(np.unique(held.ratings.users))
        (who, items, values), asked = held.ratings, np.isin(held.ratings.users, raters)
        ratings = Pairs(np.searchsorted(raters, who[asked]), items[asked], values[asked])
        return cls(
            held, sample, users, ratings, profiles.take(raters).as_changed(), fit.validation.best_impersonal
        )

    def ask(self, hybrid: Hybrid) -> tuple[dict[str, Gain], Ints]:
        """How well the fit does, and its lists."""
        (rating, ranking), (who, items, values) = hybrid.learned, self.ratings
        lists, figures = _lists(hybrid, ranking, self.impersonal, self.users), {}
        if len(self.sample) >= FEWEST_CASES:
            figures["lists"] = self._ndcg(lists)
            # Equal scores give the catalogue's order, which finds hits only by luck.
            is_ranked = FixedScores.of(hybrid, self.impersonal).scores.any()
            visitors = (
                _lists(hybrid, {}, self.impersonal, self.users) if is_ranked else np.full_like(lists, -1)
            )
            figures["visitor"] = self._ndcg(visitors)
        if rating and len(values) >= FEWEST_CASES:
            predicted, actual = hybrid.predict(self.raters, who, items, rating), values.astype(np.float64)
            figures["ratings"] = rating_gain(predicted, actual.mean(), actual)
        return figures, lists

    def _ndcg(self, lists: Ints) -> Gain:
        everyones = np.full((len(self.held.users), LIST_LENGTH), -1, np.int32)
        everyones[self.sample] = lists
        return mean_gain(ndcg(self.held.found(everyones), np.diff(self.held.hits.indptr))[self.sample])


@dataclass(frozen=True)
class Measured:
    """What the first fit leaves for checking the second."""

    questions: _Questions
    figures: dict[str, Gain]
    lists: Ints
    has_default_members: bool

    @classmethod
    def of(cls, fit: FirstFit, has_default_members: bool) -> Self:
        questions = _Questions.of(fit)
        return cls(questions, *questions.ask(fit.hybrid), has_default_members)

    def fault_of(self, served: Hybrid, profiles: Profiles, id_of: Callable[[int], str]) -> str | None:
        """Why the served fit, with the histories that it was fitted on, should not go live."""
        if (item := self._intruder(served, profiles)) is not None:
            return (
                f"It puts the item {id_of(item)!r} into nearly everybody's list, though few have chosen "
                "it. Check that item's latest rows; if they are sound, activate this version by hand."
            )
        figures, _ = self.questions.ask(served)
        for name in lost(figures, self.figures):
            return (
                f"The fit on all rows departs from the one that the report measures: the {_MEANINGS[name]} "
                f"is {figures[name]['value']:.3f}, against {self.figures[name]['value']:.3f}. Check the "
                "latest rows; if they are sound, activate this version by hand."
            )
        return None

    def _intruder(self, served: Hybrid, profiles: Profiles) -> int | None:
        """An item that is in nearly all lists, and is no bestseller, ever or lately."""
        users = profiles.take(_sample(np.flatnonzero(np.diff(profiles.indptr))))
        if users.size < FEWEST_CASES or not any(model.config.personal for model in served.members.values()):
            return None
        lists = _lists(served, served.learned.ranking, self.questions.impersonal, Users(users, users))
        hits = np.bincount(profiles.items[profiles.hits], minlength=served.n_items)
        others = ~_bestsellers(profiles, hits)
        suspects = others & (_shares(lists, served.n_items) >= _NEARLY_ALL)
        # Some members favour an obscure item by their nature. The measured lists then show that too.
        is_new = (
            len(self.lists) >= FEWEST_CASES and (_shares(self.lists, served.n_items)[others] < _SOME).all()
        )
        if not is_new:
            suspects &= self.has_default_members & (hits < _FEWEST_HITS)
        return int(suspects.argmax()) if suspects.any() else None


def _lists(hybrid: Hybrid, weights: Weights, impersonal: str, users: Users) -> Ints:
    """Users by places, padded with -1. Without weights, everyone gets the visitors' list."""
    scorer = RankingBlend(hybrid, weights) if weights else None
    pipeline = Pipeline(Query(), scorer, FixedScores.of(hybrid, impersonal))
    lists = np.full((users.size, LIST_LENGTH), -1, np.int32)
    for batch in hybrid.batches(users.size):
        columns = pipeline.rank(Users(users.scored.span(*batch), users.whole.span(*batch))).columns
        lists[slice(*batch), : columns.shape[1]] = columns
    return lists


def _bestsellers(profiles: Profiles, hits: Ints) -> Bools:
    """By item: whether it is among the most chosen in all hits, or in their newest tenth, hundredth, ..."""

    def leaders(counts: Ints) -> Bools:
        return counts >= int(np.sort(counts)[-_BESTSELLERS:][0])

    best = leaders(hits)
    dated = profiles.hits & ~np.isnan(profiles.times)
    items, times = profiles.items[dated], profiles.times[dated]
    while (size := len(items) // 10) >= _SHORTEST_WINDOW:
        newest = np.argpartition(times, -size)[-size:]
        items, times = items[newest], times[newest]
        counts = np.bincount(items, minlength=len(hits))
        best |= leaders(counts) & (counts >= _FEWEST_HITS)
    return best


def _shares(lists: Ints, n_items: int) -> Floats:
    return np.bincount(lists[lists >= 0], minlength=n_items) / len(lists)


def _sample(rows: Ints) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(rows)[:_SAMPLED_USERS])

"""A sample of the validation rows that both fits answer, through the pipeline."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.training.gate.gains import FEWEST_CASES, Gain, mean_gain, rating_gain
from models.data.dataset import Pairs
from models.data.profiles import Profiles
from models.hybrid import Hybrid, Weights
from models.kernels.arrays import Bools, Ints
from models.metrics import ndcg
from models.pipeline.query import LIST_LENGTH, Query, Restriction, Users
from models.pipeline.scorers import FixedScores, RankingBlend
from models.pipeline.stages import Pipeline
from models.training.fits import FirstFit
from models.training.splits import HeldOut

_SAMPLED_USERS = 400


@dataclass(frozen=True)
class Questions:
    """Any fit of the same items can be asked these, since the histories are folded in."""

    held: HeldOut
    sample: Ints  # places in `held.users`
    users: Users
    ratings: Pairs  # whose users are places in `raters`
    raters: Profiles
    impersonal: str  # the baseline that serves visitors

    @classmethod
    def of(cls, fit: FirstFit) -> Self:
        held, profiles = fit.split.validation, fit.split.train.profiles
        sample = sample_of(np.arange(len(held.users)))
        users = Users(profiles.take(held.users[sample]).as_changed(), held.skipped.take(sample))
        raters = sample_of(np.unique(held.ratings.users))
        (who, items, values), asked = held.ratings, np.isin(held.ratings.users, raters)
        ratings = Pairs(np.searchsorted(raters, who[asked]), items[asked], values[asked])
        return cls(
            held, sample, users, ratings, profiles.take(raters).as_changed(), fit.validation.best_impersonal
        )

    def ask(self, hybrid: Hybrid, bestsellers: Bools | None = None) -> tuple[dict[str, Gain], Ints]:
        """How well the fit does, and its lists. Bestsellers that none of these users chose are left out."""
        # A real trend among other users may fill the lists, and is no fault.
        allowed = np.ones(hybrid.n_items, np.bool_) if bestsellers is None else ~bestsellers
        allowed[self.held.hits.indices] = True
        allowed &= self.held.listed
        (rating, ranking, _), (who, items, values) = hybrid.learned, self.ratings
        lists, figures = top_lists(hybrid, ranking, self.impersonal, self.users, allowed), {}
        if len(self.sample) >= FEWEST_CASES:
            figures["lists"] = self._ndcg(lists)
            # Equal scores give the catalogue's order, which finds hits only by luck.
            is_ranked = FixedScores.of(hybrid, self.impersonal).scores.any()
            visitors = (
                top_lists(hybrid, {}, self.impersonal, self.users, allowed)
                if is_ranked
                else np.full_like(lists, -1)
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


def top_lists(
    hybrid: Hybrid, weights: Weights, impersonal: str, users: Users, allowed: Bools | None = None
) -> Ints:
    """Users by places, padded with -1. Without weights, everyone gets the visitors' list.

    New items get no places, since one that is rightly in many lists would look like a fault of the fit.
    """
    scorer = RankingBlend(hybrid, weights) if weights else None
    restrictions = [] if allowed is None else [Restriction("excluded", "", allowed)]
    pipeline = Pipeline(Query(), scorer, FixedScores.of(hybrid, impersonal), restrictions)
    lists = np.full((users.size, LIST_LENGTH), -1, np.int32)
    for batch in hybrid.batches(users.size):
        columns = pipeline.rank(Users(users.scored.span(*batch), users.whole.span(*batch))).columns
        lists[slice(*batch), : columns.shape[1]] = columns
    return lists


def sample_of(rows: Ints) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(rows)[:_SAMPLED_USERS])

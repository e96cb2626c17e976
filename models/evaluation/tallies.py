"""Scoring models on test rows, into sums of a fixed size that add up over folds."""

import time
from collections.abc import Sequence
from operator import add
from typing import NamedTuple

import numpy as np

from models import metrics
from models.base import Run
from models.data.dataset import Dataset, Pairs
from models.evaluation.schema import HYBRID
from models.hybrid import Hybrid
from models.kernels.arrays import Floats, Ints, owners
from models.kernels.parallel import map_in_threads
from models.pipeline.new_items import NewItems
from models.pipeline.query import Query, Users, not_hidden
from models.pipeline.scorers import FixedScores, RankingBlend
from models.pipeline.stages import Pipeline
from models.training.fits import FirstFit

# Users are resampled in this many groups. That estimates the same variance, at a cost that does not grow.
GROUPS = 1_000
# Where slices begin, in training pairs: steps of about three, since both counts have long tails.
EDGES = (1, 3, 10, 30, 100, 300, 1_000)
LIST_METRICS = ("ndcg", "precision", "recall", "map", "mrr", "novelty")


class Tally(NamedTuple):
    """One model's sums, terms by bins. The first term counts the cases.

    For ratings the terms are `rating_losses`. For lists they are 1 and `LIST_METRICS`; by popularity they
    are the held-out hits and those that were found.
    """

    by_group: Floats
    by_activity: Floats
    by_popularity: Floats
    seconds: float
    coverage: float = 0.0

    def plus(self, other: "Tally") -> "Tally":
        return Tally._make(map(add, self, other))


class _Bins:
    """Sorts cases into groups of users and into slices."""

    def __init__(self, train: Dataset, users: Ints, items: Ints, activity_edges: Sequence[int]) -> None:
        activity = np.diff(train.profiles.indptr)[users]
        self._groups = users % GROUPS, GROUPS
        self._activity = np.searchsorted(activity_edges, activity, "right"), len(activity_edges) + 1
        self._popularity = np.searchsorted(EDGES, train.item_counts[items], "right"), len(EDGES) + 1

    def tally(self, by_user: Floats, by_item: Floats, seconds: float, coverage: float = 0.0) -> Tally:
        by_group, by_activity = _sums(by_user, *self._groups), _sums(by_user, *self._activity)
        return Tally(by_group, by_activity, _sums(by_item, *self._popularity), seconds, coverage)


def _sums(terms: Floats, bins: Ints, size: int) -> Floats:
    return np.array([np.bincount(bins, term, size) for term in terms], np.float64)


def tally_ratings(
    hybrid: Hybrid, names: list[str], train: Dataset, test: Pairs, activity_edges: Sequence[int], run: Run
) -> tuple[dict[str, Tally], dict[tuple[str, str], float]]:
    """Tallies of these models and the blend, and the summed products of each two members' errors."""
    if not names or not len(test.values):
        return {}, {}
    rows, who = np.unique(test.users, return_inverse=True)
    users = train.profiles.take(rows)
    bins = _Bins(train, test.users, test.items, activity_edges)

    def tally(predicted: Floats, seconds: float) -> Tally:
        losses = metrics.rating_losses(predicted, test.values, hybrid.spec)
        return bins.tally(losses, losses, seconds)

    def predict(name: str) -> tuple[Floats, Tally]:
        started = time.perf_counter()
        predicted = hybrid.predict(users, who, test.items, {name: 1.0})
        return predicted, tally(predicted, time.perf_counter() - started)

    results = dict(zip(names, map_in_threads(predict, names, run.threads), strict=True))
    tallies = {name: result[1] for name, result in results.items()}
    weights = hybrid.learned.rating
    if weights:
        blend = np.sum([weight * results[name][0] for name, weight in weights.items()], axis=0)
        tallies = {HYBRID: tally(blend, 0.0), **tallies}
    errors = {name: (results[name][0] - test.values).astype(np.float64) for name in weights}
    return tallies, {(a, b): float((errors[a] * errors[b]).sum()) for a in errors for b in errors}


def tally_lists(
    fit: FirstFit, names: list[str], k: int, activity_edges: Sequence[int], run: Run
) -> dict[str, Tally]:
    """Tallies of these models' lists and the blend's."""
    train, test = fit.split.train, fit.split.test
    if not names or not len(test.users):
        return {}
    lists, seconds = held_out_lists(fit, names, k, run)
    relevant = np.diff(test.hits.indptr)
    bins = _Bins(train, test.users, test.hits.indices, activity_edges)
    hit_owners = owners(test.hits.indptr)
    active_users = int(np.count_nonzero(np.diff(train.profiles.indptr)))

    def tally(name: str) -> Tally:
        by_user = metrics.ranking_metrics(test.found(lists[name]), relevant)
        by_user["novelty"] = metrics.novelty(lists[name], train.item_counts, active_users)
        listed = (lists[name][hit_owners] == test.hits.indices[:, None]).any(axis=1)
        return bins.tally(
            np.array([np.ones(len(relevant)), *(by_user[metric] for metric in LIST_METRICS)]),
            np.array([np.ones(len(listed)), listed]),
            seconds.get(name, 0.0),
            metrics.coverage(lists[name], train.n_items),
        )

    return {name: tally(name) for name in lists}


def held_out_lists(
    fit: FirstFit, names: list[str], k: int, run: Run
) -> tuple[dict[str, Ints], dict[str, float]]:
    """The test users' lists from the blend and from each model alone, and the seconds that each took."""
    hybrid, test = fit.hybrid, fit.split.test
    users = fit.split.train.profiles.take(test.users)
    blends = {HYBRID: hybrid.learned.ranking} if hybrid.learned.ranking else {}
    blends |= {name: {name: 1.0} for name in names}
    lists: dict[str, Ints] = {name: np.full((users.size, k), -1, np.int32) for name in blends}
    fallback = FixedScores.of(hybrid, fit.validation.best_impersonal)
    new_items, shown = NewItems.of(hybrid, listed=test.listed), [not_hidden(test.listed)]

    def fill(batch: tuple[int, int]) -> list[float]:
        run.progress(batch[0] / users.size)
        asked, known, seconds = Users(users.span(*batch), test.skipped.span(*batch)), {}, []
        for name in names:
            started = time.perf_counter()
            known[name] = hybrid.model(name).score_profiles(asked.scored)
            seconds.append(time.perf_counter() - started)
        for name, weights in blends.items():
            new = new_items if new_items and name in (HYBRID, new_items.name) else None
            blend = RankingBlend(hybrid, weights, known)
            ranked = Pipeline(Query(n=k), blend, fallback, shown, new_items=new).rank(asked)
            lists[name][slice(*batch), : ranked.columns.shape[1]] = ranked.columns
        return seconds

    seconds = np.sum(map_in_threads(fill, hybrid.batches(users.size), run.threads), axis=0)
    return lists, dict(zip(names, seconds.tolist(), strict=True))

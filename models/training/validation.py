"""Members' scores on the validation rows, kept so that any weights can be judged without a fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from models import intervals
from models.data.dataset import Dataset
from models.data.spec import FeedbackSpec
from models.hybrid import Blends, Hybrid, Weights
from models.kernels.arrays import Bools, Floats, Ints, frozen, offsets
from models.kernels.parallel import kernel, map_in_threads
from models.metrics import ndcg, ranking_metrics, rating_losses, rating_metrics
from models.pipeline.query import LIST_LENGTH
from models.pipeline.scorers import RankingBlend
from models.pipeline.top import top_items
from models.training.splits import HeldOut

# With fewer judged users than this, a lead of `trending` over `popular` is as likely to be chance.
_FEWEST_JUDGED = 100
# An item that no member has among its best this many hardly ever reaches a blend's top ten.
_CANDIDATES_PER_MEMBER = 60


class Candidates(NamedTuple):
    """For each judged user, the items that some model ranks high, in item order."""

    indptr: Ints
    scores: Floats  # models by candidates, standardised
    hits: Bools  # per candidate
    relevant: Ints  # per user: all held-out hits, also those that no model ranks high


@dataclass(frozen=True)
class Validation:
    """Covers the members and the baselines. It names no user."""

    spec: FeedbackSpec
    ratings: Floats
    predictions: dict[str, Floats]  # clipped, by model
    uncertainty: Floats
    item_uncertainty: Floats
    rankers: list[str]  # the rows of `candidates.scores`
    candidates: Candidates

    @classmethod
    def measure(cls, hybrid: Hybrid, train: Dataset, held: HeldOut, threads: int) -> Self:
        pairs = held.ratings
        rows, who = np.unique(pairs.users, return_inverse=True)
        users = train.profiles.take(rows)
        predictors = hybrid.names("rating", with_baselines=True)
        predictions = map_in_threads(
            lambda name: hybrid.predict(users, who, pairs.items, {name: 1.0}), predictors, threads
        )
        item_uncertainty = intervals.item_uncertainty(np.bincount(train.rated.items, minlength=train.n_items))
        rankers = hybrid.names("ranking")
        rankers += [name for name in ("popular", "trending") if name not in rankers]
        return cls(
            hybrid.spec,
            pairs.values,
            dict(zip(predictors, predictions, strict=True)),
            intervals.uncertainty(users, who, pairs.items, item_uncertainty).astype(np.float32),
            item_uncertainty,
            rankers,
            _candidates(hybrid, rankers, train, held, threads),
        )

    def predicted(self, weights: Weights) -> Floats:
        """The rating blend on the validation ratings."""
        parts = (weight * self.predictions[name] for name, weight in weights.items())
        return sum(parts, np.zeros(len(self.ratings), np.float32))

    def found(self, weights: Weights, length: int = LIST_LENGTH) -> Bools:
        """Users by places: where the ranking blend puts a hit."""
        mix = np.array([weights.get(name, 0.0) for name in self.rankers], np.float32)
        return _found(self.candidates, mix, length)

    def metrics(self, blends: Blends) -> dict[str, dict[str, float]]:
        """The metrics of each task that has weights and validation rows."""
        metrics = {}
        if blends.rating and len(self.ratings):
            losses = rating_losses(self.predicted(blends.rating), self.ratings, self.spec)
            metrics["rating"] = {
                name: float(value) for name, value in rating_metrics(losses.sum(axis=1)).items()
            }
        if blends.ranking and len(self.candidates.relevant):
            by_user = ranking_metrics(self.found(blends.ranking), self.candidates.relevant)
            metrics["ranking"] = {name: float(values.mean()) for name, values in by_user.items()}
        return metrics

    @cached_property
    def best_impersonal(self) -> str:
        """The baseline whose list suits a user of whom nothing is known."""
        relevant = self.candidates.relevant
        if len(relevant) < _FEWEST_JUDGED:
            return "popular"
        return max(("popular", "trending"), key=lambda name: ndcg(self.found({name: 1.0}), relevant).mean())

    def intervals(self, weights: Weights) -> intervals.Intervals:
        """Calibrated for these rating weights. It takes milliseconds, so keep the result."""
        errors = np.abs(self.predicted(weights) - self.ratings)
        return intervals.Intervals.calibrate(errors, self.uncertainty, self.item_uncertainty, self.spec)


def _candidates(
    hybrid: Hybrid, rankers: list[str], train: Dataset, held: HeldOut, threads: int
) -> Candidates:
    users = train.profiles.take(held.users)

    def shortlist(batch: tuple[int, int]) -> tuple[Ints, Floats]:
        profiles, skipped = users.span(*batch), held.skipped.span(*batch)
        scores = [RankingBlend(hybrid, {name: 1.0}).scores(profiles) for name in rankers]
        items = np.sort(np.hstack([top_items(each, _CANDIDATES_PER_MEMBER, skipped) for each in scores]))
        items[:, 1:][items[:, 1:] == items[:, :-1]] = -1
        who, places = np.nonzero(items >= 0)
        return items, np.stack([each[who, items[who, places]] for each in scores])

    parts = map_in_threads(shortlist, hybrid.batches(users.size), threads)
    items = np.vstack(
        [np.empty((0, len(rankers) * _CANDIDATES_PER_MEMBER), np.int32), *(p[0] for p in parts)]
    )
    scores = np.hstack([np.empty((len(rankers), 0), np.float32), *(p[1] for p in parts)])
    listed = items >= 0
    columns = offsets(listed.sum(axis=1)), scores, held.found(items)[listed], np.diff(held.hits.indptr)
    return Candidates._make(frozen(np.ascontiguousarray(column)) for column in columns)


@kernel
def _found(candidates: Candidates, weights: Floats, length: int) -> Bools:
    """A hit's place is the number of candidates ahead of it, which is cheaper than sorting them."""
    found = np.zeros((len(candidates.relevant), length), np.bool_)
    for user in range(len(found)):
        start, stop = candidates.indptr[user], candidates.indptr[user + 1]
        hits = np.flatnonzero(candidates.hits[start:stop])
        if not len(hits):
            continue
        blend = np.zeros(stop - start, np.float32)
        for model in range(len(weights)):
            scores, weight = candidates.scores[model, start:stop], weights[model]
            for k in range(len(blend) if weight else 0):
                blend[k] += weight * scores[k]
        for hit in hits:
            place, score = 0, blend[hit]
            for k in range(len(blend)):
                place += (blend[k] > score) | ((blend[k] == score) & (k < hit))
            if place < length:
                found[user, place] = True
    return found

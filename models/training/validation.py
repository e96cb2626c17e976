"""Members' scores on the validation rows, kept so that any weights can be judged without a fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from models import intervals
from models.data.dataset import Dataset
from models.data.spec import FeedbackSpec
from models.hybrid import UNWEIGHTED, Blends, Hybrid, Weights
from models.kernels.arrays import Bools, Floats, frozen
from models.kernels.parallel import map_in_threads
from models.metrics import ndcg, ranking_metrics, rating_losses, rating_metrics
from models.pipeline.query import LIST_LENGTH
from models.pipeline.scorers import Mix
from models.training.candidates import Candidates, no_candidates
from models.training.splits import HeldOut

# With fewer judged users than this, a lead of `trending` over `popular` is as likely to be chance.
_FEWEST_JUDGED = 100


@dataclass(frozen=True)
class Validation:
    """Covers the members and the baselines. It names no user."""

    spec: FeedbackSpec
    ratings: Floats
    predictions: dict[str, Floats]  # clipped, by model
    uncertainty: Floats
    item_uncertainty: Floats
    rankers: list[str]  # the rows of `candidates.scores`
    candidates: Candidates  # a model's row holds its terms
    learned: Blends = UNWEIGHTED  # tells the learned shares from others

    @classmethod
    def measure(cls, hybrid: Hybrid, train: Dataset, held: HeldOut, threads: int) -> Self:
        """The predictions. The lists follow in `with_lists`, since their terms depend on what is learned."""
        pairs = held.ratings
        rows, who = np.unique(pairs.users, return_inverse=True)
        users = train.profiles.take(rows)
        predictors = hybrid.names("rating", with_baselines=True)
        predictions = map_in_threads(
            lambda name: hybrid.predict(users, who, pairs.items, {name: 1.0}), predictors, threads
        )
        item_uncertainty = intervals.item_uncertainty(np.bincount(train.rated.items, minlength=train.n_items))
        return cls(
            hybrid.spec,
            pairs.values,
            dict(zip(predictors, predictions, strict=True)),
            intervals.uncertainty(users, who, pairs.items, item_uncertainty).astype(np.float32),
            item_uncertainty,
            [],
            no_candidates(0),
        )

    def with_lists(self, rankers: list[str], shortlist: Candidates, learned: Blends) -> Self:
        """From a shortlist that has each model's term undamped, and damped."""
        damping = np.array([[learned.calibration.damping.get(name, 0)] for name in rankers], np.float32)
        terms = (1 - damping) * shortlist.scores[::2] + damping * shortlist.scores[1::2]
        return replace(
            self,
            rankers=rankers,
            candidates=shortlist._replace(scores=frozen(terms), hit_weights=None),
            learned=learned,
        )

    def predicted(self, weights: Weights) -> Floats:
        """The rating blend on the validation ratings."""
        parts = (weight * self.predictions[name] for name, weight in weights.items())
        return sum(parts, np.zeros(len(self.ratings), np.float32))

    def found(self, weights: Weights, length: int = LIST_LENGTH) -> Bools:
        """Users by places: where the ranking blend puts a hit."""
        candidates, rows = (
            self.candidates,
            dict(zip(self.rankers, self.candidates.scores[:, None], strict=True)),
        )
        scores = Mix.of(self.learned, weights).total(rows.get, (1, len(candidates.hits)), candidates.had)
        return np.append(candidates.hits, False)[candidates.best(scores[0], length)]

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

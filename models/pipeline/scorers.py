"""Scores for every item. The ranking blend is written here and nowhere else."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from models.data.profiles import Profiles
from models.hybrid import Hybrid, Weights
from models.kernels.arrays import Floats, Ints
from models.kernels.parallel import kernel
from models.pipeline.query import NOBODY


@dataclass(frozen=True)
class Scorer(ABC):
    """A weighted sum over members, of scores that depend on the user."""

    hybrid: Hybrid
    weights: Weights

    @abstractmethod
    def add(self, name: str, weight: float, users: Profiles, total: Floats) -> None:
        """Add one member's part to `total`."""

    def scores(self, users: Profiles) -> Floats:
        """Users by the model's items."""
        total = np.zeros((users.size, self.hybrid.n_items), np.float32)
        for name, weight in self.weights.items():
            if weight > 0:
                self.add(name, float(weight), users, total)
        return total

    def scores_of(self, columns: Ints, users: Profiles) -> Floats:
        """Users by these columns, never holding all the scores of many users at once."""
        batches = self.hybrid.batches(users.size)
        return np.concatenate([self.scores(users.span(*batch))[:, columns] for batch in batches])

    def parts(self, user: Profiles, columns: Ints) -> dict[str, Floats]:
        """Each member's share of one user's scores."""
        alone = {name: replace(self, weights={name: w}) for name, w in self.weights.items() if w > 0}
        return {name: scorer.scores(user)[0, columns] for name, scorer in alone.items()}


@dataclass(frozen=True)
class RankingBlend(Scorer):
    """Each member's scores, in standard deviations from the user's average item."""

    # Members' own scores for the batch to come, from a caller that makes several lists for the same users.
    known: Mapping[str, Floats] = field(default_factory=dict)

    def add(self, name: str, weight: float, users: Profiles, total: Floats) -> None:
        scores = self.known[name] if name in self.known else self.hybrid.model(name).score_profiles(users)
        add_standardised(scores, weight, total)


@dataclass(frozen=True)
class RatingBlend(Scorer):
    """Predicted ratings, unclipped so that the best do not tie."""

    def add(self, name: str, weight: float, users: Profiles, total: Floats) -> None:
        model = self.hybrid.model(name)
        total += weight * model.predict_all(model.encode(users))


class FixedScores(NamedTuple):
    """Scores that are the same for everyone, under the name that `explain` shows."""

    name: str
    scores: Floats  # minus infinity keeps an item out of the list

    @classmethod
    def of(cls, hybrid: Hybrid, name: str, by_rating: bool = False) -> "FixedScores":
        """What one model gives a user with no history."""
        blend = RatingBlend if by_rating else RankingBlend
        return cls(name, blend(hybrid, {name: 1.0}).scores(NOBODY.scored)[0])

    def shares(self) -> Floats:
        """The scores, scaled to run from 0 to 1."""
        shares: Floats = (self.scores - self.scores.min()) / (np.ptp(self.scores) or 1)
        return shares


@kernel
def add_standardised(scores: Floats, weight: float, total: Floats) -> None:
    """Add `weight * (score - mean) / deviation` to `total`, user by user; nothing where the deviation is 0.

    The moments are over all items, before any filter, so that filters and pages never change a score.
    """
    count = scores.shape[1]
    for user in range(len(scores) if count else 0):
        row, out = scores[user], total[user]
        origin, first, second = row[0], 0.0, 0.0
        for item in range(count):
            distance = np.float64(row[item] - origin)
            first += distance
            second += distance * distance
        variance = second / count - (first / count) ** 2
        mean = np.float32(origin + first / count)
        # A spread within rounding error is no spread.
        if variance > max(1e-14 * mean * mean, 1e-60):
            scale = np.float32(weight / np.sqrt(variance))
            for item in range(count):
                out[item] += (row[item] - mean) * scale

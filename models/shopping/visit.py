"""What goes with the items that a user is looking at now."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, Model, Run
from models.data.dataset import Dataset
from models.data.profiles import Profiles
from models.data.repeats import BROWSED, DAY
from models.kernels.arrays import Floats, Ints, Sparse
from models.kernels.parallel import kernel
from models.kernels.products import weighted_sums
from models.linear.ease import EaseConfig
from models.neighbors.item_weights import ItemWeights

# What the items nearest to a long visit score. One this many items long gives half of that.
_FULL_SCORE, _HALF_AT = 40.0, 3.0
_NEAREST = 10
# Within a visit, an item counts half after this many others.
_HALF_LIFE = 5


@dataclass(frozen=True)
class Visit(Model[Sparse]):
    """It scales itself, since standardising would make one stray view count as much as ten."""

    scales_itself = True

    config: "VisitConfig"
    weights: Sparse
    since: float  # a visit that ended before this is over

    def encode(self, users: Profiles) -> Sparse:
        return users.matrix(_browsed(users, self.since, 60 * self.config.pause_minutes))

    def says_nothing(self, users: Profiles) -> bool:
        return not _browsed(users, self.since, 60 * self.config.pause_minutes).any()

    def score(self, users: Sparse, items: Ints | None = None) -> Floats:
        scores = weighted_sums(users, self.weights, len(self.weights.indptr) - 1)
        for user in np.unique(np.searchsorted(users.indptr, np.flatnonzero(users.values), "right") - 1):
            row, count = (
                scores[user],
                np.count_nonzero(users.values[users.indptr[user] : users.indptr[user + 1]]),
            )
            row.clip(0, out=row)
            if nearest := np.partition(row, -min(_NEAREST, len(row)))[-_NEAREST:].mean():
                row *= _FULL_SCORE * count / (count + _HALF_AT) * 2 / (row + nearest)
        return scores if items is None else scores[:, items]


class VisitConfig(Config):
    """Items that `ease` relates to those which the user has just viewed or put in the cart, and not bought.

    It always has a share of the blend, since a log of purchases cannot show what such events are worth.
    """

    tasks = RANKING
    least_share = 0.1
    builds_on = EaseConfig()
    kind: Literal["visit"] = "visit"
    pause_minutes: Annotated[float, Field(gt=0, le=10_080)] = 30.0
    """A longer pause between two events ends a visit."""

    def fit(self, data: Dataset, run: Run) -> Visit:
        return self.build(self.builds_on.fit(data, run), data)

    def build(self, base: ItemWeights, data: Dataset) -> Visit:
        return Visit(self, base.weights, data.spec.present - DAY)


@kernel
def _browsed(users: Profiles, since: float, pause: float) -> Floats:
    """Per entry, its weight in the user's last visit, or 0."""
    weights = np.zeros(len(users.items), np.float32)
    for user in range(len(users.row)):
        earliest, weight = since, 1.0
        for entry in range(users.indptr[user + 1] - 1, users.indptr[user] - 1, -1):
            if not users.times[entry] >= earliest:
                break
            earliest = users.times[entry] - pause
            once_more = len(users.repeats) > 0 and users.repeats[entry, BROWSED] > 0
            if users.strengths[entry] > 0 and (once_more or not (users.hits[entry] or users.seen[entry])):
                weights[entry] = weight
                weight *= 0.5 ** (1 / _HALF_LIFE)
    return weights

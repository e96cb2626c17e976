"""What goes with the items that a user is looking at now."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, Model, Run
from models.data.dataset import Dataset
from models.data.profiles import Profiles
from models.data.repeats import BROWSED, DAY
from models.kernels.arrays import Bools, Floats, Ints, Sparse
from models.kernels.parallel import kernel
from models.kernels.products import weighted_sums
from models.linear.ease import EaseConfig
from models.neighbors.item_weights import ItemWeights

# What the items nearest to a long visit score. One this many items long gives half of that, and a single
# view, which may well be a stray one, a tenth.
_FULL_SCORE, _HALF_AT = 24.0, 3.0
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
        return users.matrix(self._weights(users))

    def says_nothing(self, users: Profiles) -> bool:
        return not np.count_nonzero(self._weights(users))

    def _weights(self, users: Profiles) -> Floats:
        entries = users.indptr, users.times, users.strengths, users.hits, users.seen, users.repeats
        return _browsed(*entries, self.since, 60.0 * self.config.pause_minutes)

    def score(self, users: Sparse, items: Ints | None = None) -> Floats:
        scores = weighted_sums(users, self.weights, len(self.weights.indptr) - 1)
        _scale(scores, users.indptr, users.values)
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
def _browsed(
    indptr: Ints,
    times: Floats,
    strengths: Floats,
    hits: Bools,
    seen: Bools,
    repeats: Floats,
    since: float,
    pause: float,
) -> Floats:
    """Per entry, its weight in the user's last visit, or 0."""
    weights = np.zeros(len(times), np.float32)
    for user in range(len(indptr) - 1):
        earliest, weight = since, 1.0
        for entry in range(indptr[user + 1] - 1, indptr[user] - 1, -1):
            if not times[entry] >= earliest:
                break
            earliest = times[entry] - pause
            once_more = len(repeats) > 0 and repeats[entry, BROWSED] > 0
            if strengths[entry] > 0 and (once_more or not (hits[entry] or seen[entry])):
                weights[entry] = weight
                weight *= 0.5 ** (1 / _HALF_LIFE)
    return weights


@kernel
def _scale(scores: Floats, indptr: Ints, weights: Floats) -> None:
    """Scale each row by the mean of its few highest scores, and by the length of the visit."""
    highest = np.empty(min(_NEAREST, scores.shape[1]), np.float32)  # in ascending order
    for user in range(len(scores)):
        row, count = scores[user], 0
        for entry in range(indptr[user], indptr[user + 1]):
            count += weights[entry] != 0
        if count == 0:
            continue
        highest[:] = 0
        for item in range(len(row)):
            if row[item] > highest[0]:
                place = 1
                while place < len(highest) and highest[place] < row[item]:
                    highest[place - 1] = highest[place]
                    place += 1
                highest[place - 1] = row[item]
        nearest = np.float32(0)
        for score in highest:
            nearest += score / np.float32(len(highest))
        full = np.float32(2 * _FULL_SCORE * count**2 / (count**2 + _HALF_AT**2))
        for item in range(len(row)):
            row[item] = full * row[item] / (row[item] + nearest) if row[item] > 0 else np.float32(0)

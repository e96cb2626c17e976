"""The items with the most hits, ever or lately."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, Model, Run, Tune
from models.data.dataset import Dataset
from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints

_DAY = 86_400
_LONGEST_GAP = 3  # in half-lives


@dataclass(frozen=True)
class SharedScores(Model[int]):
    """One score per item, the same for everyone."""

    same_for_everyone = True

    scores: Floats

    def encode(self, users: Profiles) -> int:
        return users.size

    def score(self, users: int, items: Ints | None = None) -> Floats:
        return (self.scores if items is None else self.scores[items])[None].repeat(users, axis=0)


class PopularConfig(Config):
    """Ranks items by their number of hits. A guest's order counts like a user."""

    tasks = RANKING
    personal = False
    counts = True
    kind: Literal["popular"] = "popular"

    def fit(self, data: Dataset, run: Run) -> SharedScores:
        hits = np.bincount(_hits(data)[0], minlength=data.n_items)
        return SharedScores(self, hits.astype(np.float32))


class TrendingConfig(Config):
    """Ranks items by their hits, each halved for every half-life of age. Without times it is `popular`."""

    tasks = RANKING
    personal = False
    counts = True
    kind: Literal["trending"] = "trending"
    half_life_days: Annotated[float | None, Field(gt=0), Tune(0.25, 365)] = None
    """The age at which a hit counts half."""

    def fit(self, data: Dataset, run: Run) -> SharedScores:
        # Where guests buy the most, their orders say whether there are times, and how far back they go.
        guests = Dataset(data.guest_profiles, data.n_items, data.spec)
        most = max(data, guests, key=lambda each: len(each.profiles.items))
        if not most.dated:
            return SharedScores(self, PopularConfig().fit(data, run).scores)
        items, times = _hits(data)
        dated = most.profiles.times[~np.isnan(most.profiles.times)]
        oldest = max(most.span.start, float(np.quantile(_sample(dated), 0.01)))
        half_life = self.half_life_days or max(0.02 * (data.spec.present - oldest), 1.0) / _DAY
        ages = np.maximum(data.spec.present - np.nan_to_num(times, nan=oldest), 0)
        longest_gap = max(_LONGEST_GAP * half_life * _DAY, 0.01 * (data.spec.present - oldest))
        weights = np.exp2(-_without_gaps(ages, longest_gap) / (half_life * _DAY))
        scores = np.bincount(items, weights, minlength=data.n_items)
        return SharedScores(self.model_copy(update={"half_life_days": half_life}), scores.astype(np.float32))


def _hits(data: Dataset) -> tuple[Ints, Floats]:
    """The item and the time of each hit."""
    sources = data.profiles, data.guest_profiles
    return (
        np.concatenate([source.items[source.hits] for source in sources]),
        np.concatenate([source.times[source.hits] for source in sources]),
    )


def _sample(values: Floats) -> Floats:
    return values[:: 1 + len(values) // 100_000]


def _without_gaps(ages: Floats, longest: float) -> Floats:
    """Shorten each stretch of time that has next to no hits.

    Old history followed by a few live rows would otherwise fade to nothing, and leave those rows to decide.
    """
    if not len(ages):
        return ages
    knots = np.append(0.0, np.quantile(_sample(ages), np.linspace(0.001, 1, 1000), method="higher"))
    shortened: Floats = np.interp(ages, knots, np.append(0.0, np.minimum(np.diff(knots), longest).cumsum()))
    return shortened

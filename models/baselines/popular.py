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
    """Ranks items by their number of hits."""

    tasks = RANKING
    personal = False
    kind: Literal["popular"] = "popular"

    def fit(self, data: Dataset, run: Run) -> SharedScores:
        hits = np.bincount(data.profiles.items[data.profiles.hits], minlength=data.n_items)
        return SharedScores(self, hits.astype(np.float32))


class TrendingConfig(Config):
    """Ranks items by their hits, each halved for every half-life of age. Without times it is `popular`."""

    tasks = RANKING
    personal = False
    kind: Literal["trending"] = "trending"
    half_life_days: Annotated[float | None, Field(gt=0), Tune(0.25, 365)] = None
    """The age at which a hit counts half."""

    def fit(self, data: Dataset, run: Run) -> SharedScores:
        if not data.dated:
            return SharedScores(self, PopularConfig().fit(data, run).scores)
        times = data.profiles.times
        # Quantiles, so that a few stray dates do not stretch the span.
        oldest, newest = np.nanquantile(times[:: 1 + len(times) // 100_000], [0.01, 1.0])
        half_life = self.half_life_days or max(0.02 * float(newest - oldest), 1.0) / _DAY
        hits = data.profiles.hits
        ages = (np.nanmax(times) - np.nan_to_num(times[hits], nan=oldest)) / _DAY
        scores = np.bincount(data.profiles.items[hits], np.exp2(-ages / half_life), minlength=data.n_items)
        return SharedScores(self.model_copy(update={"half_life_days": half_life}), scores.astype(np.float32))

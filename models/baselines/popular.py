"""The items with the most hits, ever or lately."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, Model, Run, Tune
from models.data.clock import Clock, sample
from models.data.dataset import Dataset
from models.data.profiles import Profiles
from models.data.repeats import DAY
from models.kernels.arrays import Floats, Ints

_LONGEST_GAP = 3  # in half-lives
# The default half-life, as a share of the data's time span. First hits are fewer, and so need longer.
_SPAN_SHARE, _FIRST_SPAN_SHARE = 0.02, 0.08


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
        hits = np.bincount(dated_hits(data)[0], minlength=data.n_items)
        return SharedScores(self, hits.astype(np.float32))


class TrendingConfig(Config):
    """Ranks items by their hits, each halved for every half-life of age. Without times it is `popular`."""

    tasks = RANKING
    personal = False
    counts = True
    kind: Literal["trending"] = "trending"
    half_life_days: Annotated[float | None, Field(gt=0), Tune(0.25, 365)] = None
    """The age at which a hit counts half."""
    first_time: bool = False
    """Date a hit by the user's first purchase of the item, and not their latest. Regulars then fade out."""

    def fit(self, data: Dataset, run: Run) -> SharedScores:
        # Where guests buy the most, their orders say whether there are times, and how far back they go.
        guests = Dataset(data.guest_profiles, data.n_items, data.spec)
        most = max(data, guests, key=lambda each: len(each.profiles.items))
        if not most.dated:
            return SharedScores(self, PopularConfig().fit(data, run).scores)
        items, times = dated_hits(data, self.first_time)
        present, dated = data.spec.present, most.profiles.times[~np.isnan(most.profiles.times)]
        oldest = max(most.span.start, float(np.quantile(sample(dated), 0.01)))
        span = present - float(Clock.of(times, present)(np.array(oldest)))
        share = _FIRST_SPAN_SHARE if self.first_time else _SPAN_SHARE
        half_life = self.half_life_days or max(share * span, 1.0) / DAY
        times = np.nan_to_num(times, nan=oldest)
        clock = Clock.of(times, present, max(_LONGEST_GAP * half_life * DAY, 0.01 * span))
        weights = np.exp2(-np.maximum(present - clock(times), 0) / (half_life * DAY))
        scores = np.bincount(items, weights, minlength=data.n_items)
        return SharedScores(self.model_copy(update={"half_life_days": half_life}), scores.astype(np.float32))


def dated_hits(data: Dataset, first_time: bool = False) -> tuple[Ints, Floats]:
    """The item and the time of each hit."""
    sources = data.profiles, data.guest_profiles
    return (
        np.concatenate([each.items[each.hits] for each in sources]),
        np.concatenate([(each.first_times() if first_time else each.times)[each.hits] for each in sources]),
    )

"""A random rating with each item's mean and deviation: what guessing achieves."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.arrays import Floats, Ints
from models.base import BOTH_TASKS, Config, Model, Run
from models.baselines.item_mean import ItemMeanConfig
from models.dataset import Dataset
from models.profiles import Profiles


def pair_draws(seed: int, users: Ints, items: Ints) -> Floats:
    """A uniform number in (0, 1) that depends on the seed and the pair alone, by SplitMix64's mixing."""
    state = ((users.astype(np.int64) << 32) | items).view(np.uint64)
    state = (state + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) ^ np.uint64(
        seed * 0xD1342543DE82EF95 % 2**64
    )
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (((state ^ (state >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2**52


@dataclass(frozen=True)
class Normal(Model[Ints]):
    """A user's encoding is their trained row; all unknown users share one set of draws."""

    config: "NormalConfig"
    seed: int
    means: Floats
    deviations: Floats

    def encode(self, users: Profiles) -> Ints:
        return users.row

    def score(self, users: Ints, items: Ints | None = None) -> Floats:
        return self._draw(users[:, None], np.arange(len(self.means)) if items is None else items)

    def predict(self, users: Ints, who: Ints, items: Ints) -> Floats:
        return self._draw(users[who], items)

    def _draw(self, users: Ints, items: Ints) -> Floats:
        # Box and Muller's transform of two uniform numbers.
        radius = np.sqrt(-2 * np.log(pair_draws(2 * self.seed, users, items)))
        standard = radius * np.cos(2 * np.pi * pair_draws(2 * self.seed + 1, users, items))
        draws: Floats = self.means[items] + self.deviations[items] * standard.astype(np.float32)
        return draws


class NormalConfig(Config):
    """A seeded draw from a normal with the item's mean and deviation. The same pair gives the same draw."""

    tasks = BOTH_TASKS
    kind: Literal["normal"] = "normal"

    def fit(self, data: Dataset, run: Run) -> Normal:
        items, values = data.rated.items, data.rated.values
        means = ItemMeanConfig().fit(data, run).scores
        counts = np.bincount(items, minlength=data.n_items)
        squares = np.bincount(items, (values - means[items]) ** 2, minlength=data.n_items)
        overall = np.full(data.n_items, values.var(dtype=np.float64) if len(values) else 0.0)
        variances = np.divide(squares, counts, out=overall, where=counts > 0)
        return Normal(self, run.seed, means, np.sqrt(variances).astype(np.float32))

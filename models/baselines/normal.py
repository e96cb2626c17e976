"""A random rating with each item's mean and deviation: what guessing achieves."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.base import BOTH_TASKS, Config, Model, Run
from models.baselines.item_mean import ItemMeanConfig
from models.data.dataset import Dataset
from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints, frozen
from models.kernels.draws import hashed_draws
from models.pairwise import predict_grid


def model_draws(seed: int, stream: int, users: Ints, items: Ints) -> Floats:
    """A uniform number per pair, unrelated to those that chose the hold-outs with the same seed."""
    users, items = frozen(users.astype(np.int32)), frozen(items.astype(np.int32))
    return hashed_draws(users, items, 2**40 + 2 * seed + stream)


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
        return predict_grid(self, users, len(users), len(self.means), items)

    def predict(self, users: Ints, who: Ints, items: Ints) -> Floats:
        # Box and Muller's transform of two uniform numbers.
        first, second = (model_draws(self.seed, stream, users[who], items) for stream in (0, 1))
        standard = np.sqrt(-2 * np.log1p(-first)) * np.cos(2 * np.pi * second)
        draws: Floats = self.means[items] + self.deviations[items] * standard
        return draws


class NormalConfig(Config):
    """A seeded draw from a normal with the item's mean and deviation. The same pair gives the same draw."""

    tasks = BOTH_TASKS
    personal = False
    kind: Literal["normal"] = "normal"

    def fit(self, data: Dataset, run: Run) -> Normal:
        items, values = data.rated.items, data.rated.values
        means = ItemMeanConfig().fit(data, run).scores
        counts = np.bincount(items, minlength=data.n_items)
        squares = np.bincount(items, (values - means[items]) ** 2, minlength=data.n_items)
        overall = np.full(data.n_items, values.var(dtype=np.float64) if len(values) else 0.0)
        variances = np.divide(squares, counts, out=overall, where=counts > 0)
        return Normal(self, run.seed, means, np.sqrt(variances).astype(np.float32))

"""Each item's mean rating."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.base import BOTH_TASKS, Config, Run
from models.baselines.popular import SharedScores
from models.data.dataset import Dataset
from models.kernels.arrays import Floats, Ints


@dataclass(frozen=True)
class ItemMean(SharedScores):
    def predict(self, users: int, who: Ints, items: Ints) -> Floats:
        return self.scores[items]


class ItemMeanConfig(Config):
    """The item's mean rating, or the global mean for an item that nobody rated."""

    tasks = BOTH_TASKS
    personal = False
    kind: Literal["item_mean"] = "item_mean"

    def fit(self, data: Dataset, run: Run) -> ItemMean:
        counts = np.bincount(data.rated.items, minlength=data.n_items)
        totals = np.bincount(data.rated.items, data.rated.values, minlength=data.n_items)
        means = np.divide(totals, counts, out=np.full(data.n_items, data.mean_rating), where=counts > 0)
        return ItemMean(self, means.astype(np.float32))

"""The estimate that item neighbours correct, and the ratings with it taken out."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from models.base import Run
from models.baselines.bias import Bias, BiasConfig
from models.data.dataset import Dataset
from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Sparse, frozen, owners
from models.kernels.parallel import kernel

Centering = Literal["bias", "item_mean", "user_mean", "none"]

_WEIGHTED_ROUNDS = 5


@kernel
def _subtract(rows: Sparse, row_levels: Floats, column_levels: Floats) -> Floats:
    out = np.empty(len(rows.values), np.float32)
    for row in range(len(row_levels)):
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            out[k] = rows.values[k] - row_levels[row] - column_levels[rows.indices[k]]
    return out


def centered(rows: Sparse, row_levels: Floats, column_levels: Floats) -> Sparse:
    """Each value less the levels of its row and its column."""
    return Sparse.of(rows.indptr, rows.indices, _subtract(rows, frozen(row_levels), frozen(column_levels)))


@dataclass(frozen=True)
class Baseline:
    """An item's level, plus the user's offset if `personal`."""

    bias: Bias
    personal: bool

    @classmethod
    def fit(cls, data: Dataset, run: Run, centering: Centering, user_weights: Floats | None) -> Self:
        """With `user_weights` every mean is a weighted one, so a user of weight 0 moves nothing."""
        config = BiasConfig() if centering == "bias" else BiasConfig(user_damping=0, item_damping=0)
        if centering == "bias" and user_weights is None:
            return cls(config.fit(data, run), True)
        indptr, items, values = data.ratings
        users = owners(indptr)
        weights = np.ones(len(users)) if user_weights is None else user_weights[users]
        mean = float(np.average(values, weights=weights)) if weights.any() else data.mean_rating
        bias = Bias(config, mean, np.full(data.n_items, 0 if centering == "none" else mean, np.float32))
        counts = np.bincount(items, weights, data.n_items) + config.item_damping
        offsets: Floats = np.zeros(data.n_users, np.float32)
        for _ in range({"bias": _WEIGHTED_ROUNDS, "item_mean": 1}.get(centering, 0)):
            totals = np.bincount(items, weights * (values - mean - offsets[users]), data.n_items)
            bias = Bias(config, mean, (mean + totals / np.where(counts > 0, counts, 1)).astype(np.float32))
            offsets = bias.encode(data.rated)
        return cls(bias, centering in ("bias", "user_mean"))

    def offsets(self, users: Profiles) -> Floats:
        return self.bias.encode(users) if self.personal else np.zeros(users.size, np.float32)

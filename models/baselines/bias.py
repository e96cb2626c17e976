"""The global mean plus damped user and item offsets."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import BOTH_TASKS, Config, Model, Run, Tune
from models.data.dataset import Dataset
from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints, Sparse
from models.kernels.parallel import in_chunks, kernel

_ROUNDS = 5


@kernel
def damped_offsets(
    start: int, stop: int, rows: Sparse, expected: Floats, damping: float, out: Floats
) -> None:
    """Each row's `sum(value - expected[column]) / (count + damping)`, passing over NaN values."""
    for row in range(start, stop):
        total, count = 0.0, 0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            if not np.isnan(rows.values[entry]):
                total += rows.values[entry] - expected[rows.indices[entry]]
                count += 1
        out[row] = total / (count + damping) if count else 0.0


def _offsets(rows: Sparse, expected: Floats, damping: float, threads: int = 1) -> Floats:
    out = np.empty(len(rows.indptr) - 1, np.float32)
    expected.setflags(write=False)
    in_chunks(damped_offsets, len(out), threads, rows, expected, float(damping), out)
    return out


@dataclass(frozen=True)
class Bias(Model[Floats]):
    """A user's encoding is their offset."""

    config: "BiasConfig"
    mean: float
    item_levels: Floats  # the mean plus the item's offset

    def encode(self, users: Profiles) -> Floats:
        return _offsets(users.matrix(users.values), self.item_levels, self.config.user_damping)

    def score(self, users: Floats, items: Ints | None = None) -> Floats:
        return users[:, None] + (self.item_levels if items is None else self.item_levels[items])

    def predict(self, users: Floats, who: Ints, items: Ints) -> Floats:
        return users[who] + self.item_levels[items]


class BiasConfig(Config):
    """`mu + b_u + b_i`, the offsets fitted in turn by damped means (Koren, 2010)."""

    tasks = BOTH_TASKS
    personal = False
    kind: Literal["bias"] = "bias"
    user_damping: Annotated[float, Field(ge=0), Tune(0.5, 50)] = 5.0
    """Shrinks a user's offset towards 0, as if they had this many more ratings at the expected value."""
    item_damping: Annotated[float, Field(ge=0), Tune(0.5, 50)] = 5.0
    """The same for an item's offset."""

    def fit(self, data: Dataset, run: Run) -> Bias:
        mean = np.float32(data.mean_rating)
        users: Floats = np.zeros(data.n_users, np.float32)
        for _ in range(_ROUNDS):
            items = _offsets(data.ratings_by_item, mean + users, self.item_damping, run.threads)
            users = _offsets(data.ratings, mean + items, self.user_damping, run.threads)
        return Bias(self, float(mean), mean + items)

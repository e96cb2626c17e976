"""Items that are like a user's own, however popular they are."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.base import RANKING, Config, Model, Run
from models.data.dataset import Dataset
from models.data.interest import interest
from models.data.profiles import Profiles
from models.data.recent import recent_weights
from models.factors.implicit_als import ImplicitAls, ImplicitAlsConfig
from models.kernels.arrays import Floats, Ints, Sparse
from models.kernels.dots import all_dots
from models.kernels.parallel import kernel
from models.neighbors.item_weights import Recent


@dataclass(frozen=True)
class ItemCosine(Model[Floats]):
    """A user's encoding is the sum of their items' vectors, so a changed user costs no more."""

    config: "ItemCosineConfig"
    vectors: Floats  # of length 1, or 0 for an item that nobody chose

    def encode(self, users: Profiles) -> Floats:
        weights = interest(users)
        if self.config.recent:
            weights *= recent_weights(users, self.config.recent)
        return _sums(users.matrix(weights), self.vectors)

    def score(self, users: Floats, items: Ints | None = None) -> Floats:
        return all_dots(users, self.vectors if items is None else self.vectors[items])


class ItemCosineConfig(Config):
    """The summed cosines between an item and the user's items, in the vectors of `implicit_als`."""

    tasks = RANKING
    view_parameters = frozenset({"recent"})
    builds_on = ImplicitAlsConfig()
    kind: Literal["item_cosine"] = "item_cosine"
    recent: Recent = None

    def fit(self, data: Dataset, run: Run) -> ItemCosine:
        return self.build(self.builds_on.fit(data, run), data)

    def build(self, base: ImplicitAls, data: Dataset) -> ItemCosine:
        lengths = np.linalg.norm(base.item_vectors, axis=1, keepdims=True)
        return ItemCosine(self, base.item_vectors / lengths.clip(1e-12))


@kernel
def _sums(rows: Sparse, vectors: Floats) -> Floats:
    sums = np.zeros((len(rows.indptr) - 1, vectors.shape[1]), np.float32)
    for row in range(len(sums)):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            weight = rows.values[entry]
            if weight != 0:
                vector, out = vectors[rows.indices[entry]], sums[row]
                for column in range(len(out)):
                    out[column] += weight * vector[column]
    return sums

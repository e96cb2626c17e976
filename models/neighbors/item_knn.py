"""Item-to-item neighbours: the fitted model and its parameters."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.base import BOTH_TASKS, Model, Run, Side
from models.data.dataset import Dataset
from models.data.interest import interest
from models.data.profiles import Profiles
from models.data.recent import recent_weights
from models.kernels.arrays import Floats, Ints, Sparse
from models.kernels.parallel import kernel
from models.kernels.products import dense_row, weighted_sums
from models.neighbors.centering import Baseline
from models.neighbors.item_tables import ItemKnnParameters, ItemTables
from models.neighbors.learned import stretch
from models.pairwise import ByUser, predict_grid

_WEIGHTED, _MEAN, _SUM = range(3)


@kernel
def _corrections(
    ratings: Sparse,
    levels: Floats,
    offsets: Floats,
    table: Sparse,
    neighbors: int,
    aggregate: int,
    damping: float,
    pairs: ByUser,
) -> Floats:
    """What the neighbours add to the baseline of each pair."""
    order, who, items = pairs
    out = np.empty(len(order), np.float32)
    residuals = np.zeros(len(levels), np.float32)
    rated = np.zeros(len(levels), np.uint8)
    user = -1
    for pair in order:
        if who[pair] != user:
            if user >= 0:
                for entry in range(ratings.indptr[user], ratings.indptr[user + 1]):
                    residuals[ratings.indices[entry]], rated[ratings.indices[entry]] = 0, 0
            user = who[pair]
            for entry in range(ratings.indptr[user], ratings.indptr[user + 1]):
                item, value = ratings.indices[entry], ratings.values[entry]
                if not np.isnan(value):
                    residuals[item], rated[item] = value - levels[item] - offsets[user], 1
        total, mass, count = np.float32(0), np.float32(0), 0
        for k in range(np.uint64(table.indptr[items[pair]]), np.uint64(table.indptr[items[pair] + 1])):
            other = np.uint32(table.indices[k])
            weight = np.float32(1) if aggregate == _MEAN else table.values[k]
            total += weight * residuals[other]
            mass += weight * np.float32(rated[other])
            count += rated[other]
            if count == neighbors:
                break
        if aggregate == _SUM:
            out[pair] = total * stretch(count, neighbors)
        else:
            out[pair] = total / (mass + (damping if aggregate == _WEIGHTED else 0)) if mass > 0 else 0
    return out


@dataclass(frozen=True)
class ItemKnn(Model[Profiles]):
    """A profile is its own encoding, so a changed user costs no more than a trained one."""

    config: "ItemKnnConfig"
    baseline: Baseline
    rating: Sparse  # row i: the items that predict i, closest first
    ranking: Sparse  # row j: the items that j leads to
    shares: Floats  # per item: what its row of `ranking` is multiplied by

    def encode(self, users: Profiles) -> Profiles:
        return users

    def score(self, users: Profiles, items: Ints | None = None) -> Floats:
        weights = interest(users) * self.shares[users.items]
        if self.config.recent:
            weights *= recent_weights(users, self.config.recent)
        return weighted_sums(users.matrix(weights), self.ranking, len(self.shares), items)

    def predict(self, users: Profiles, who: Ints, items: Ints) -> Floats:
        config, levels, offsets = self.config, self.baseline.bias.item_levels, self.baseline.offsets(users)
        aggregate = (
            _SUM if config.similarity == "learned" else _MEAN if config.aggregate == "mean" else _WEIGHTED
        )
        kept = config.kept or len(levels)
        rule = (min(config.neighbors or kept, kept), aggregate, float(config.damping))
        pairs = ByUser.of(who, items)
        corrections = _corrections(users.matrix(users.values), levels, offsets, self.rating, *rule, pairs)
        return levels[items] + offsets[who] + corrections

    def predict_all(self, users: Profiles, items: Ints | None = None) -> Floats:
        return predict_grid(self, users, users.size, len(self.shares), items)

    def similar(self, side: Side, row: int) -> Floats | None:
        if side == "users":
            return None
        # A correlation exists only between ratings. The other measures say more about who chose an item.
        correlated = self.config.similarity == "pearson" and len(self.rating.indices) > 0
        return dense_row(self.rating if correlated else self.ranking, row, len(self.shares))


class ItemKnnConfig(ItemKnnParameters):
    """`b_ui + sum w_ij z_uj / (sum w_ij + damping)` over the user's items nearest to i, z being `r - b`.

    Lists rank by the summed similarities to the items that the user showed interest in (Sarwar et al., 2001).
    """

    tasks = BOTH_TASKS
    view_parameters = frozenset({"recent"})
    kind: Literal["item_knn"] = "item_knn"

    def fit(self, data: Dataset, run: Run) -> ItemKnn:
        tables = ItemTables(self, data, run)
        config = self.model_copy(update={"kept": tables.kept, "popularity_power": tables.popularity_power})
        return ItemKnn(config, tables.baseline, tables.rating(), *tables.ranking())

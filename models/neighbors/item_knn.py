"""Item-to-item neighbours: the fitted model and its parameters."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.arrays import Floats, Ints, Sparse
from models.base import BOTH_TASKS, Config, Model, Run, Side, Tune
from models.dataset import Dataset
from models.linear.item_weights import Recent
from models.neighbors.centering import Baseline, Centering
from models.neighbors.interest import interest
from models.neighbors.item_tables import ItemTables
from models.neighbors.learned import stretch
from models.neighbors.pairs import ByUser, predict_grid
from models.neighbors.products import dense_row, weighted_sums
from models.parallel import kernel
from models.profiles import Profiles
from models.recent import recent_weights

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


class ItemKnnConfig(Config):
    """`b_ui + sum w_ij z_uj / (sum w_ij + damping)` over the user's items nearest to i, z being `r - b`.

    Lists rank by the summed similarities to the items that the user showed interest in (Sarwar et al., 2001).
    """

    tasks = BOTH_TASKS
    view_parameters = frozenset({"recent"})
    kind: Literal["item_knn"] = "item_knn"
    similarity: Literal["cosine", "pearson", "jaccard", "sis", "content", "learned"] = "cosine"
    """`content` compares titles, descriptions, categories and attributes; `learned` fits the weights."""
    neighbors: Annotated[int, Field(ge=0, le=10**9), Tune(5, 100)] = 25
    """How many of the user's items make a prediction. 0 means all."""
    kept: Annotated[int | None, Field(ge=1, le=10**9)] = None
    """How many neighbours are stored per item."""
    shrinkage: Annotated[float, Field(ge=0)] = 0.0
    """Multiplies a similarity by `n / (n + shrinkage)`, n being the number of shared users."""
    centering: Centering = "bias"
    """The baseline b."""
    aggregate: Literal["weighted", "mean"] = "weighted"
    """`mean` counts every chosen neighbour alike."""
    damping: Annotated[float, Field(ge=0), Tune(0.01, 2)] = 0.2
    """Similarity given to the baseline, so that a few weak neighbours move it little."""
    regularization: Annotated[float, Field(gt=0), Tune(10, 1000)] = 200.0
    """The ridge penalty of `learned` weights."""
    user_weight: Literal["none", "trust"] = "none"
    """`trust` weighs users by their `reputation`, or else by PageRank over the trust rows."""
    item_weight: Literal["none", "pagerank", "hits", "importance"] = "none"
    """Lists favour items that stand high among the links, or that have a high `importance`."""
    importance_power: Annotated[float, Field(ge=0, le=4)] = 0.25
    """A ranking score is multiplied by the item's weight to this power."""
    activity_discount: Annotated[float, Field(ge=0, le=2), Tune(0, 1.5, log=False)] = 1.0
    """For lists, a user with n items counts `n ** -activity_discount` in a similarity."""
    popularity_power: Annotated[float | None, Field(ge=-1, le=1), Tune(-0.1, 0.4, log=False)] = None
    """For lists, a similarity is multiplied by the item's popularity to this power."""
    normalize: bool = True
    """For lists, each of the user's items has one vote, which its neighbours share by similarity."""
    recent: Recent = None

    def fit(self, data: Dataset, run: Run) -> ItemKnn:
        tables = ItemTables(self, data, run)
        config = self.model_copy(update={"kept": tables.kept, "popularity_power": tables.popularity_power})
        return ItemKnn(config, tables.baseline, tables.rating(), *tables.ranking())

"""User-to-user neighbours. Similarities are worked out on demand, so nothing grows with users squared."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from models.base import BOTH_TASKS, Config, Model, Run, Side, Tune
from models.baselines.bias import Bias, BiasConfig
from models.data.dataset import Dataset
from models.data.interest import interests
from models.data.profiles import Profiles
from models.kernels.arrays import Bools, Floats, Ints, Sparse, owners, with_rows
from models.kernels.parallel import kernel
from models.kernels.products import dense_row, one_row, weighted_sums
from models.kernels.selection import keep_lowest, key_of, position_of
from models.neighbors.similarity import Index, Measure, compare, room_for
from models.neighbors.user_index import UserIndex
from models.pairwise import ByUser, predict_grid

# Enough that one shared item does not make a perfect neighbour. Pearson sees only the shared items, so it
# needs much more; the centred cosine of one rating is 0 already.
_SHRINKAGE = {"centered_cosine": 0.0, "cosine": 2.0, "pearson": 50.0, "jaccard": 2.0, "sis": 2.0}


@kernel
def _averages(
    vectors: Sparse,
    own: Ints,
    index: Index,
    allowed: Bools,
    members: Ints,
    shifts: Floats,
    neighbors: int,
    plain: bool,
    pairs: ByUser,
) -> Floats:
    """Per pair, the average of `value + shift` over the item's closest raters, or NaN if it has none."""
    order, who, items = pairs
    indptr, raters, values = index.columns
    out = np.empty(len(order), np.float32)
    room = room_for(index)
    similarities, closeness = np.zeros(len(members), np.float32), np.zeros(len(members), np.float32)
    keys = np.empty(len(members) + 1, np.int64)
    user, matches = -1, 0
    for pair in order:
        if who[pair] != user:
            for k in range(matches):
                similarities[np.uint32(room.rows[k])] = 0
            user = who[pair]
            matches = compare(index, vectors, user, room)
            for k in range(matches):
                other = np.uint32(room.rows[k])
                if allowed[other] and members[other] != own[user]:
                    similarities[other], closeness[other] = room.similarities[k], room.closeness[k]
        start, candidates = indptr[items[pair]], 0
        for k in range(indptr[items[pair] + 1] - start):
            other = np.uint32(raters[np.uint64(start + k)])
            keys[np.uint64(candidates)] = key_of(closeness[other], k)
            candidates += similarities[other] > 0 if plain else similarities[other] != 0
        total, mass = 0.0, 0.0
        for k in range(keep_lowest(keys, candidates, neighbors)):
            entry = start + position_of(keys[k])
            weight = 1.0 if plain else similarities[raters[entry]]
            total += weight * (values[entry] + shifts[raters[entry]])
            mass += abs(weight)
        out[pair] = total / mass if mass > 0 else np.nan
    return out


def _means(ratings: Sparse) -> Floats:
    counts = np.diff(ratings.indptr)
    totals = np.bincount(owners(ratings.indptr), ratings.values, len(counts))
    return (totals / np.maximum(counts, 1)).astype(np.float32)


@dataclass(frozen=True)
class UserKnn(Model[Profiles]):
    """A profile is its own encoding."""

    config: "UserKnnConfig"
    fallback: Bias
    raters: UserIndex  # compared by their ratings, for predictions
    choosers: UserIndex  # compared by their interests, for lists
    shifts: Floats  # per row of the raters' index: turns a compared value into what is averaged
    removed: Bools  # per user

    def encode(self, users: Profiles) -> Profiles:
        return users

    def score(self, users: Profiles, items: Ints | None = None) -> Floats:
        neighbors = self.choosers.closest(interests(users), users.row, self.removed, self.config.neighbors)
        return weighted_sums(neighbors, self.choosers.vectors, len(self.fallback.item_levels), items)

    def predict(self, users: Profiles, who: Ints, items: Ints) -> Floats:
        config, members = self.config, self.raters.members
        vectors, means = config.compared(users.rated())
        plain = config.aggregate == "mean"
        neighbors_of = (self.raters.index, ~self.removed[members], members, self.shifts)
        averages = _averages(
            vectors, users.row, *neighbors_of, config.neighbors or len(members), plain, ByUser.of(who, items)
        )
        simple = self.fallback.predict(self.fallback.encode(users), who, items)
        return np.where(np.isnan(averages), simple, averages if plain else means[who] + averages)

    def predict_all(self, users: Profiles, items: Ints | None = None) -> Floats:
        return predict_grid(self, users, users.size, len(self.fallback.item_levels), items)

    def similar(self, side: Side, row: int) -> Floats | None:
        if side == "items":
            return None
        # Choices stand in only where the ratings say nothing. Under `pearson`, equal ratings do say 0.
        rated = one_row(self.raters.vectors, row).values
        by_ratings = len(rated) if self.config.similarity == "pearson" else rated.any()
        compared = self.raters if by_ratings else self.choosers
        found = compared.closest(one_row(compared.vectors, row), np.array([row], np.int32), self.removed, 0)
        return dense_row(found, 0, len(self.removed))

    def without_users(self, rows: Ints) -> Self:
        return replace(self, removed=with_rows(self.removed, rows))


class UserKnnConfig(Config):
    """`m_u + sum s_uv (r_vi - m_v) / sum |s_uv|` over the raters of i nearest to u (Resnick et al., 1994).

    Lists rank by the interest of the users nearest to u, each counted by their similarity.
    """

    tasks = BOTH_TASKS
    best_at_comparing_users = True
    kind: Literal["user_knn"] = "user_knn"
    similarity: Literal["centered_cosine", "cosine", "pearson", "jaccard", "sis"] = "centered_cosine"
    """`centered_cosine` is the cosine of ratings less the user's mean; `sis` is implicative similarity."""
    implication: Literal["liked", "rated"] = "liked"
    """For `sis`: "what u likes, v likes" among the items that both rated, or "what u rated, v rated"."""
    neighbors: Annotated[int, Field(ge=0, le=10**9), Tune(5, 150)] = 40
    """How many users make a prediction or a list. 0 means all."""
    shrinkage: Annotated[float | None, Field(ge=0), Tune(1, 200)] = None
    """Multiplies a similarity by `n / (n + shrinkage)`, n being the number of shared items."""
    aggregate: Literal["weighted", "mean"] = "weighted"
    """`mean` is the plain average of the neighbours' ratings."""
    max_raters: Annotated[int, Field(ge=0, le=10**9)] = 4000
    """With many users and few items, about how many of an item's raters can be neighbours. 0 means all."""

    @property
    def _measure(self) -> Measure:
        if self.similarity == "sis" and self.implication == "liked":
            return "sis_liked"
        return "cosine" if self.similarity == "centered_cosine" else self.similarity

    @property
    def _centered(self) -> bool:
        return self.similarity == "centered_cosine" or self._measure == "sis_liked"

    def compared(self, rated: Profiles) -> tuple[Sparse, Floats]:
        """The rows that the similarity compares, and each user's mean rating."""
        ratings = rated.matrix(rated.values)
        means = _means(ratings)
        if self._centered:
            return rated.matrix(rated.values - np.repeat(means, np.diff(rated.indptr))), means
        return ratings, means

    def fit(self, data: Dataset, run: Run) -> UserKnn:
        vectors, means = self.compared(data.rated)
        shrinkage = _SHRINKAGE[self.similarity] if self.shrinkage is None else self.shrinkage
        sampling = (self.max_raters, run.seed)
        raters = UserIndex.of(vectors, data.n_items, self._measure, shrinkage, *sampling)
        for_lists: tuple[Measure, float] = ("cosine", _SHRINKAGE["cosine"])
        # Interest has next to no variance, so there is nothing to centre or correlate.
        if self.similarity != "centered_cosine" and self.similarity != "pearson":
            for_lists = (self.similarity, shrinkage)
        choosers = UserIndex.of(interests(data.profiles), data.n_items, *for_lists, *sampling)
        shifts = means[raters.members] * np.float32(self._centered - (self.aggregate == "weighted"))
        removed = np.zeros(data.n_users, np.bool_)
        config = self.model_copy(update={"shrinkage": shrinkage})
        return UserKnn(config, BiasConfig().fit(data, run), raters, choosers, shifts, removed)

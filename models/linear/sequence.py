"""What people choose next: items that follow each other closely in users' histories."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, Run, Tune
from models.data.dataset import Dataset
from models.data.interest import interest
from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints, Sparse, frozen, offsets
from models.kernels.parallel import in_chunks, kernel
from models.kernels.selection import keep_lowest, key_of, position_of
from models.neighbors.item_weights import ItemWeights, Recent, weights_per_item

# Added to every item's count, so that one chance meeting of two rare items does not outweigh all else.
_DAMPING = 5.0
_SOURCE_POWER = 0.8
_HALF_LIVES = 3


class SequenceConfig(Config):
    """`w_ij = sum 0.5^(d / reach) interest_uj / (n_i^0.8 n_j^popularity_discount)`.

    The sum is over the users who chose j d places after i, and n counts an item's users. Undated rows take
    no part.
    """

    tasks = RANKING
    view_parameters = frozenset({"recent"})
    kind: Literal["sequence"] = "sequence"
    reach: Annotated[float, Field(ge=0.5, le=100), Tune(1, 30)] = 10.0
    """The distance in a history at which two items count half."""
    backward: Annotated[float, Field(ge=0, le=1), Tune(0, 1, log=False)] = 0.25
    """What j counts when it came before i."""
    popularity_discount: Annotated[float, Field(ge=0, le=1), Tune(0, 0.8, log=False)] = 0.35
    """Higher values favour rarer items."""
    kept: Annotated[int | None, Field(ge=1, le=10_000)] = None
    """How many followers are stored per item."""
    recent: Recent = 3.0

    def fit(self, data: Dataset, run: Run) -> ItemWeights:
        users = data.profiles.where(~np.isnan(data.profiles.times))
        counts = np.bincount(users.items, minlength=data.n_items)
        kept = min(self.kept or 10_000, weights_per_item(data.n_items, self.kept or 200))
        decay = 0.5 ** (np.arange(1 + round(_HALF_LIVES * self.reach), dtype=np.float32) / self.reach)
        popularity_weights = ((counts + _DAMPING) ** -self.popularity_discount).astype(np.float32)
        # Row i lists the users who chose item i, with its place in each one's history.
        places = np.arange(len(users.items)) - np.repeat(users.indptr[:-1], np.diff(users.indptr))
        places_by_item = users.matrix(places.astype(np.float32)).transposed(data.n_items)

        followers, weights = (
            np.empty((data.n_items, kept), np.int32),
            np.zeros((data.n_items, kept), np.float32),
        )
        inputs = (
            users,
            frozen(interest(users)),
            places_by_item,
            decay,
            float(self.backward),
            popularity_weights,
        )
        in_chunks(_followers, data.n_items, run.threads, *inputs, followers, weights)
        filled = weights > 0
        weights *= ((counts + _DAMPING) ** -_SOURCE_POWER).astype(np.float32)[:, None]
        table = Sparse.of(offsets(filled.sum(axis=1)), followers[filled], weights[filled])
        return ItemWeights(self.model_copy(update={"kept": kept}), table)


@kernel
def _followers(
    start: int,
    stop: int,
    users: Profiles,
    interests: Floats,
    places: Sparse,
    decay: Floats,
    backward: float,
    popularity_weights: Floats,
    followers: Ints,
    weights: Floats,
) -> None:
    sums = np.zeros(len(popularity_weights), np.float32)
    met = np.empty(len(popularity_weights) + 1, np.int64)
    for item in range(start, stop):
        count = 0
        for k in range(places.indptr[item], places.indptr[item + 1]):
            first, last = users.indptr[places.indices[k]], users.indptr[places.indices[k] + 1]
            own = first + int(places.values[k])
            for entry in range(max(first, own - len(decay) + 1), min(last, own + len(decay))):
                # Within one moment, such as a basket, there is no before and after.
                way = 1.0 if entry > own else backward
                way = (1 + backward) / 2 if users.times[entry] == users.times[own] else way
                weight = np.float32(way * decay[abs(entry - own)] * interests[entry] * (entry != own))
                other = np.uint32(users.items[entry])
                met[count] = other
                count += (sums[other] == 0) & (weight > 0)
                sums[other] += weight
        keys = met[:count].copy()
        for k in range(count):
            keys[k] = key_of(sums[met[k]] * popularity_weights[met[k]], met[k])
        for k in range(keep_lowest(keys, count, followers.shape[1])):
            follower = position_of(keys[k])
            followers[item, k], weights[item, k] = follower, sums[follower] * popularity_weights[follower]
        for k in range(count):
            sums[met[k]] = 0

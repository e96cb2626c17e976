"""The fitted form of a linear item-to-item kind: a history times a sparse table."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from models.base import Model, Side, Tune
from models.data.interest import interest
from models.data.profiles import Profiles
from models.data.recent import recent_weights
from models.kernels.arrays import Floats, Ints, Sparse
from models.kernels.products import dense_row, weighted_sums

Recent = Annotated[
    float | None,
    Field(gt=0, description="For lists, a half-life in items: the latest count most."),
    Tune(1, 100),
]

# 128 MB.
_TABLE_ENTRIES = 16_000_000
_FEWEST_PER_ITEM = 20


def weights_per_item(n_items: int, wanted: int) -> int:
    """Fewer than wanted in a catalogue so big that the table would outgrow its budget."""
    return int(min(wanted, max(_FEWEST_PER_ITEM, _TABLE_ENTRIES // max(n_items, 1))))


@dataclass(frozen=True)
class ItemWeights(Model[Sparse]):
    """A user's encoding is their interest in each of their items, so a changed user costs no more."""

    weights: Sparse  # row j: what item j adds to the score of each item

    def encode(self, users: Profiles) -> Sparse:
        values = interest(users)
        if half_life := getattr(self.config, "recent", None):
            values *= recent_weights(users, half_life)
        return users.matrix(values)

    def score(self, users: Sparse, items: Ints | None = None) -> Floats:
        return weighted_sums(users, self.weights, len(self.weights.indptr) - 1, items)

    def similar(self, side: Side, row: int) -> Floats | None:
        return dense_row(self.weights, row, len(self.weights.indptr) - 1) if side == "items" else None

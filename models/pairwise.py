"""For kinds that predict a pair at a time."""

from typing import NamedTuple, Self

import numpy as np

from models.base import Model, Q
from models.kernels.arrays import Floats, Ints, frozen


class ByUser(NamedTuple):
    """Pairs, with an order that keeps each user's together so that a kernel prepares a user once."""

    order: Ints
    who: Ints
    items: Ints

    @classmethod
    def of(cls, who: Ints, items: Ints) -> Self:
        return cls(
            np.argsort(who, kind="stable"), frozen(who.astype(np.int32)), frozen(items.astype(np.int32))
        )


def predict_grid(model: Model[Q], users: Q, n_users: int, n_items: int, items: Ints | None) -> Floats:
    """Every user's prediction for the given items, or for all."""
    columns = np.arange(n_items, dtype=np.int32) if items is None else items
    who = np.repeat(np.arange(n_users, dtype=np.int32), len(columns))
    return model.predict(users, who, np.tile(columns, n_users)).reshape(n_users, len(columns))

"""Raw rows of feedback, as arrays."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from models.kernels.arrays import Bools, Floats, Ints, frozen


class Interactions(NamedTuple):
    """Rows of feedback in any order: at most one rating per user and item, and any number of events."""

    users: Ints  # int32
    items: Ints  # int32
    values: Floats  # float32: NaN for an event
    times: Floats  # float64: Unix seconds, NaN if undated
    weights: Floats  # float32: the event's weight, 1 for a rating
    seen: Bools  # whether the row takes the item out of the user's lists; true for a rating
    quantities: Floats  # float32: how many, 1 by default; negative for a return
    # int32: a user's rows with one number were bought together. At -1, their rows of one moment were.
    orders: Ints

    @classmethod
    def of(
        cls,
        users: ArrayLike,
        items: ArrayLike,
        values: ArrayLike = np.nan,
        times: ArrayLike = np.nan,
        weights: ArrayLike = 1.0,
        seen: ArrayLike = True,
        quantities: ArrayLike = 1.0,
        orders: ArrayLike = -1,
    ) -> Self:
        """Rows with the standard types. A single value stands for every row."""
        shape = np.shape(users)

        def column(given: ArrayLike, dtype: type) -> np.ndarray:
            array: np.ndarray = np.asarray(given, dtype)
            return frozen(np.ascontiguousarray(array).view() if array.ndim else np.full(shape, array))

        return cls(
            column(users, np.int32),
            column(items, np.int32),
            column(values, np.float32),
            column(times, np.float64),
            column(weights, np.float32),
            column(seen, np.bool_),
            column(quantities, np.float32),
            column(orders, np.int32),
        )

    @property
    def size(self) -> int:
        return len(self.users)

    def take(self, rows: Ints | Bools) -> "Interactions":
        return Interactions.of(*(column[rows] for column in self))


NO_INTERACTIONS = Interactions.of([], [])

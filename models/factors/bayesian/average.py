"""The average of many factorisations, kept as one of bounded width."""

import numpy as np

from models.factors.matrices import axes_of, transform_rows, whitening
from models.factors.vectors import ITEM_OFFSET, OFFSET_COLUMNS, USER_OFFSET
from models.kernels.arrays import Floats, Ints
from models.kernels.simd import aligned_zeros


class Average:
    """Averages `users @ items.T` over the vectors added, keeping its `kept` strongest directions of taste.

    Averaging the vectors themselves would not do: over a long run they turn, while their products stay.
    """

    def __init__(self, user_counts: Ints, item_counts: Ints, rank: int, kept: int) -> None:
        self._rank, self._kept, self._added = rank, kept, 0
        counts = (user_counts, item_counts)
        # Rows count by their ratings, so that what is dropped matters least where most is asked.
        self._weights = [np.sqrt((side + 1) / (side + 1).sum()).astype(np.float32) for side in counts]
        self._tastes = [np.zeros((len(side), kept + rank), np.float32) for side in counts]
        self._offsets = [np.zeros(len(side)) for side in counts]

    def add(self, users: Floats, items: Floats) -> None:
        """Count in one factorisation, whose vectors have offsets and `rank` columns of taste."""
        p, q = (side[:, OFFSET_COLUMNS : OFFSET_COLUMNS + self._rank] for side in (users, items))
        # The average taste moves into the offsets, so that it takes no direction and no part in similarities.
        usual_p, usual_q = self._weights[0] ** 2 @ p, self._weights[1] ** 2 @ q
        self._offsets[0] += users[:, USER_OFFSET] + p @ usual_q - usual_p @ usual_q
        self._offsets[1] += items[:, ITEM_OFFSET] + q @ usual_p
        np.subtract(p, usual_p, out=self._tastes[0][:, self._kept :])
        np.subtract(q, usual_q, out=self._tastes[1][:, self._kept :])
        self._added += 1
        self._compress()

    def vectors(self) -> tuple[Floats, Floats]:
        """The users' and the items' vectors, with offsets."""
        used = OFFSET_COLUMNS + self._kept
        sides = []
        for tastes, offsets, own in zip(self._tastes, self._offsets, (USER_OFFSET, ITEM_OFFSET), strict=True):
            vectors = aligned_zeros(len(tastes), used)
            vectors[:, :OFFSET_COLUMNS] = 1
            vectors[:, own] = offsets / self._added
            np.multiply(tastes[:, : self._kept], self._added**-0.5, out=vectors[:, OFFSET_COLUMNS:used])
            sides.append(vectors)
        return sides[0], sides[1]

    def _compress(self) -> None:
        """Truncate the SVD of the product, found from the small SVDs of its two sides."""
        (p_lengths, p_axes), (q_lengths, q_axes) = map(axes_of, self._tastes, self._weights)
        left, strengths, right = np.linalg.svd((p_axes * p_lengths).T @ (q_axes * q_lengths))
        roots = np.sqrt(strengths[: self._kept])
        for tastes, lengths, axes, turn in (
            (self._tastes[0], p_lengths, p_axes, left),
            (self._tastes[1], q_lengths, q_axes, right.T),
        ):
            transform_rows(tastes, whitening(lengths, axes) @ turn[:, : self._kept] * roots)

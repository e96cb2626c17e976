"""How large a `bayesian_mf` the data can fill, and the machine can fit."""

import math
from typing import NamedTuple

import numpy as np

from models.data.dataset import Dataset
from models.factors.bayesian.gibbs import ROW_COST
from models.factors.vectors import OFFSET_COLUMNS
from models.kernels.simd import LANES, padded

_WIDEST, _MOST_FEATURES = 64, 128
# From the fewest sweeps to the most the error falls by about 0.1%, which is worth seconds and not minutes.
_MOST_SWEEPS, _FEWEST_SWEEPS = 100, 50
# In the units of `_sweep_cost`: about four seconds on two cores, and about a minute.
_LITTLE_WORK, _MOST_WORK = 1e12, 1.5e13


class Sizes(NamedTuple):
    rank: int
    sweeps: int
    features: int

    @property
    def served_rank(self) -> int:
        """The average of the samples loses next to nothing at twice their width."""
        return padded(2 * (self.rank + OFFSET_COLUMNS)) - OFFSET_COLUMNS


def choose_sizes(
    data: Dataset, memory: int, rank: int | None, sweeps: int | None, features: int | None
) -> Sizes:
    """Fill in the sizes that are None. Widths are whole lanes, since a part of one costs the same."""
    ratings, rows = len(data.ratings.values), data.n_users + data.n_items
    sides = [int(np.count_nonzero(np.diff(side.indptr))) for side in (data.ratings, data.ratings_by_item)]
    rated = sum(sides)
    per_row = ratings / max(rated, 1)

    # The priors switch off factors that are not needed, so too many cost only time. The number that stand
    # out from noise grows as the root of the ratings. It cannot pass a row's ratings, and stays well under
    # the rows of the smaller side, from which their covariance is learned.
    useful = min(math.sqrt(ratings) / 32, per_row, min(sides) / 4)
    width = min(padded(max(1, math.ceil(useful))), _WIDEST)
    # Rows that share few ratings have few common directions to find.
    columns = min(padded(max(1, math.ceil(8 * per_row))), _MOST_FEATURES)

    while width > LANES and _sweep_cost(ratings, rated, width) * _FEWEST_SWEEPS > _MOST_WORK:
        width -= LANES
    # Two standardised copies of the ratings; a row holds about 11 widths and 5 sets of columns, in float32.
    floats_per_row = (memory - 8 * ratings) / (4 * max(rows, 1))
    while 11 * width + 5 * columns > floats_per_row and max(width, columns) > LANES:
        if columns > width:
            columns -= LANES
        else:
            width -= LANES

    rank = rank or width - OFFSET_COLUMNS
    affordable = int(_LITTLE_WORK / max(_sweep_cost(ratings, rated, padded(rank + OFFSET_COLUMNS)), 1))
    sweeps = sweeps or min(max(affordable, _FEWEST_SWEEPS), _MOST_SWEEPS)
    return Sizes(rank, sweeps, columns if features is None else features)


def _sweep_cost(ratings: int, rows: int, width: int) -> int:
    """Every rating is read from both sides, and each reading fills a triangle of sums."""
    return (2 * ratings + ROW_COST * rows) * width * (width + 2 * LANES)

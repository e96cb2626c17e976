"""Cosines of sixteen rows at once, for a table in which most pairs of rows overlap.

Rows of like length share most of their columns, so one walk along a column serves many of them.
"""

from typing import NamedTuple, Self

import numpy as np

from models.kernels.arrays import Bools, Floats, Ints, Sparse
from models.kernels.parallel import kernel
from models.kernels.simd import LANES, aligned_zeros, load, spread, store
from models.neighbors.similarity import Index

# Beyond these, a tile's sums leave the processor's cache and its values take too much memory.
_MOST_ROWS, _MOST_COLUMNS = 16_384, 500_000


class Tile(NamedTuple):
    """Room for sixteen comparisons."""

    rows: Ints  # 0, 1, 2, ...
    cosines: Floats  # the result: lanes by rows
    values: Floats  # columns by lanes
    present: Bools  # per column
    sums: Floats  # rows by lanes

    @classmethod
    def of(cls, rows: int, columns: int) -> Self:
        result = np.arange(rows, dtype=np.int32), np.empty((LANES, rows), np.float32)
        return cls(
            *result, aligned_zeros(columns, LANES), np.zeros(columns, np.bool_), aligned_zeros(rows, LANES)
        )


def tiles_pay(index: Index) -> bool:
    """A tile looks at every pair of rows, which pays from a few shared columns a pair."""
    rows, lengths = len(index.sizes), np.diff(index.columns.indptr)
    fits = rows <= _MOST_ROWS and len(lengths) <= _MOST_COLUMNS
    return index.plain_cosine and fits and bool(lengths @ lengths > 4 * rows**2)


@kernel
def fill(tile: Tile, index: Index, rows: Sparse, chosen: Ints) -> None:
    """Put the cosines of indexed row `chosen[lane]` with every row in `tile.cosines[lane]`."""
    _, cosines, values, present, sums = tile
    indptr, members, others = index.columns
    for lane, row in enumerate(chosen):
        scale = 1 / index.sizes[row] if index.sizes[row] > 0 else 0.0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            column = rows.indices[entry]
            values[column, lane], present[column] = (
                scale * index.column_weights[column] * rows.values[entry],
                True,
            )
    for column in range(len(present)):
        if present[column]:
            lanes = load(values, column, 0)
            for k in range(np.uint64(indptr[column]), np.uint64(indptr[column + 1])):
                store(sums, members[k], 0, load(sums, members[k], 0) + lanes * spread(others[k]))
            store(values, column, 0, spread(0))
            present[column] = False
    for other in range(len(sums)):
        scale = np.float32(1 / index.sizes[other] if index.sizes[other] > 0 else 0)
        for lane in range(LANES):
            cosines[lane, other] = sums[other, lane] * scale
        store(sums, other, 0, spread(0))

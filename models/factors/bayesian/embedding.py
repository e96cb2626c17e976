"""A few dense columns that say most of what a sparse matrix of contacts says."""

from typing import NamedTuple

import numpy as np

from models.factors.matrices import axes_of, transform_rows, whitening
from models.kernels.arrays import Floats, Sparse
from models.kernels.parallel import in_chunks, kernel
from models.kernels.simd import LANES, aligned_zeros, load, spread, store

# Entries are divided by this power of their row's and their column's counts. At 0 the busiest rows fill every
# column; at 0.5 small closed groups do.
COUNT_POWER = 0.25
_ROUNDS = 2


class Embedding(NamedTuple):
    """`rows @ columns.T` approximates the scaled matrix, strongest direction first.

    `rows[r]` is the sum of `columns[c] * (count(r) * count(c)) ** -COUNT_POWER` over the row's entries.
    """

    rows: Floats
    columns: Floats  # orthonormal
    strengths: Floats  # the singular values


def embed(by_row: Sparse, by_column: Sparse, size: int, rng: np.random.Generator, threads: int) -> Embedding:
    """A truncated SVD of where the entries are, by subspace iteration (Halko, Martinsson and Tropp, 2011).

    It has `size` directions, or as many as the matrix has.
    """
    row_scales, column_scales = count_scales(by_row, COUNT_POWER), count_scales(by_column, COUNT_POWER)
    rows, columns = aligned_zeros(len(row_scales), size), aligned_zeros(len(column_scales), size)
    rng.random(dtype=np.float32, out=rows)
    rows -= 0.5
    for _ in range(_ROUNDS + 1):
        in_chunks(_multiply, len(columns), threads, by_column, column_scales, row_scales, rows, columns)
        transform_rows(columns, whitening(*axes_of(columns)))
        in_chunks(_multiply, len(rows), threads, by_row, row_scales, column_scales, columns, rows)
    strengths, directions = axes_of(rows)
    kept = min(size, int(np.count_nonzero(strengths)))
    for side in (rows, columns):
        transform_rows(side, directions)
    return Embedding(rows[:, :kept], columns[:, :kept], strengths[:kept].astype(np.float32))


def count_scales(matrix: Sparse, power: float) -> Floats:
    """Each row's `count ** -power`, and 1 for an empty row."""
    return np.maximum(np.diff(matrix.indptr), 1).astype(np.float32) ** np.float32(-power)


@kernel
def _multiply(
    first: int, last: int, entries: Sparse, scales: Floats, other_scales: Floats, others: Floats, out: Floats
) -> None:
    for row in range(first, last):
        for column in range(0, out.shape[1], LANES):
            store(out, row, column, spread(0))
        for entry in range(entries.indptr[row], entries.indptr[row + 1]):
            other = entries.indices[entry]
            scale = spread(scales[row] * other_scales[other])
            for column in range(0, out.shape[1], LANES):
                store(out, row, column, load(out, row, column) + scale * load(others, other, column))

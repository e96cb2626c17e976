"""`Q = (I + Z'Z)^-1` for a sparse Z, a block of rows at a time, by inverting whichever side is shorter."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from models.base import FitError
from models.kernels.arrays import Floats, Sparse
from models.kernels.parallel import in_chunks, kernel, map_in_threads, serial_blas

BLOCK = 64
# A step of a sparse product takes about as long as this many of LAPACK's.
_SPARSE_STEP = 40
# LAPACK's last bit depends on its threads. Up to this side they would save only milliseconds.
_LARGEST_SERIAL = 1_000


class Inverse(NamedTuple):
    diagonal: Floats
    block: Callable[[int], Floats]  # BLOCK rows from this one on, in a new array; the diagonal is not valid


def regularised_inverse(columns: Sparse, n_rows: int, largest: int, threads: int) -> Inverse:
    """Z is given by its columns. One of its sides must be within `largest`, the longest side to invert."""
    n_columns = len(columns.indptr) - 1
    rows = columns.transposed(n_rows)
    by_rows = n_rows**3 + _SPARSE_STEP * len(columns.indices) * (2 * n_rows + n_columns)
    if n_rows > largest or (n_columns <= largest and n_columns**3 <= by_rows):
        whole = _invert_gram(columns, rows, threads)
        return Inverse(whole.diagonal().copy(), lambda start: whole[start : start + BLOCK].copy())

    # Woodbury's identity, Q = I - Z' (I + ZZ')^-1 Z, never holds a columns-by-columns matrix.
    inner, by_column = _invert_gram(rows, columns, threads), columns.to_scipy(n_rows)

    def leverages(start: int) -> Any:
        part = by_column[start : start + BLOCK]
        return part.multiply(part @ inner).sum(axis=1)

    def block(start: int) -> Floats:
        return np.ascontiguousarray((by_column @ -(by_column[start : start + BLOCK] @ inner).T).T)

    return Inverse(1 - np.concatenate(map_in_threads(leverages, range(0, n_columns, BLOCK), threads)), block)


def _invert_gram(vectors: Sparse, transposed: Sparse, threads: int) -> Floats:
    """`(I + VV')^-1` by a float32 Cholesky factorisation in place."""
    from scipy.linalg.lapack import spotrf, spotri

    size = len(vectors.indptr) - 1
    matrix = np.zeros((size, size), np.float32)
    in_chunks(_lower_gram, size, threads, vectors, transposed, matrix)
    # The lower triangle in C order is the upper in LAPACK's, so nothing is copied.
    with serial_blas() if size <= _LARGEST_SERIAL else nullcontext():
        factor, failed = spotrf(matrix.T, overwrite_a=True, clean=False)
        if failed:
            raise FitError("ease could not invert its matrix; raise its regularization")
        inverse: Floats = spotri(factor, overwrite_c=True)[0].T
    in_chunks(_mirror, -(-size // BLOCK), threads, inverse)
    return inverse


@kernel
def _lower_gram(start: int, stop: int, vectors: Sparse, transposed: Sparse, matrix: Floats) -> None:
    for row in range(start, stop):
        sums = matrix[row]
        for entry in range(vectors.indptr[row], vectors.indptr[row + 1]):
            value = vectors.values[entry]
            # The rows that share this entry's place are in ascending order, and this row is among them.
            k = np.uint64(transposed.indptr[vectors.indices[entry]])
            while transposed.indices[k] != row:
                sums[np.uint32(transposed.indices[k])] += value * transposed.values[k]
                k += np.uint64(1)
            sums[row] += value * value
        sums[row] += 1


@kernel
def _mirror(start: int, stop: int, matrix: Floats) -> None:
    """Copy the lower triangle to the upper, in bands of rows narrow enough for the cache."""
    for band in range(start, stop):
        for column in range(band * BLOCK, len(matrix)):
            for row in range(band * BLOCK, min((band + 1) * BLOCK, column)):
                matrix[row, column] = matrix[column, row]

"""Sparse rows times sparse weights: how a history becomes scores."""

import numpy as np

from models.kernels.arrays import Floats, Ints, Sparse, frozen
from models.kernels.parallel import kernel
from models.kernels.simd import LANES, prefetch

# Waiting for scattered rows is half of the work. Once a row is begun, the processor fetches the rest itself.
_ROWS_AHEAD, _PREFETCHED = 4, 128


@kernel
def _add_row(rows: Sparse, row: int, weights: Sparse, out: Floats) -> None:
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        ahead = entry + _ROWS_AHEAD
        if ahead < len(rows.indices) and rows.values[ahead] != 0:
            start, stop = weights.indptr[rows.indices[ahead]], weights.indptr[rows.indices[ahead] + 1]
            for place in range(start, min(stop, start + _PREFETCHED), LANES):
                prefetch(weights.indices, place)
                prefetch(weights.values, place)
        source, value = rows.indices[entry], rows.values[entry]
        if value != 0:
            # Unsigned positions spare the test for a negative index, which is half of this loop's work.
            for k in range(np.uint64(weights.indptr[source]), np.uint64(weights.indptr[source + 1])):
                out[np.uint32(weights.indices[k])] += value * weights.values[k]


@kernel
def _all_columns(rows: Sparse, weights: Sparse, out: Floats) -> None:
    for row in range(len(out)):
        _add_row(rows, row, weights, out[row])


@kernel
def _some_columns(rows: Sparse, weights: Sparse, columns: Ints, sums: Floats, out: Floats) -> None:
    for row in range(len(out)):
        _add_row(rows, row, weights, sums)
        for k in range(len(columns)):
            out[row, k] = sums[columns[k]]
        for source in rows.indices[rows.indptr[row] : rows.indptr[row + 1]]:
            for k in range(np.uint64(weights.indptr[source]), np.uint64(weights.indptr[source + 1])):
                sums[np.uint32(weights.indices[k])] = 0


def weighted_sums(rows: Sparse, weights: Sparse, width: int, columns: Ints | None = None) -> Floats:
    """`rows @ weights` as a dense float32 array, for all `width` columns of the weights or the chosen ones.

    Between items, `rows` is users by items, and row j of `weights` is what item j adds to each item.
    """
    out = np.zeros((len(rows.indptr) - 1, width if columns is None else len(columns)), np.float32)
    if columns is None:
        _all_columns(rows, weights, out)
    else:
        _some_columns(rows, weights, frozen(columns.astype(np.int32)), np.zeros(width, np.float32), out)
    return out


@kernel
def _sparse_product(rows: Sparse, weights: Sparse, sums: Floats) -> tuple[Ints, Ints, Floats]:
    room = 1
    for row in range(len(rows.indptr) - 1):
        reached = 0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            reached += weights.indptr[rows.indices[entry] + 1] - weights.indptr[rows.indices[entry]]
        room += min(reached, len(sums))
    indptr, indices, values = (
        np.zeros(len(rows.indptr), np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
    )
    met, count = np.zeros(len(sums), np.bool_), 0
    for row in range(len(rows.indptr) - 1):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            source, value = rows.indices[entry], rows.values[entry]
            if value != 0:
                for k in range(np.uint64(weights.indptr[source]), np.uint64(weights.indptr[source + 1])):
                    column = np.uint32(weights.indices[k])
                    indices[count] = column
                    count += not met[column]
                    met[column] = True
                    sums[column] += value * weights.values[k]
        for place in range(indptr[row], count):
            values[place] = sums[indices[place]]
            sums[indices[place]] = met[indices[place]] = False
        indptr[row + 1] = count
    return indptr, indices[:count], values[:count]


def sparse_product(rows: Sparse, weights: Sparse, width: int) -> Sparse:
    """`rows @ weights`, each row's entries in any order. scipy's would take ten times as long for one row."""
    return Sparse._make(map(frozen, _sparse_product(rows, weights, np.zeros(width, np.float32))))


@kernel
def _row_products(rows: Sparse, others: Sparse, chosen: Ints, dense: Floats, out: Floats) -> None:
    for row in range(len(out)):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            dense[rows.indices[entry]] = rows.values[entry]
        for place in range(len(chosen)):
            other, product = chosen[place], np.float32(0)
            for k in range(np.uint64(others.indptr[other]), np.uint64(others.indptr[other + 1])):
                product += dense[np.uint32(others.indices[k])] * others.values[k]
            out[row, place] = product
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            dense[rows.indices[entry]] = 0


def row_products(rows: Sparse, others: Sparse, width: int, chosen: Ints | None = None) -> Floats:
    """`rows @ others[chosen].T` as a dense float32 array. Both have `width` columns."""
    chosen = np.arange(len(others.indptr) - 1) if chosen is None else chosen.astype(np.int64)
    out = np.empty((len(rows.indptr) - 1, len(chosen)), np.float32)
    _row_products(rows, others, chosen, np.zeros(width, np.float32), out)
    return out


def one_row(rows: Sparse, row: int) -> Sparse:
    """A view of one row as a batch of one."""
    start, stop = rows.indptr[row : row + 2]
    return Sparse.of(np.array([0, stop - start]), rows.indices[start:stop], rows.values[start:stop])


def dense_row(rows: Sparse, row: int, width: int) -> Floats:
    """One row with its zeros written out."""
    _, indices, values = one_row(rows, row)
    out = np.zeros(width, np.float32)
    out[indices] = values
    return out

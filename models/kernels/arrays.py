"""Array types and the sparse rows that kernels take."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

A = TypeVar("A", bound=NDArray[Any])


def frozen(array: A) -> A:
    """Make an array read-only, as a memory-mapped one is, so that numba compiles one kernel for both."""
    array.setflags(write=False)
    return array


def offsets(counts: Ints) -> Ints:
    """The `indptr` of rows with these lengths."""
    indptr = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, dtype=np.int64, out=indptr[1:])
    return indptr


def owners(indptr: Ints) -> Ints:
    """The row of each entry."""
    return np.arange(len(indptr) - 1, dtype=np.int32).repeat(indptr[1:] - indptr[:-1])


def gather(indptr: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The `indptr` of the chosen rows, and where their entries stand in the whole."""
    starts = indptr[rows]
    counts = indptr[rows + 1] - starts
    chosen = offsets(counts)
    return chosen, np.arange(chosen[-1]) + (starts - chosen[:-1]).repeat(counts)


class Sparse(NamedTuple):
    """Compressed rows. A stored 0 is an entry like any other, since 0 can be a rating."""

    indptr: Ints  # int64
    indices: Ints  # int32
    values: Floats  # float32

    @classmethod
    def of(cls, indptr: Ints, indices: Ints, values: Floats) -> Self:
        """Rows with the standard types, read-only."""
        return cls(
            frozen(np.ascontiguousarray(indptr, np.int64)),
            frozen(np.ascontiguousarray(indices, np.int32)),
            frozen(np.ascontiguousarray(values, np.float32)),
        )

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        rows = matrix.tocsr()
        return cls.of(rows.indptr, rows.indices, rows.data)

    def to_scipy(self, columns: int) -> "csr_array":
        """A view that shares the read-only entries: copy it before anything that sorts in place."""
        from scipy.sparse import csr_array

        # With a 64-bit indptr scipy would copy the indices to 64 bits too.
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return csr_array((self.values, self.indices, indptr), shape=(len(indptr) - 1, columns))

    def transposed(self, columns: int) -> "Sparse":
        """The columns as rows, each in ascending order."""
        by_column = self.to_scipy(columns).tocsc()
        return Sparse.of(by_column.indptr, by_column.indices, by_column.data)


def with_rows(marks: Bools, rows: Ints) -> Bools:
    """A copy with these rows marked too."""
    marks = marks.copy()
    marks[rows] = True
    return marks

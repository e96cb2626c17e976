"""Tall float32 matrices, taken in pieces so that neither rounding nor memory grows with their rows."""

import numpy as np

from models.kernels.arrays import Bools, Floats

_ROWS_AT_ONCE = 16_384


def scatter_of(matrix: Floats, weights: Floats | Bools | None = None) -> Floats:
    """`sum w^2 row row'`, in float64."""
    total = np.zeros((matrix.shape[1], matrix.shape[1]))
    for rows in _pieces(matrix):
        piece = matrix[rows] if weights is None else matrix[rows] * weights[rows, None]
        total += piece.T @ piece
    return total


def axes_of(matrix: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The singular values, largest first and 0 where only rounding is left, and their right vectors."""
    squares, directions = np.linalg.eigh(scatter_of(matrix, weights))
    squares[squares <= 1e-6 * squares[-1]] = 0
    return np.sqrt(squares[::-1]), directions[:, ::-1]


def whitening(lengths: Floats, directions: Floats) -> Floats:
    """What makes the columns of a matrix with these axes orthonormal, or 0 where it has none."""
    return directions / np.where(lengths > 0, lengths, np.inf)


def transform_rows(matrix: Floats, by: Floats) -> None:
    """Overwrite the first columns with `matrix @ by`."""
    by = by.astype(np.float32)
    for rows in _pieces(matrix):
        matrix[rows, : by.shape[1]] = matrix[rows] @ by


def _pieces(matrix: Floats) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(matrix), _ROWS_AT_ONCE)]

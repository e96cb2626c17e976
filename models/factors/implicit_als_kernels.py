"""One half-step of implicit ALS: each row's weighted least squares, by conjugate gradients."""

from typing import NamedTuple

import numpy as np

from models.kernels.arrays import Floats, Sparse
from models.kernels.parallel import kernel
from models.kernels.simd import LANES, load, spread, store, total

_RESIDUAL, _DIRECTION, _PRODUCT, _DIAGONAL, _SCALED = range(5)


class Loss(NamedTuple):
    confidence: float
    regularization: float


@kernel
def improve_rows(
    start: int,
    stop: int,
    rows: Sparse,
    others: Floats,
    spectrum: Floats,
    loss: Loss,
    steps: int,
    vectors: Floats,
) -> None:
    """Move each row's x towards the solution of `(Y'Y + penalty I + sum e y y') x = sum (1 + e) t y`.

    Y is `others`, turned so that Y'Y is the diagonal `spectrum`: its product then costs nothing, and it is
    a good preconditioner. An entry of interest v has the target `t = min(v, 1)` and the extra confidence
    `e = confidence * max(v, 1)`.
    """
    width, confidence = others.shape[1], loss.confidence
    work = np.empty((5, width), np.float32)
    for row in range(start, stop):
        first, last = rows.indptr[row], rows.indptr[row + 1]
        if first == last:
            vectors[row] = 0
            continue
        penalty = loss.regularization * (1 + confidence * (last - first) / len(others))
        for k in range(width):
            work[_DIAGONAL, k] = spectrum[k] + penalty
            work[_DIRECTION, k] = vectors[row, k]
        _apply(rows, first, last, others, confidence, 1.0, work)
        size = np.float32(0)
        for k in range(width):
            work[_RESIDUAL, k] = -work[_PRODUCT, k]
            work[_DIRECTION, k] = work[_RESIDUAL, k] / work[_DIAGONAL, k]
            size += work[_RESIDUAL, k] * work[_DIRECTION, k]
        for _ in range(steps):
            if size < 1e-20:
                break
            _apply(rows, first, last, others, confidence, 0.0, work)
            curvature = np.float32(0)
            for k in range(width):
                curvature += work[_DIRECTION, k] * work[_PRODUCT, k]
            length, next_size = size / curvature, np.float32(0)
            for k in range(width):
                vectors[row, k] += length * work[_DIRECTION, k]
                work[_RESIDUAL, k] -= length * work[_PRODUCT, k]
                work[_SCALED, k] = work[_RESIDUAL, k] / work[_DIAGONAL, k]
                next_size += work[_RESIDUAL, k] * work[_SCALED, k]
            for k in range(width):
                work[_DIRECTION, k] = work[_SCALED, k] + next_size / size * work[_DIRECTION, k]
            size = next_size


@kernel
def _apply(
    rows: Sparse, first: int, last: int, others: Floats, confidence: float, targets: float, work: Floats
) -> None:
    """The system's matrix times the direction, less `targets` times its right-hand side."""
    width = others.shape[1]
    for k in range(0, width, LANES):
        store(work, _PRODUCT, k, load(work, _DIAGONAL, k) * load(work, _DIRECTION, k))
    # Two entries at a time, so that one's sum hides the other's latency. An odd one out pairs with itself.
    for entry in range(first, last, 2):
        twin = min(entry + 1, last - 1)
        a, b = np.uint64(rows.indices[entry]), np.uint64(rows.indices[twin])
        dot_a = dot_b = spread(0)
        for k in range(0, width, LANES):
            direction = load(work, _DIRECTION, k)
            dot_a += direction * load(others, a, k)
            dot_b += direction * load(others, b, k)
        pull_a = spread(_pull(rows.values[entry], total(dot_a), confidence, targets))
        pull_b = spread(_pull(rows.values[twin], total(dot_b), confidence, targets) if twin > entry else 0)
        for k in range(0, width, LANES):
            pulls = pull_a * load(others, a, k) + pull_b * load(others, b, k)
            store(work, _PRODUCT, k, load(work, _PRODUCT, k) + pulls)


@kernel
def _pull(interest: float, product: float, confidence: float, targets: float) -> float:
    extra = confidence * max(interest, 1.0) if interest > 0 else 0.0
    return extra * product - targets * (1 + extra) * min(interest, 1.0)

"""One short vector for each item, near those that the same people choose, or that share baskets' company."""

from typing import NamedTuple, Self

import numpy as np

from models.kernels.arrays import Floats, Ints, Sparse, frozen
from models.kernels.parallel import kernel

_COLUMNS, _COMPANY_COLUMNS = 48, 32
# A request reads every vector, so beyond this many they are half as long.
_MANY_ITEMS = 100_000
# One buyer makes all their rare items look the same, so a vector takes two, and counts half with two.
_FEWEST_BUYERS = 2
# A few dozen items cannot tell popularity apart from taste.
_FEW_ITEMS = 100
_SAMPLE = 50_000
_SPARE, _ROUNDS = 8, 3


class Taste(NamedTuple):
    """The product of two vectors is their cosine, shrunk for an item that few have chosen."""

    rows: Ints  # int32, sorted: the items that have a vector
    vectors: Floats  # float32

    @classmethod
    def fit(cls, sources: list[tuple[Floats, float]], counts: Ints) -> Self:
        """Merge sets of item vectors, each with its weight. `counts` has each item's number of buyers."""
        rows = np.flatnonzero(counts >= _FEWEST_BUYERS).astype(np.int32)
        counts = counts[rows].astype(np.float32)
        # Regressions and axes are found from the best-known items, and applied to all in blocks.
        known = np.argsort(-counts, kind="stable")[:_SAMPLE]
        evidence = np.sqrt(counts[known])[:, None]
        popularity = np.vander(np.log(counts), 3).astype(np.float32)
        inverse = np.linalg.pinv((popularity[known] * evidence).astype(np.float64), 1e-6) * evidence.T
        inverse *= len(rows) / (len(rows) + _FEW_ITEMS)
        slopes = [(inverse @ _units(vectors[rows[known]])).astype(np.float32) for vectors, _ in sources]

        def joined(places: Ints) -> Floats:
            """Bestsellers are alike in being bestsellers. What popularity explains is taken out."""
            parts = []
            for (vectors, weight), slope in zip(sources, slopes, strict=True):
                own = _units(vectors[rows[places]])
                parts.append(
                    weight**0.5 * _units(own - popularity[places] @ slope) * own.any(axis=1, keepdims=True)
                )
            return np.hstack(parts)

        sample = joined(known) * evidence
        axes = np.linalg.eigh(sample.T @ sample)[1][:, -_COLUMNS // (1 + (len(rows) > _MANY_ITEMS)) :]
        blocks = np.array_split(np.arange(len(rows)), 1 + len(rows) // _SAMPLE)
        vectors = np.vstack([_units(joined(block) @ axes) for block in blocks])
        vectors *= (counts / (counts + _FEWEST_BUYERS))[:, None]
        return cls(frozen(rows), frozen(np.ascontiguousarray(vectors, np.float32)))

    def similar(self, row: int, width: int) -> Floats:
        """From 0 to 1, and 0 for the item itself."""
        out = np.zeros(width, np.float32)
        _products(self.rows, self.vectors, row, out)
        return out


def company(together: Sparse, counts: Ints, seed: int) -> Floats:
    """Vectors that are alike for items bought with the same things, as two cake mixes are with frosting.

    They are a truncated SVD of the table, by subspace iteration on the rows of the best-known items.
    """
    table = together.to_scipy(len(counts))
    known = table[np.argsort(-counts, kind="stable")[:_SAMPLE]]
    used = np.flatnonzero(np.bincount(known.indices))
    known = known[:, used]
    basis = np.random.default_rng(seed).standard_normal((len(used), _COMPANY_COLUMNS + _SPARE), np.float32)
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(known.T @ (known @ basis))[0]
    projected = known @ basis
    squares, axes = (each[..., -_COMPANY_COLUMNS:] for each in np.linalg.eigh(projected.T @ projected))
    if len(used) > _FEW_ITEMS:
        # Weak directions count for more, unless so few items would then all be at right angles.
        axes = axes / np.maximum(squares, 1e-6 * squares[-1]) ** 0.25
    directions = np.zeros((len(counts), axes.shape[1]), np.float32)
    directions[used] = basis @ axes
    return np.asarray(table @ directions)


def _units(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 1e-6, lengths, np.inf), np.float32)


@kernel
def _products(rows: Ints, vectors: Floats, row: int, out: Floats) -> None:
    place = np.searchsorted(rows, row)
    if place < len(rows) and rows[place] == row:
        own = vectors[place]
        for other in range(len(rows)):
            product = np.float32(0)
            for column in range(len(own)):
                product += own[column] * vectors[other, column]
            out[np.uint32(rows[other])] = max(product, np.float32(0))
        out[row] = 0

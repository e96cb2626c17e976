"""The prior of one side's vectors in `bayesian_mf`: normal around a linear function of their features.

    x ~ N(B'f, inv(P)),   row c of B ~ N(0, inv(penalty_c P)),   P ~ Wishart        (Simm et al., 2017)

Each group of features has a penalty of its own, so a group that explains nothing is shrunk away.
"""

import numpy as np

from models.factors.bayesian.columns import Columns
from models.factors.matrices import scatter_of
from models.factors.systems import PINNED
from models.kernels.arrays import Bools, Floats
from models.kernels.simd import aligned_zeros, padded

# Before the data speaks, a group of features explains a tenth of the variance, and so does each factor.
_FIRST_PENALTY = _FIRST_PRECISION = 10.0
_INTERCEPT_PENALTY = 1e-2
# The Wishart prior adds this much to the diagonal of the scatter.
_PRIOR_SCATTER = 2.0


class Regression:
    """The current draw of B (`weights`) and P (`precision`), for vectors of `size` columns."""

    def __init__(self, columns: Columns, rated: Bools, size: int, constant: int) -> None:
        self._groups, self._n_rated = columns.groups, int(rated.sum())
        self._free = np.delete(np.arange(size), constant)
        self._square = np.ix_(self._free, self._free)
        self._gram = scatter_of(columns.values, rated)
        self._set_penalties(np.full(len(self._groups), _FIRST_PENALTY))
        self.weights = aligned_zeros(len(self._groups), size)
        self.weights[0, constant] = 1
        self.precision = aligned_zeros(padded(size), size)
        np.fill_diagonal(self.precision, _FIRST_PRECISION)
        self.precision[constant, constant] = PINNED

    def draw(self, cross: Floats, scatter: Floats, rng: np.random.Generator, *, retune: bool) -> None:
        """Draw P and then B, given `F'E` and `E'E` of the rated rows' deviations E from the current means."""
        weights, free = self.weights[:, self._free].astype(np.float64), len(self._free)
        scatter = (
            scatter[self._square] + (weights.T * self._penalties) @ weights + _PRIOR_SCATTER * np.eye(free)
        )
        # Bartlett's decomposition: `root @ root.T` is a Wishart draw.
        triangle = np.tril(rng.standard_normal((free, free)), -1)
        np.fill_diagonal(
            triangle, np.sqrt(rng.chisquare(self._n_rated + len(weights) + free - np.arange(free)))
        )
        root = np.linalg.solve(np.linalg.cholesky(scatter).T, triangle)
        self.precision[self._square] = root @ root.T

        expected = self.solve(cross[:, self._free] + self._gram @ weights)
        noise = self._spread @ rng.standard_normal(weights.shape) @ np.linalg.inv(root)
        self.weights[:, self._free] = expected + noise
        if retune:
            # MacKay's fixed point. Drawn penalties take many more sweeps to silence a useless group.
            determined = 1 - self._penalties * np.einsum("ij,ij->i", self._spread, self._spread)
            explained = np.bincount(self._groups, ((expected @ root) ** 2).sum(axis=1))
            penalties = (free * np.bincount(self._groups, determined) + 1) / (explained + 1 / _FIRST_PENALTY)
            self._set_penalties(penalties[self._groups])

    def solve(self, cross: Floats) -> Floats:
        """The expected B for vectors X, from `F'X`."""
        expected: Floats = self._spread @ (self._spread.T @ cross)
        return expected

    def _set_penalties(self, penalties: Floats) -> None:
        from scipy.linalg.lapack import dtrtri

        penalties[0] = _INTERCEPT_PENALTY
        self._penalties = penalties
        # The Gram matrix of collinear float32 columns can be short of positive by its rounding.
        matrix = self._gram + np.diag(penalties + 1e-5 * np.diag(self._gram))
        self._spread = dtrtri(np.linalg.cholesky(matrix).T)[0]  # times its transpose: the inverse of `matrix`

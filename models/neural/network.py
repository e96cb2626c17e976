"""From the pooled sums of a history to one vector for its user, and the gradient of that."""

from typing import NamedTuple

import numpy as np

from models.kernels.arrays import Floats, Ints, frozen
from models.kernels.draws import hashed_draws, new_salt
from models.kernels.simd import aligned_zeros, padded

# An empty history has sums of 0, which stay 0.
_LEAST_SQUARE = 1e-6


class Activations(NamedTuple):
    """What the way forward leaves for the way back. A row is a place in a history."""

    users: Floats
    normalised: Floats  # a row for each place and half-life
    scales: Floats
    inputs: Floats
    gates: Floats
    gated: Floats
    hidden: Floats


class Network(NamedTuple):
    """`u = x A + (relu(x G) * x H) B`, where x holds the sums, each scaled to a mean square of 1.

    An item scores `u . vector + bias`. Every array is a float32 matrix of padded width.
    """

    vectors: Floats  # by item row: both what a history adds up, and what a score multiplies
    biases: Floats  # one row, by item row
    inner: Floats  # G, H and A side by side
    inner_biases: Floats  # one row
    outer: Floats  # B

    @classmethod
    def initial(
        cls, items: Ints, counts: Floats, factors: int, n_sums: int, rng: np.random.Generator
    ) -> "Network":
        """Small random weights, and biases that begin halfway to the items' popularity."""
        width = padded(factors)
        hidden = padded(3 * width // 2)

        def drawn(rows: int, columns: int, deviation: float) -> Floats:
            matrix = aligned_zeros(rows, columns)
            matrix[:] = deviation * rng.standard_normal(matrix.shape, np.float32)
            return matrix

        vectors, columns = aligned_zeros(len(items), width), np.arange(width, dtype=np.int32)
        draws = hashed_draws(frozen(items.repeat(width)), frozen(np.tile(columns, len(items))), new_salt(rng))
        vectors[:] = 0.1 * np.sqrt(12) * (draws.reshape(-1, width) - 0.5)
        biases = aligned_zeros(1, len(counts))
        biases[0, : len(counts)] = np.log1p(counts) / 2
        return cls(
            vectors,
            biases,
            drawn(n_sums * width, 2 * hidden + width, 0.5 / np.sqrt(n_sums * width)),
            aligned_zeros(1, 2 * hidden + width),
            drawn(hidden, width, 0.3 / np.sqrt(hidden)),
        )

    def forward(self, sums: Floats, kept: Floats | None = None) -> Activations:
        """`kept` is dropout's factor for each input. The sums are scaled in place."""
        size, width = self.outer.shape
        normalised = sums.reshape(-1, width)
        scales = ((np.vecdot(normalised, normalised) / width + _LEAST_SQUARE) ** -0.5)[:, None]
        normalised *= scales
        inputs = sums if kept is None else sums * kept
        inner = inputs.dot(self.inner)
        inner += self.inner_biases
        gates, gated = np.maximum(inner[:, :size], 0), inner[:, size : 2 * size]
        hidden = gates * gated
        users = hidden.dot(self.outer)
        users += inner[:, 2 * size :]
        return Activations(users, normalised, scales, inputs, gates, gated, hidden)

    def backward(self, seen: Activations, kept: Floats, of_users: Floats, gradient: "Network") -> Floats:
        """Given the gradient of the users' vectors, write that of the layers, and return that of the sums."""
        width = self.outer.shape[1]
        np.matmul(seen.hidden.T, of_users, out=gradient.outer)
        of_hidden = of_users @ self.outer.T
        of_inner = np.hstack([of_hidden * seen.gated * (seen.gates > 0), of_hidden * seen.gates, of_users])
        np.matmul(seen.inputs.T, of_inner, out=gradient.inner)
        of_inner.sum(axis=0, out=gradient.inner_biases[0])
        of_sums: Floats = of_inner @ self.inner.T
        of_sums *= kept
        each = of_sums.reshape(-1, width)
        each -= seen.normalised * (np.vecdot(each, seen.normalised) / width)[:, None]
        each *= seen.scales
        return of_sums

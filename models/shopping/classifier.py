"""Log-odds from a few features: a linear path beside one small hidden layer, fitted by Adam."""

from typing import NamedTuple, Self

import numpy as np

from models.kernels.arrays import Bools, Floats, frozen

_HIDDEN, _STEPS, _BATCH, _RATE = 32, 1_500, 1_024, 0.02
# What is learned from this many positive cases counts as much as the prior.
_PRIOR_CASES = 100


class Classifier(NamedTuple):
    lowest: Floats  # features are read within the range that was learned from
    highest: Floats
    inner: Floats  # features by hidden units
    inner_biases: Floats
    outer: Floats
    linear: Floats
    prior: Floats  # linear too, and read beyond that range

    def __call__(self, features: Floats) -> Floats:
        """Log-odds, up to a constant."""
        known = features.clip(self.lowest, self.highest)
        hidden = np.maximum(known @ self.inner + self.inner_biases, 0)
        return np.asarray(hidden @ self.outer + known @ self.linear + features @ self.prior)

    @classmethod
    def fit(cls, features: Floats, labels: Bools, weights: Floats, prior: Floats, seed: int) -> Self:
        """With few cases of either kind it stays near the linear weights of `prior`."""
        rng, count = np.random.default_rng(seed), len(prior)
        cases = min(np.count_nonzero(labels), np.count_nonzero(~labels))
        if not cases:
            features = np.zeros((1, count), np.float32)
        mean, spread = features.mean(axis=0), features.std(axis=0) + 0.01
        start = rng.normal(0, count**-0.5, (count, _HIDDEN)), *map(np.zeros, (_HIDDEN, _HIDDEN, count, 1))
        arrays = [array.astype(np.float32) for array in start]
        inner, inner_biases, outer, linear, _ = arrays
        if cases:
            _descend(arrays, (features - mean) / spread, labels, weights / weights.mean(), rng)
        trust, inner = cases / (cases + _PRIOR_CASES), inner / spread[:, None]
        fitted = (
            inner,
            inner_biases - mean @ inner,
            trust * outer,
            trust * linear / spread,
            (1 - trust) * prior,
        )
        return cls._make(frozen(np.float32(1) * each) for each in (features.min(0), features.max(0), *fitted))


def _descend(
    arrays: list[Floats], features: Floats, labels: Bools, weights: Floats, rng: np.random.Generator
) -> None:
    inner, inner_biases, outer, linear, bias = arrays
    bias += np.log(labels.mean() / (1 - labels.mean()))
    means, squares = ([np.zeros_like(array) for array in arrays] for _ in range(2))
    steps = min(_STEPS, 100 + len(labels) // 20)
    for step in range(steps):
        rows = rng.integers(len(labels), size=_BATCH)
        batch = features[rows]
        hidden = np.maximum(batch @ inner + inner_biases, 0)
        chances = (1 + np.tanh((hidden @ outer + batch @ linear + bias) / 2)) / 2
        errors = (chances - labels[rows]) * weights[rows] / _BATCH
        of_hidden = errors[:, None] * outer * (hidden > 0)
        gradients = batch.T @ of_hidden, of_hidden.sum(axis=0), errors @ hidden, errors @ batch, errors.sum()
        rate = _RATE * (1 - step / steps) * (1 - 0.99 ** (step + 1)) ** 0.5
        for array, gradient, mean, square in zip(arrays, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            array -= rate * mean / (np.sqrt(square) + 1e-8)

"""Weights of 0 or more under which a softmax over each user's candidates favours the hits.

The loss is smooth and convex, so that a few rows more or fewer move the weights only a little.
"""

from collections.abc import Sequence

import numpy as np

from models.kernels.arrays import Floats, Ints, owners
from models.metrics import best_gains
from models.pipeline.query import LIST_LENGTH
from models.training.candidates import Candidates

# As many imagined users favour the starting weights, so that a handful of real ones cannot decide.
_PRIOR_USERS = 4
_MOST_STEPS, _HALVINGS, _SETTLED = 10, 8, 1e-4


class Softmax:
    """The loss over some candidates, whose rows of scores are the features."""

    def __init__(self, candidates: Candidates, prior: Floats) -> None:
        self._features, self._prior = candidates.scores, prior
        who, counts = owners(candidates.indptr), np.diff(candidates.indptr)
        self._starts, self._counts = candidates.indptr[:-1][counts > 0], counts[counts > 0]
        # A hit counts as it does in nDCG, and a user for no more than a full list of hits.
        found = np.bincount(who, candidates.hits, len(counts)).clip(max=LIST_LENGTH)
        hit_weights = candidates.hits if candidates.hit_weights is None else candidates.hit_weights
        worth = found / best_gains(candidates.relevant, LIST_LENGTH)
        self._targets = (hit_weights * worth[who] / np.bincount(who, hit_weights)[who]).astype(np.float32)
        self._masses = np.add.reduceat(self._targets, self._starts)
        spreads = self._features.std(axis=1, dtype=np.float64) if len(who) else np.zeros(len(prior))
        self._ridge = _PRIOR_USERS * (spreads + 0.1) ** 2

    def fit(self, allowed: Ints | None = None, start: Floats | None = None) -> Floats:
        """By Newton's method. Only the features that are `allowed` get a weight."""
        allowed = np.arange(len(self._prior)) if allowed is None else allowed
        weights = np.zeros(len(self._prior))
        if not len(self._starts):
            weights[allowed] = self._prior[allowed]
            return weights
        if start is not None:
            weights[allowed] = start[allowed]
        loss, chances = self._loss(weights)
        for _ in range(_MOST_STEPS):
            goal, before = _lowest(*self._quadratic(weights, chances), allowed)[0], loss
            for halving in range(_HALVINGS):
                tried = weights + (goal - weights) / 2**halving
                if (outcome := self._loss(tried))[0] <= loss:
                    weights, (loss, chances) = tried, outcome
                    break
            if before - loss < _SETTLED * self._masses.sum():
                break
        return weights

    def fit_few(self, groups: Sequence[Ints], least_gain: float) -> Floats:
        """Leave out, one by one, each group of features that lowers the loss of a hit by less than this."""
        weights, kept = self.fit(), list(groups)
        if not len(self._starts):
            return weights
        quadratic = self._quadratic(weights, self._loss(weights)[1])
        loss = _lowest(*quadratic, np.concatenate(kept))[1]
        while len(kept) > 1:
            losses = [
                _lowest(*quadratic, np.concatenate(kept[:k] + kept[k + 1 :]))[1] for k in range(len(kept))
            ]
            if min(losses) - loss > least_gain * self._masses.sum():
                break
            loss = min(losses)
            del kept[losses.index(loss)]
        return self.fit(np.concatenate(kept), weights)

    def _loss(self, weights: Floats) -> tuple[float, Floats]:
        """The loss, and each candidate's chance among its user's."""
        logits = weights.astype(np.float32) @ self._features
        logits -= np.maximum.reduceat(logits, self._starts).repeat(self._counts)
        chances = np.exp(logits.clip(-60))
        sums = np.add.reduceat(chances, self._starts)
        penalty = self._ridge @ (weights - self._prior) ** 2 / 2
        return self._masses @ np.log(sums) - self._targets @ logits + penalty, chances / sums.repeat(
            self._counts
        )

    def _quadratic(self, weights: Floats, chances: Floats) -> tuple[Floats, Floats]:
        """`A` and `b` such that `|A x - b|^2 / 2` follows the loss around these weights."""
        means = np.add.reduceat(self._features * chances, self._starts, axis=1)
        centred = self._features - means.repeat(self._counts, axis=1)
        gradient = self._ridge * (weights - self._prior) - centred @ self._targets
        centred *= np.sqrt(chances * self._masses.repeat(self._counts))
        hessian = (centred @ centred.T).astype(np.float64)
        # The small addition outweighs rounding, where two features are the same.
        hessian += np.diag(self._ridge + 1e-5 * hessian.diagonal())
        lower = np.linalg.cholesky(hessian)
        return lower.T, np.linalg.solve(lower, hessian @ weights - gradient)


def _lowest(matrix: Floats, goal: Floats, allowed: Ints) -> tuple[Floats, float]:
    from scipy.optimize import nnls

    weights = np.zeros(len(goal))
    weights[allowed], distance = nnls(matrix[:, allowed], goal, maxiter=100 * len(goal))
    return weights, distance**2 / 2

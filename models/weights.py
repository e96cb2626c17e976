"""Learning both blends' weights on the validation rows."""

import numpy as np

from models.arrays import Floats
from models.base import Run
from models.evaluation.metrics import ndcg
from models.hybrid import Blends, Hybrid
from models.parallel import map_in_threads
from models.validation import Validation

# A smaller weight changes nothing that can be measured, and at 0 a member costs a request nothing.
_SMALLEST_WEIGHT = 0.03
# Imagined rows that favour equal weights, so that a handful of real ones cannot decide.
_PRIOR_ROWS = 2
_FEWEST_RANKED_USERS = 20
# Places past the tenth say more about which weights are better, with the same users.
_SEARCH_LENGTH = 20
_ROUNDS, _DRAWS, _KEPT = 6, 64, 10


def learn_weights(hybrid: Hybrid, validation: Validation, run: Run) -> Blends:
    predictors, rankers = hybrid.names("rating"), hybrid.names("ranking")
    return Blends(
        _named(predictors, _rating_weights(predictors, validation)),
        _named(rankers, _ranking_weights(rankers, validation, run)),
    )


def _named(names: list[str], weights: Floats) -> dict[str, float]:
    if not names:
        return {}
    weights = np.where(weights >= _SMALLEST_WEIGHT * weights.sum(), weights, 0.0)
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


def _rating_weights(names: list[str], validation: Validation) -> Floats:
    """Least squared error. With weights that sum to 1 the blend's error is the blend of the errors."""
    from scipy.optimize import nnls

    errors = np.array([validation.predictions[name] - validation.ratings for name in names], np.float64)
    if len(names) < 2 or not errors.any():
        return np.ones(len(names))
    errors /= np.linalg.norm(errors) / np.sqrt(len(names))
    prior = np.sqrt(_PRIOR_ROWS / errors.shape[1]) * np.eye(len(names))
    # The last row asks for a sum of 1. It only sets the solution's size, not its proportions.
    system = np.vstack([errors.T, prior, np.ones(len(names))])
    return np.asarray(nnls(system, np.eye(1, len(system), len(system) - 1)[0])[0])


def _ranking_weights(names: list[str], validation: Validation, run: Run) -> Floats:
    """The cross-entropy method: draw weights, move to the mean of the best, and draw closer.

    nDCG is a step function with many chance peaks, and a mean of good draws generalises better than the best.
    """
    relevant = validation.candidates.relevant
    centre: Floats = np.ones(len(names))
    if len(names) < 2:
        return centre
    if len(relevant) < _FEWEST_RANKED_USERS:
        return centre

    def gain(weights: Floats) -> float:
        found = validation.found(dict(zip(names, weights, strict=True)), _SEARCH_LENGTH)
        return float(ndcg(found, relevant).mean())

    rng = np.random.default_rng(run.seed)
    centre /= len(names)
    for round_ in range(_ROUNDS):
        draws = rng.dirichlet(centre * len(names) * 0.6 * 1.8**round_ + 0.05, _DRAWS)
        gains = np.array(map_in_threads(gain, draws, run.threads))
        centre = draws[np.argsort(-gains, kind="stable")[:_KEPT]].mean(axis=0)
    return centre

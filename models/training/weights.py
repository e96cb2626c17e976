"""Learning both blends' weights on the validation rows."""

from dataclasses import replace

import numpy as np

from models.hybrid import Hybrid
from models.kernels.arrays import Floats
from models.kernels.parallel import serial_blas
from models.training.ranking import hedge_shares, learn_had, learn_shares, shortlist
from models.training.splits import Split
from models.training.validation import Validation

# A smaller weight changes nothing that can be measured, and at 0 a member costs a request nothing.
_SMALLEST_WEIGHT = 0.03
# Imagined rows that favour equal weights, so that a handful of real ones cannot decide.
_PRIOR_ROWS = 2


def learn_weights(hybrid: Hybrid, held: Split, threads: int) -> tuple[Hybrid, Validation]:
    """The hybrid with its weights, and the scores that they were learned from."""
    validation = Validation.measure(hybrid, held.train, held.validation, threads)
    rankers = hybrid.names("ranking")
    rankers += [name for name in ("popular", "trending") if name not in rankers]
    candidates = shortlist(hybrid, rankers, held, threads)
    with serial_blas():
        learned = hedge_shares(hybrid, rankers, learn_shares(hybrid, rankers, candidates), held, threads)
        calibration = learn_had(replace(hybrid, learned=learned), held, threads)
    learned = learned._replace(
        rating=rating_weights(hybrid.names("rating"), validation), calibration=calibration
    )
    return replace(hybrid, learned=learned), validation.with_lists(rankers, candidates, learned)


def rating_weights(names: list[str], validation: Validation) -> dict[str, float]:
    if not names:
        return {}
    weights = _least_squares(names, validation)
    weights = np.where(weights >= _SMALLEST_WEIGHT * weights.sum(), weights, 0.0)
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


def _least_squares(names: list[str], validation: Validation) -> Floats:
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

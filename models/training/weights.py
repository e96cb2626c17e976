"""Learning both blends' weights on the validation rows."""

from collections.abc import Callable

import numpy as np

from models.base import Run
from models.hybrid import Blends, Hybrid
from models.kernels.arrays import Bools, Floats
from models.kernels.parallel import map_in_threads
from models.metrics import ndcg
from models.training.splits import Protocol
from models.training.validation import Validation

# A smaller weight changes nothing that can be measured, and at 0 a member costs a request nothing.
_SMALLEST_WEIGHT = 0.03
# Imagined rows and users that favour the starting weights, so that a handful of real ones cannot decide.
_PRIOR_ROWS, _PRIOR_USERS = 2, 30
_TOLERATED_LOSS = 0.03
# Places past the tenth say more about which weights are better, with the same users.
_SEARCH_LENGTH = 20
_ROUNDS, _DRAWS, _KEPT = 6, 64, 10


def learn_weights(hybrid: Hybrid, validation: Validation, protocol: Protocol, run: Run) -> Blends:
    return Blends(
        _named(hybrid.names("rating"), _rating_weights(hybrid.names("rating"), validation)),
        _named(hybrid.names("ranking"), _ranking_weights(hybrid, validation, protocol, run)),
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


def _ranking_weights(hybrid: Hybrid, validation: Validation, protocol: Protocol, run: Run) -> Floats:
    names, relevant = hybrid.names("ranking"), validation.candidates.relevant
    # Until the data says otherwise, personal members count equally and the others only break ties.
    prior = np.array([1.0 if hybrid.model(name).config.personal else 0.2 for name in names])
    if len(names) < 2 or not len(relevant):
        return prior

    def gain(weights: Floats) -> float:
        found = validation.found(dict(zip(names, weights, strict=True)), _SEARCH_LENGTH)
        return float(ndcg(found, relevant).mean())

    best = _search(gain, np.ones(len(names), np.bool_), run)
    lasting = np.array([not getattr(hybrid.model(name).config, "recent", None) for name in names])
    if protocol == "latest" and lasting.any() and not lasting.all():
        # A user's latest rows mostly continue one visit, which flatters the members that follow the last few
        # items. Whoever returns later is served by the others, so lean on those as far as it costs little.
        steady, enough = _search(gain, lasting, run), (1 - _TOLERATED_LOSS) * gain(best)
        mixes = (best + share * (steady - best) for share in np.linspace(0.5, 0, 11))
        best = next(mix for mix in mixes if gain(mix) >= enough)
    return np.average([best, prior / prior.sum()], axis=0, weights=[len(relevant), _PRIOR_USERS])


def _search(gain: Callable[[Floats], float], allowed: Bools, run: Run) -> Floats:
    """The cross-entropy method: draw weights, move to the mean of the best, and draw closer.

    nDCG is a step function with many chance peaks, and a mean of good draws generalises better than the best.
    """
    rng = np.random.default_rng(run.seed)
    centre: Floats = allowed / allowed.sum()
    draws = np.zeros((_DRAWS, len(allowed)))
    for turn in range(_ROUNDS):
        draws[:, allowed] = rng.dirichlet(centre[allowed] * allowed.sum() * 0.6 * 1.8**turn + 0.05, _DRAWS)
        gains = np.array(map_in_threads(gain, draws, run.threads))
        centre = draws[np.argsort(-gains, kind="stable")[:_KEPT]].mean(axis=0)
    return centre

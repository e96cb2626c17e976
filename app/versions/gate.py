"""Whether a new version is fit to go live.

Its error is not compared with the live version's: on shuffled ratings a model that has learned nothing beats
one that learned the truth. What falls on bad data is its gain over the baselines.
"""

from collections.abc import Mapping
from typing import TypedDict

import numpy as np

from models.base import FitError
from models.data.profiles import Profiles
from models.hybrid import Blends, Hybrid
from models.kernels.arrays import Floats
from models.metrics import ndcg
from models.training.validation import Validation

_SHARE_TO_KEEP = 0.5
_CLEARLY = 2.0  # standard errors
# A standard error means little on fewer cases.
_FEWEST_CASES = 30
_PROBED_USERS = 8
_MEANINGS = {
    "mean": "Its gain in squared error over the mean rating",
    "bias": "Its gain in squared error over `bias`",
    "impersonal": "Its gain in nDCG over the better of `popular` and `trending`",
}


class Gain(TypedDict):
    value: float
    error: float  # standard


def require_finite(hybrid: Hybrid, profiles: Profiles) -> None:
    """Score every item for a few users, from the shortest history to the longest, trained and folded in."""
    by_length = np.argsort(np.diff(profiles.indptr))
    users = profiles.take(by_length[np.linspace(0, profiles.size - 1, _PROBED_USERS).astype(np.intp)])
    for name, model in hybrid.members.items():
        for batch in (users, users.as_changed()):
            if not np.isfinite(model.score_profiles(batch)).all():
                raise FitError(f"{name} gives scores that are not finite; check its parameters.")


def measure_gains(validation: Validation, learned: Blends) -> dict[str, Gain]:
    """The hybrid's gain over each baseline, on the validation rows."""
    gains = {}
    ratings = validation.ratings.astype(np.float64)
    if learned.rating and len(ratings) >= _FEWEST_CASES:
        losses = (validation.predicted(learned.rating) - ratings) ** 2
        for name, guesses in (("mean", ratings.mean()), ("bias", validation.predictions["bias"])):
            baseline = (guesses - ratings) ** 2
            # As a share of the baseline's loss, so that the scale of the ratings does not matter.
            gains[name] = _mean((baseline - losses) / (max(baseline.mean(), losses.mean()) or 1.0))
    relevant = validation.candidates.relevant
    if learned.ranking and len(relevant) >= _FEWEST_CASES:
        blends = learned.ranking, {"popular": 1.0}, {"trending": 1.0}
        ours, *impersonal = (ndcg(validation.found(weights), relevant) for weights in blends)
        # Over `popular` alone the gain swings tenfold with the week's releases, and says little of the data.
        gains["impersonal"] = _mean(ours - max(impersonal, key=np.mean))
    return gains


def objection(candidate: Mapping[str, Gain], live: Mapping[str, Gain]) -> str | None:
    """Why to hold the candidate back: a gain that the live version clearly had has clearly halved."""
    for name, meaning in _MEANINGS.items():
        if name in candidate and name in live:
            new, old = candidate[name], live[name]
            shortfall = _SHARE_TO_KEEP * old["value"] - new["value"]
            doubt = np.hypot(_SHARE_TO_KEEP * old["error"], new["error"])
            if old["value"] > _CLEARLY * old["error"] and shortfall > _CLEARLY * doubt:
                return (
                    f"{meaning} is {new['value']:.3f}, clearly under half the live version's "
                    f"{old['value']:.3f}. Check the data that arrived since; if it is sound, activate this "
                    "version by hand."
                )
    return None


def _mean(values: Floats) -> Gain:
    return {"value": float(values.mean()), "error": float(values.std(ddof=1) / np.sqrt(len(values)))}

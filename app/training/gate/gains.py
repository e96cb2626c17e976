"""A fit's gains over the baselines, and when one counts as lost.

Errors are not compared: on shuffled ratings a model that has learned nothing beats one that learned the
truth. What falls on bad data is its gain over the baselines.
"""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

import numpy as np

from models.hybrid import Blends
from models.kernels.arrays import Floats
from models.metrics import ndcg
from models.training.plan import Plan
from models.training.validation import Validation

# A standard error means little on fewer cases.
FEWEST_CASES = 30
_SHARE_TO_KEEP = 0.5
_CLEARLY = 2.0  # standard errors
# A lead over the best impersonal list comes and goes with the week's hits, by about this share of its nDCG.
_PASSING_LEAD = 0.25


class Gain(TypedDict):
    value: float
    error: float  # standard
    least: NotRequired[float]  # a smaller gain is not clear, however small its error


Gains = Mapping[str, Gain]


def measure_gains(validation: Validation, learned: Blends, plan: Plan) -> dict[str, Gain]:
    """The hybrid's gain over each baseline, on the validation rows. The resolved plan names its members."""
    gains = {}
    ratings = validation.ratings.astype(np.float64)
    if learned.rating and len(ratings) >= FEWEST_CASES:
        predicted = validation.predicted(learned.rating)
        for name, guesses in (("mean", ratings.mean()), ("bias", validation.predictions["bias"])):
            gains[name] = rating_gain(predicted, guesses, ratings)
    relevant = validation.candidates.relevant
    if learned.ranking and len(relevant) >= FEWEST_CASES:
        shared = {name for name, config in (plan.models or {}).items() if not config.personal}
        names = [name for name in validation.rankers if name in {"popular", "trending", *shared}]
        blends = learned.ranking, *({name: 1.0} for name in names)
        ours, *impersonal = (ndcg(validation.found(weights), relevant) for weights in blends)
        # Over `popular` alone the gain swings tenfold with the week's releases, and says little of the data.
        baseline = max(impersonal, key=np.mean)
        gains["impersonal"] = mean_gain(ours - baseline)
        gains["impersonal"]["least"] = _PASSING_LEAD * float(baseline.mean())
    return gains


def rating_gain(predicted: Floats, guesses: Floats | float, ratings: Floats) -> Gain:
    """In squared error, as a share of the larger one, so that the scale of the ratings does not matter."""
    losses, baseline = (predicted - ratings) ** 2, (guesses - ratings) ** 2
    return mean_gain((baseline - losses) / (max(baseline.mean(), losses.mean()) or 1.0))


def mean_gain(cases: Floats) -> Gain:
    return {"value": float(cases.mean()), "error": float(cases.std(ddof=1) / np.sqrt(len(cases)))}


def is_clear(gain: Gain) -> bool:
    return gain["value"] > max(_CLEARLY * gain["error"], gain.get("least", 0.0))


def lost(new: Gains, old: Gains) -> list[str]:
    """The names of the gains that were clear, and have clearly halved."""
    return [name for name in new if name in old and is_clear(old[name]) and _has_halved(new[name], old[name])]


def _has_halved(new: Gain, old: Gain) -> bool:
    shortfall = _SHARE_TO_KEEP * old["value"] - new["value"]
    return bool(shortfall > _CLEARLY * np.hypot(_SHARE_TO_KEEP * old["error"], new["error"]))

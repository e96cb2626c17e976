"""How grids and tuning compare fits on the validation rows."""

import numpy as np

from models.arrays import Floats
from models.evaluation.metrics import ndcg
from models.hybrid import Blends
from models.pipeline import Trial

Losses = dict[str, float]


def validation_losses(trial: Trial, blends: Blends | None = None) -> Losses:
    """RMSE and minus nDCG, at the learned weights by default, for each task that has validation rows."""
    metrics = trial.validation.metrics(blends or trial.hybrid.learned)
    return {task: each["rmse"] if task == "rating" else -each["ndcg"] for task, each in metrics.items()}


def gains_beyond_chance(start: Trial, rival: Trial) -> bool:
    """Whether the rival's hybrid gains, in some task, more than the standard error of that gain."""
    gains = (new - old for old, new in zip(_merits(start), _merits(rival), strict=True))
    return any(len(gain) > 1 and gain.mean() > gain.std(ddof=1) / np.sqrt(len(gain)) for gain in gains)


def _merits(trial: Trial) -> tuple[Floats, Floats]:
    """Minus the squared error of each rating, and the nDCG of each list."""
    validation, (rating, ranking) = trial.validation, trial.hybrid.learned
    errors = validation.predicted(rating) - validation.ratings
    return -(errors**2), ndcg(validation.found(ranking), validation.candidates.relevant)

"""How grids and tuning compare fits on the validation rows."""

import numpy as np

from models.hybrid import Blends
from models.kernels.arrays import Floats
from models.metrics import YARDSTICKS, ndcg
from models.training.fits import FirstFit

Losses = dict[str, float]


def validation_losses(fit: FirstFit, blends: Blends | None = None) -> Losses:
    """RMSE and minus nDCG, at the learned weights by default, for each task that has validation rows."""
    metrics = fit.validation.metrics(blends or fit.hybrid.learned)
    return {
        task: -direction * metrics[task][metric]
        for task, (metric, direction, _) in YARDSTICKS.items()
        if task in metrics
    }


def gains_beyond_chance(start: FirstFit, rival: FirstFit) -> bool:
    """Whether the rival's hybrid gains, in some task, more than the standard error of that gain."""
    gains = (new - old for old, new in zip(_merits(start), _merits(rival), strict=True))
    return any(len(gain) > 1 and gain.mean() > gain.std(ddof=1) / np.sqrt(len(gain)) for gain in gains)


def _merits(fit: FirstFit) -> tuple[Floats, Floats]:
    """Minus the squared error of each rating, and the nDCG of each list."""
    validation, (rating, ranking, _) = fit.validation, fit.hybrid.learned
    errors = validation.predicted(rating) - validation.ratings
    return -(errors**2), ndcg(validation.found(ranking), validation.candidates.relevant)

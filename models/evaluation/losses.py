"""The one number per task by which grids and tuning choose."""

from models.hybrid import Blends
from models.pipeline import Trial

Losses = dict[str, float]


def validation_losses(trial: Trial, blends: Blends | None = None) -> Losses:
    """RMSE and minus nDCG, at the learned weights by default, for each task that has validation rows."""
    metrics = trial.validation.metrics(blends or trial.hybrid.learned)
    return {task: each["rmse"] if task == "rating" else -each["ndcg"] for task, each in metrics.items()}

"""Rating and ranking metrics, as sums over rows and values per user, so that they can be resampled."""

from typing import NamedTuple

import numpy as np

from models.base import Task
from models.data.spec import FeedbackSpec
from models.kernels.arrays import Bools, Floats, Ints


class Yardstick(NamedTuple):
    """How a task is judged."""

    metric: str  # the one that leads
    direction: int  # the sign of a gain
    baseline: str  # the model to beat


YARDSTICKS: dict[Task, Yardstick] = {
    "rating": Yardstick("rmse", -1, "bias"),
    "ranking": Yardstick("ndcg", 1, "popular"),
}

# For each metric: 1 where higher is better, and -1 where lower is.
DIRECTIONS = {
    **dict.fromkeys(("mse", "rmse", "mae", "mape", "smape", "spread"), -1),
    **dict.fromkeys(("accuracy", "ndcg", "precision", "recall", "map", "mrr", "coverage", "novelty"), 1),
}


def rating_losses(predicted: Floats, actual: Floats, spec: FeedbackSpec) -> Floats:
    """Seven terms by rows, to be summed over any set of rows and given to `rating_metrics`.

    Predictions are clipped to the scale here. The terms are 1, the squared and the absolute error, whether
    the rating is not 0, the error as a share of the rating and of `(|r| + |p|) / 2`, and whether the
    prediction rounds to the rating's step of the scale.
    """
    p, r = spec.clip(predicted.astype(np.float64)), actual.astype(np.float64)
    error, size = np.abs(p - r), np.abs(r)
    same_step = np.floor((p - spec.low) / spec.step + 0.5) == np.floor((r - spec.low) / spec.step + 0.5)
    shares = _ratio(error, size), _ratio(2 * error, size + np.abs(p))
    return np.stack([np.ones_like(error), error**2, error, size > 0, *shares, same_step])


def rating_metrics(sums: Floats) -> dict[str, Floats]:
    """The six metrics from summed `rating_losses`, which run along the first axis. No rows give 0."""
    rows, squared, absolute, nonzero, share, symmetric_share, correct = sums
    mse = _ratio(squared, rows)
    return {
        "mse": mse,
        "rmse": np.sqrt(mse),
        "mae": _ratio(absolute, rows),
        "mape": 100 * _ratio(share, nonzero),
        "smape": 100 * _ratio(symmetric_share, rows),
        "accuracy": _ratio(correct, rows),
    }


def ndcg(found: Bools, relevant: Ints) -> Floats:
    """Each user's `sum found_p / log2(p + 1)` over places p, as a share of the best possible list's.

    `found` is users by k: whether that place holds a hit. `relevant` counts each user's held-out hits.
    """
    k = found.shape[1]
    return np.asarray(found @ _discounts(k) / best_gains(relevant, k))


def best_gains(relevant: Ints, k: int) -> Floats:
    """What nDCG divides by, for each user."""
    return np.cumsum(_discounts(k))[np.clip(relevant, 1, k) - 1]


def _discounts(k: int) -> Floats:
    return 1 / np.log2(np.arange(2, k + 2))


def ranking_metrics(found: Bools, relevant: Ints) -> dict[str, Floats]:
    """Each user's metrics at k, from what `ndcg` takes. Average precision divides by `min(relevant, k)`."""
    k = found.shape[1]
    places = np.arange(1, k + 1)
    so_far: Ints = np.cumsum(found, axis=1, dtype=np.int64)
    return {
        "ndcg": ndcg(found, relevant),
        "precision": so_far[:, -1] / k,
        "recall": _ratio(so_far[:, -1], relevant),
        "map": _ratio((found * so_far / places).sum(axis=1), np.minimum(relevant, k)),
        "mrr": (found / places).max(axis=1),
    }


def coverage(lists: Ints, n_items: int) -> float:
    """The share of the catalogue that is in some list. `lists` is users by k, with -1 in an empty place."""
    return len(np.unique(lists[lists >= 0])) / max(n_items, 1)


class Spread(NamedTuple):
    share: float  # of the lists that hold the commonest item
    item: int


def spread(lists: Ints) -> Spread:
    counts = np.bincount(lists[lists >= 0], minlength=1)
    return Spread(float(counts.max()) / max(len(lists), 1), int(counts.argmax()))


def novelty(lists: Ints, item_counts: Ints, n_users: int) -> Floats:
    """Each list's mean of `-log2(share of users who have the item)`, in bits, with counts raised by 1."""
    filled = lists >= 0
    bits = np.log2((n_users + 1) / (item_counts[lists] + 1))
    return _ratio((bits * filled).sum(axis=1), filled.sum(axis=1))


def _ratio(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    """0 where the divisor is."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0))

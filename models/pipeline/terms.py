"""One member's scores as the ranking blend adds them up: deviations from the user's average item."""

from typing import Any

import numpy as np

from models.base import Model
from models.kernels.arrays import Floats
from models.kernels.parallel import kernel

# Damping halves a score that is this many deviations from the average.
_HALVED_AT = np.float32(4)


def term(model: Model[Any], scores: Floats, damping: float, overwrite: bool = False) -> Floats:
    """`(1 - damping) * standardised scores + damping * standardised damped scores`, users by items.

    Scores have long tails, so that a few items would otherwise outweigh all that other members say. Counts
    are damped by their logarithm, and other scores by `z / (1 + |z| / 4)`. Neither changes their order.
    A model that is the same for everyone gets one row.
    """
    if model.scales_itself:
        return scores
    if model.same_for_everyone:
        scores = scores[:1]
    terms = np.array(scores, np.float32, order="C", copy=None if overwrite else True)
    _standardise(terms, np.float32(damping), model.config.counts)
    return terms


@kernel
def _standardise(scores: Floats, damping: np.float32, counts: bool) -> None:
    """The moments are over all items, before any filter, so that filters and pages never change a score."""
    damped = np.empty(scores.shape[1], np.float32)
    for user in range(len(scores) if scores.shape[1] else 0):
        row = scores[user]
        mean, scale = _moments(row)
        if damping == 0 or scale == 0:
            for item in range(len(row)):
                row[item] = (row[item] - mean) * scale
            continue
        if counts:
            for item in range(len(row)):
                damped[item] = np.log1p(row[item])
        else:
            for item in range(len(row)):
                deviations = (row[item] - mean) * scale
                damped[item] = deviations / (_HALVED_AT + abs(deviations))
        damped_mean, damped_scale = _moments(damped)
        scale, damped_scale = scale * (np.float32(1) - damping), damped_scale * damping
        for item in range(len(row)):
            row[item] = (row[item] - mean) * scale + (damped[item] - damped_mean) * damped_scale


@kernel
def _moments(row: Floats) -> tuple[np.float32, np.float32]:
    """The mean, and one over the deviation; 0 where the scores are all alike."""
    origin, first, second = row[0], 0.0, 0.0
    for item in range(len(row)):
        distance = np.float64(row[item] - origin)
        first += distance
        second += distance * distance
    variance = second / len(row) - (first / len(row)) ** 2
    mean = np.float32(origin + first / len(row))
    # A spread within rounding error is no spread.
    return mean, np.float32(1 / np.sqrt(variance) if variance > 1e-14 * mean * mean + 1e-60 else 0)

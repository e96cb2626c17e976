"""How alike two items, or two users, are in the eyes of the hybrid's members."""

from collections.abc import Sequence

import numpy as np

from models.base import Side
from models.hybrid import Hybrid
from models.kernels.arrays import Floats
from models.pipeline.scorers import FixedScores


def by_members(hybrid: Hybrid, names: Sequence[str], side: Side, row: int) -> FixedScores | None:
    """One member's own similarities to a trained row, or the mean of several members'. None without any."""
    found = {}
    for name in names:
        if (given := hybrid.model(name).similar(side, row)) is not None:
            alike = np.maximum(given, 0)
            alike[row] = 0
            if nearest := alike.max():
                found[name] = alike, nearest
    if len(found) <= 1:
        return next((FixedScores(name, alike) for name, (alike, _) in found.items()), None)
    # Kinds have no common scale, so each one's nearest counts as 1.
    scaled = [alike / (nearest * len(found)) for alike, nearest in found.values()]
    return FixedScores(" + ".join(found), sum(scaled[1:], scaled[0]))


def in_turn(measures: Sequence[Floats], width: int) -> Floats:
    """Each measure ranks the items that those before it found nothing for. Later ones are at most 1."""
    scores, ceiling = np.full(width, -np.inf, np.float32), 1.0
    for alike in measures:
        own = scores[: len(alike)]
        np.copyto(own, alike * ceiling, where=(alike > 0) & (own < 0))
        ceiling *= float(alike.min(where=alike > 0, initial=alike.max()))
    return scores

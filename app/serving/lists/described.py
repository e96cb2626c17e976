"""How alike the descriptions of items are."""

import numpy as np

from app.item_table import CATEGORIES
from app.serving.state.filters import matching
from app.serving.state.serving_state import ServingState
from models.pipeline.scorers import FixedScores
from models.related.fitted import CONTENT


def described_like(live: ServingState, column: int) -> FixedScores:
    """From 0 to 1: by content or, for an item newer than the version, the favourites of its categories."""
    catalogue = live.catalogue
    if live.loaded and column < catalogue.n_trained:
        found = FixedScores(CONTENT, live.loaded.version.content.similar(column))
    else:
        shared = matching(catalogue, CATEGORIES, [*catalogue.record(column).categories])
        found, favourites = FixedScores(CATEGORIES, shared / np.float32(2)), live.fallback().shares()
        found.scores[: len(favourites)] *= 1 + favourites
    found.scores[column] = 0
    return found

"""How alike the descriptions of items are."""

import numpy as np

from app.items.table import CATEGORIES
from app.serving.state.filters import matching
from app.serving.state.serving_state import ServingState
from models.pipeline.scorers import FixedScores
from models.related.fitted import CONTENT


def described_like(live: ServingState, column: int) -> FixedScores:
    """From 0 to 1, by content. For an item newer than the version, those of its own categories come first."""
    catalogue, content = live.catalogue, live.loaded and live.loaded.version.content
    alike = np.zeros(1, np.float32)
    if content and (column < catalogue.n_trained or column in catalogue.described.columns):
        alike = content.similar(column, catalogue.described)
        alike[column] = 0
    if column < catalogue.n_trained and content:
        return FixedScores(CONTENT, alike)
    # The version may know none of its terms, not even its categories. Then their favourites lead.
    scores = matching(catalogue, CATEGORIES, [*catalogue.record(column).categories]) / np.float32(2)
    if alike.any():
        scores[: len(alike)] += alike / 2
    else:
        favourites = live.fallback().shares()
        scores[: len(favourites)] *= 1 + favourites
    scores[column] = 0
    return FixedScores(CONTENT if alike.any() else CATEGORIES, scores)

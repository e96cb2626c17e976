"""The items that are chosen more than they used to be."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, Run
from models.baselines.popular import SharedScores, TrendingConfig
from models.data.dataset import Dataset

_LONGER = 10
# Added to both counts, so that the first few hits of a rare item are no rise.
_DAMPING = 3.0


class RisingConfig(Config):
    """The logarithm of an item's `trending` score over its usual one, which has ten times the half-life."""

    tasks = RANKING
    personal = False
    kind: Literal["rising"] = "rising"
    half_life_days: Annotated[float | None, Field(gt=0)] = None
    """The age at which a hit counts half for the present."""

    def fit(self, data: Dataset, run: Run) -> SharedScores:
        now = TrendingConfig(half_life_days=self.half_life_days).fit(data, run)
        half_life = getattr(now.config, "half_life_days", None)
        usual = TrendingConfig(half_life_days=half_life and _LONGER * half_life).fit(data, run).scores
        expected = usual * (now.scores.sum() / (usual.sum() or 1))
        config = self.model_copy(update={"half_life_days": half_life})
        return SharedScores(config, np.log((now.scores + _DAMPING) / (expected + _DAMPING)))

"""The items that people began to choose most recently."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, Run
from models.baselines.popular import SharedScores, TrendingConfig, dated_hits
from models.data.clock import Clock
from models.data.dataset import Dataset
from models.data.repeats import DAY


class NewestConfig(Config):
    """`-ln(age + grace_days)`, where an item's age is the number of days since its first hit.

    It makes up for the lead that older items have in every count. An item without a dated hit counts as old.
    """

    tasks = RANKING
    personal = False
    kind: Literal["newest"] = "newest"
    grace_days: Annotated[float | None, Field(gt=0)] = None
    """Items much younger than this all count as equally new."""

    def fit(self, data: Dataset, run: Run) -> SharedScores:
        grace = self.grace_days or getattr(TrendingConfig().fit(data, run).config, "half_life_days", None)
        items, times = dated_hits(data, first_time=True)
        present = data.spec.present
        clock = Clock.of(times, present)
        # One row with an absurd date must not stretch the scale.
        oldest = max(present - float(clock(np.array(data.span.start))), 0) if data.dated else 0.0
        ages = np.full(data.n_items, -1.0)
        np.maximum.at(ages, items, np.nan_to_num(present - clock(times), nan=oldest).clip(0, oldest))
        scores = -np.log(np.where(ages < 0, oldest, ages) / DAY + (grace or 1))
        return SharedScores(self.model_copy(update={"grace_days": grace}), scores.astype(np.float32))

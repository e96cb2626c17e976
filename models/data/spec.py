"""How rows of feedback are read: as ratings or events, on which scale, and which of them are hits."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models.data.clock import time_span
from models.data.interactions import NO_INTERACTIONS, Interactions
from models.kernels.arrays import Floats
from models.strict import Strict

Feedback = Literal["ratings", "implicit", "recency"]

MAX_RATING = 1e9
Rating = Annotated[float, Field(ge=-MAX_RATING, le=MAX_RATING)]

RECENCY_SCORES = 5
# A scale with more steps than this is continuous, and is judged in twentieths.
_MOST_STEPS = 100


class FeedbackOptions(Strict):
    """What the configuration says about reading rows. Training takes the rest from the data."""

    feedback: Feedback | Literal["auto"] = "auto"
    """What a row means. `auto` is `ratings` when any row has a value, else `implicit`."""
    rating_scale: tuple[Rating, Rating] | None = None
    """The lowest and highest rating, enforced on writes. `null` takes them from the data."""
    liked_from: Rating | None = None
    """The lowest rating that counts as a hit. `null` is the top quarter of the scale."""

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if self.rating_scale and self.rating_scale[0] >= self.rating_scale[1]:
            raise ValueError("rating_scale must be [low, high] with low below high")
        return self


@dataclass(frozen=True)
class FeedbackSpec:
    """How rows are read. A version keeps its spec, so that live writes are read as its own rows were."""

    feedback: Feedback
    low: float
    high: float
    step: float
    liked_from: float
    # An event that leaves its item in lists is a hit from this weight: a grocer's purchase, but not a view.
    hit_weight: float = 1.0
    recency_edges: tuple[float, ...] = ()
    # The clock for decay and for what is due, in Unix seconds; 0 without dates. Some rows are later than it.
    present: float = 0.0

    @classmethod
    def derive(
        cls,
        interactions: Interactions,
        feedback: Feedback | Literal["auto"] = "auto",
        scale: tuple[float, float] | None = None,
        liked_from: float | None = None,
        guests: Interactions = NO_INTERACTIONS,
    ) -> Self:
        """Fill in from the training rows whatever is not given."""
        rated = ~np.isnan(interactions.values)
        if feedback == "auto":
            feedback = "ratings" if rated.any() else "implicit"
        # Where views are all there is, views are the hits.
        hit_weight = (
            1.0 if interactions.seen.any() else min(1.0, float(interactions.weights.max(initial=0.0))) or 1.0
        )
        present = time_span((interactions.users, interactions.times), (guests.users, guests.times)).end
        if feedback == "recency":
            edges = _recency_edges(interactions)
            return cls(feedback, 1.0, float(RECENCY_SCORES), 1.0, 1.0, hit_weight, edges, present)
        levels = np.unique(interactions.values[rated]) if feedback == "ratings" else np.empty(0, np.float32)
        low, high = scale or ((_as_typed(levels[0]), _as_typed(levels[-1])) if len(levels) else (0.0, 1.0))
        step = _step(levels, low, high)
        if liked_from is None:
            # The top quarter of the scale: 4 on 1-5, 8 on 0-10.
            liked_from = min(high, low + step * float(np.ceil(0.75 * (high - low) / step - 1e-6)))
        return cls(feedback, low, high, step, liked_from, hit_weight, present=present)

    def clip(self, predictions: Floats) -> Floats:
        return np.clip(predictions, self.low, self.high)


def _as_typed(value: np.floating) -> float:
    """The decimal that a 32-bit float stands for: 3.3, not 3.299999952."""
    return float(str(value))


def _step(levels: Floats, low: float, high: float) -> float:
    if high <= low:
        return 1.0
    distances = np.append(levels[:: 1 + len(levels) // 1000], high).astype(np.float64) - low
    for steps in range(1, _MOST_STEPS + 1):
        step = (high - low) / steps
        if np.allclose(distances / step, np.round(distances / step), rtol=0, atol=1e-3):
            # Stars go by ones, also where nobody has given a 2 or a 4 yet.
            return 1.0 if step.is_integer() and high - low <= 10 else step
    return (high - low) / 20


def _recency_edges(interactions: Interactions) -> tuple[float, ...]:
    """The quintiles of each pair's latest date."""
    pairs = (interactions.users.astype(np.int64) << 32) | interactions.items
    order = np.argsort(pairs)
    latest = np.fmax.reduceat(interactions.times[order], np.flatnonzero(np.diff(pairs[order], prepend=-1)))
    dated = latest[~np.isnan(latest)]
    shares = np.arange(1, RECENCY_SCORES) / RECENCY_SCORES
    return tuple(np.quantile(dated, shares).tolist()) if len(dated) else ()

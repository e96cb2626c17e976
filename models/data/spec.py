"""How rows of feedback are read: as ratings or events, on which scale, and which of them are hits."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models.data.interactions import NO_INTERACTIONS, Interactions
from models.data.quorum import ends_by_user, time_span
from models.data.scale import ENOUGH_RATERS, find_scale, find_step
from models.kernels.arrays import Floats
from models.strict import Strict

Feedback = Literal["ratings", "implicit", "recency"]
ImplicitValues = Literal["strengths", "ratings"]

MAX_RATING = 1e9
Rating = Annotated[float, Field(ge=-MAX_RATING, le=MAX_RATING)]

RECENCY_SCORES = 5
# Lighter events are the hits until this share of the users, or this many, have done something that counts.
_SHARE_WITH_HITS, _ENOUGH_WITH_HITS = 0.1, 200


class FeedbackOptions(Strict):
    """What the configuration says about reading rows. Training takes the rest from the data."""

    feedback: Feedback | Literal["auto"] = "auto"
    """What a row means. `auto` is `ratings` once 20 users, or half of them, have rated, else `implicit`."""
    implicit_values: ImplicitValues = "strengths"
    """What a value is under `implicit`: a strength such as a play count, or a rating, for lists only."""
    rating_scale: tuple[Rating, Rating] | None = None
    """The lowest and highest rating, enforced on writes. `null` takes them from the data."""
    liked_from: Rating | None = None
    """The lowest rating that counts as a hit. `null` is the top quarter of the scale."""

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if self.rating_scale and self.rating_scale[0] >= self.rating_scale[1]:
            raise ValueError("rating_scale must be [low, high] with low below high")
        return self

    def decided(self, interactions: Interactions) -> Self:
        """These options with `auto` replaced. A few ratings in a log of events still say what is liked."""
        if self.feedback != "auto":
            return self
        raters, others = _count_users(interactions)
        if raters and raters >= min(ENOUGH_RATERS, others / 2):
            return self.model_copy(update={"feedback": "ratings"})
        return self.model_copy(update={"feedback": "implicit", "implicit_values": "ratings"})


AUTOMATIC = FeedbackOptions()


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
    implicit_values: ImplicitValues = "strengths"
    disliked_below: float = -np.inf  # a lower rating shows no interest in its item
    rating_limits: tuple[float, float] = (-np.inf, np.inf)  # a rating beyond them is read as the nearer one
    most_strength: float = np.inf  # of one entry

    @classmethod
    def derive(
        cls,
        interactions: Interactions,
        options: FeedbackOptions = AUTOMATIC,
        guests: Interactions = NO_INTERACTIONS,
    ) -> Self:
        """Fill in from the training rows whatever is not given."""
        options = options.decided(interactions)
        assert options.feedback != "auto"
        present = time_span((interactions.users, interactions.times), (guests.users, guests.times)).end
        spec = cls(options.feedback, 0.0, 1.0, 1.0, 1.0, _hit_weight(interactions), present=present)
        if options.feedback == "recency":
            return replace(
                spec, low=1.0, high=float(RECENCY_SCORES), recency_edges=_recency_edges(interactions)
            )
        if options.feedback == "implicit" and options.implicit_values == "strengths":
            return spec
        raters, others = _count_users(interactions)
        low, high = options.rating_scale or find_scale(
            interactions.users, interactions.values, raters <= others
        )
        step = find_step(interactions.values[~np.isnan(interactions.values)], low, high)
        liked_from = options.liked_from
        if liked_from is None:
            # The top quarter of the scale: 4 on 1-5, 8 on 0-10.
            liked_from = min(high, low + step * float(np.ceil(0.75 * (high - low) / step - 1e-6)))
        return replace(
            spec,
            low=low,
            high=high,
            step=step,
            liked_from=liked_from,
            implicit_values=options.implicit_values,
            disliked_below=min((low + high) / 2, liked_from),
            rating_limits=(low, high),
        )

    def clip(self, predictions: Floats) -> Floats:
        return np.clip(predictions, self.low, self.high)


def _count_users(interactions: Interactions) -> tuple[int, int]:
    """How many users have ratings, and how many have events."""
    is_event = np.isnan(interactions.values)
    raters, others = (np.bincount(interactions.users[rows]) for rows in (~is_event, is_event))
    return int(np.count_nonzero(raters)), int(np.count_nonzero(others))


def _hit_weight(interactions: Interactions) -> float:
    """1, unless lighter events are nearly all there is: then views, say, are the hits."""
    if interactions.seen.all():
        return 1.0
    levels = np.where(interactions.seen, np.float32(1), np.minimum(interactions.weights, 1))
    best = ends_by_user(interactions.users, np.where(interactions.weights > 0, levels, np.nan))[1]
    enough = min(max(2, int(_SHARE_WITH_HITS * len(best))), _ENOUGH_WITH_HITS, (len(best) + 1) // 2)
    return float(best[-enough]) if enough else 1.0


def _recency_edges(interactions: Interactions) -> tuple[float, ...]:
    """The quintiles of each pair's latest date."""
    pairs = (interactions.users.astype(np.int64) << 32) | interactions.items
    order = np.argsort(pairs)
    latest = np.fmax.reduceat(interactions.times[order], np.flatnonzero(np.diff(pairs[order], prepend=-1)))
    dated = latest[~np.isnan(latest)]
    shares = np.arange(1, RECENCY_SCORES) / RECENCY_SCORES
    return tuple(np.quantile(dated, shares).tolist()) if len(dated) else ()

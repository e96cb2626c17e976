"""The part of the configuration that decides what training does."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from models.base import Strict
from models.feedback import Feedback
from models.registry import MemberConfig

MAX_MEMBERS = 16
MAX_RATING = 1e9

SplitName = Literal["auto", "random", "time", "latest"]
Rating = Annotated[float, Field(ge=-MAX_RATING, le=MAX_RATING)]
MemberName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$")]
Members = Annotated[dict[MemberName, MemberConfig], Field(min_length=1, max_length=MAX_MEMBERS)]


class Evaluation(Strict):
    """How rows are held out."""

    split: SplitName = "auto"
    """For ranking: `random`, after a `time` cut, or each user's `latest`. Ratings always go at random."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Fixes the hold-outs and every fit."""


class Plan(Strict):
    """What to train, and how to read the rows."""

    feedback: Feedback | Literal["auto"] = "auto"
    """What a row means. `auto` is `ratings` when any row has a value, else `implicit`."""
    rating_scale: tuple[Rating, Rating] | None = None
    """The lowest and highest rating, enforced on writes. `null` takes them from the data."""
    liked_from: Rating | None = None
    """The lowest rating that counts as a hit. `null` is the top quarter of the scale."""
    evaluation: Evaluation = Evaluation()
    models: Members | None = None
    """The hybrid's members, under names of your choice. `null` is a set chosen from the data."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rating_scale and self.rating_scale[0] >= self.rating_scale[1]:
            raise ValueError("rating_scale must be [low, high] with low below high")
        if self.models and "hybrid" in self.models:
            raise ValueError("models: 'hybrid' names the blend; give the member another name")
        return self

"""The part of the configuration that decides what training does."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from models.data.spec import FeedbackOptions
from models.registry import MemberConfig
from models.strict import Strict

MAX_MEMBERS = 24

SplitName = Literal["auto", "random", "time", "latest"]
MemberName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$")]
Members = Annotated[dict[MemberName, MemberConfig], Field(min_length=1, max_length=MAX_MEMBERS)]


class Evaluation(Strict):
    """How rows are held out."""

    split: SplitName = "auto"
    """For ranking: `random`, after a `time` cut, or each user's `latest`. Ratings are always random."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Fixes the hold-outs and every fit."""


class Plan(FeedbackOptions):
    """What to train, and how to read the rows."""

    evaluation: Evaluation = Evaluation()
    models: Members | None = None
    """The hybrid's members, under names of your choice. `null` is a set chosen from the data."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.models and "hybrid" in self.models:
            raise ValueError("models: 'hybrid' names the blend; give the member another name")
        return self

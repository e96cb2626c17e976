"""What a study asks for: models, a grid over their parameters, and how rows are held out."""

from itertools import product
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from models.base import Config, Task
from models.data.spec import Feedback, Rating
from models.evaluation.tallies import EDGES
from models.pipeline.query import LIST_LENGTH
from models.registry import KINDS
from models.strict import Strict
from models.training.plan import Members, Plan, SplitName

MAX_GRID_POINTS = 100
DEFAULT_FOLDS = 5

Values = Annotated[list[bool | int | float | str | None], Field(min_length=1, max_length=MAX_GRID_POINTS)]


class Study(Strict):
    """A comparison of models that leaves the live version alone. What is left out is as configured."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"grid": {"mf": {"factors": [8, 32]}}, "folds": 5}]}
    )

    models: Members | None = None
    """The members, as in the configuration."""
    grid: dict[str, dict[str, Values] | Values] = Field(default={})
    """Values to try in every combination: `{"cf": {"neighbors": [10, 40]}}` for one model, or
    `{"neighbors": [10, 40]}` for each that has the parameter. Without `models`, a name is a kind."""
    split: SplitName | Literal["folds"] = "auto"
    """`auto` holds out rows as training does. The others test both tasks on the same rows."""
    folds: Annotated[int, Field(ge=2, le=20)] | None = None
    """Test on each of this many random parts in turn."""
    test_share: Annotated[float, Field(gt=0, le=0.9)] | None = None
    """The share that a `random`, `time` or `latest` split tests on; by default 0.2."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    k: Annotated[int, Field(ge=1, le=100)] = LIST_LENGTH
    """The length of the lists."""
    tasks: list[Task] = Field(default=["rating", "ranking"], min_length=1, max_length=2)
    """Leaving out `ranking` saves most of the time."""
    ranked_users: Annotated[int, Field(ge=1, le=1_000_000)] = 10_000
    """Lists are measured on a sample of at most this many users. An `auto` split has training's limit."""
    activity_edges: list[Annotated[int, Field(ge=1, le=10**9)]] = Field(default=list(EDGES), max_length=50)
    """Slices of users begin at these numbers of training items. New users have a slice of their own."""
    feedback: Feedback | Literal["auto"] | None = None
    rating_scale: tuple[Rating, Rating] | None = None
    liked_from: Rating | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.folds and self.split in ("time", "latest"):
            raise ValueError(f"folds are drawn at random, so they do not go with the split {self.split!r}")
        if self.n_folds > 1 and self.test_share:
            raise ValueError("folds set their own share: leave out test_share")
        try:
            self.plan(Plan())
        except ValidationError as error:
            raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
        for name, config in (self.members() or {}).items():
            if not config.tasks & set(self.tasks):
                raise ValueError(f"models.{name}: {config.kind} does none of the tasks {self.tasks}")
        self.grid_points()
        return self

    @property
    def n_folds(self) -> int:
        return self.folds or (DEFAULT_FOLDS if self.split == "folds" else 1)

    def members(self) -> dict[str, Config] | None:
        if self.models or not self.grid:
            return dict(self.models) if self.models else None
        for name in self.grid:
            if name not in KINDS:
                raise ValueError(f"grid.{name}: add `models`, or name a kind: {', '.join(KINDS)}")
        return {name: KINDS[name](kind=name) for name in self.grid}

    def plan(self, configured: Plan) -> Plan:
        """The configured plan with what the study sets."""
        evaluation = configured.evaluation
        if self.seed is not None:
            evaluation = evaluation.model_copy(update={"seed": self.seed})
        given = {name: getattr(self, name) for name in ("feedback", "rating_scale", "liked_from")}
        given |= {"models": self.members(), "evaluation": evaluation}
        return Plan(**dict(configured) | {name: value for name, value in given.items() if value is not None})

    def grid_points(self) -> dict[str, dict[str, Config]]:
        """For each member that the grid varies, its configs under names such as `cf(neighbors=10)`."""
        members = self.members() or {}
        axes: dict[str, dict[str, list[Any]]] = {}
        for key, given in self.grid.items():
            if isinstance(given, dict):
                found = {key: given} if key in members else {}
            else:
                found = {
                    name: {key: given} for name, each in members.items() if key in type(each).model_fields
                }
            if not found:
                raise ValueError(f"grid.{key}: no model has this name, or a parameter of this name")
            for name, values in found.items():
                axes[name] = axes.get(name, {}) | values
        size = sum(prod(map(len, each.values())) for each in axes.values())
        if size > MAX_GRID_POINTS:
            raise ValueError(
                f"grid: it has {size} points, and a study takes {MAX_GRID_POINTS}; split it in two"
            )
        return {name: _points(name, members[name], each) for name, each in axes.items() if each}


def _points(name: str, base: Config, axes: dict[str, list[Any]]) -> dict[str, Config]:
    points = {}
    for values in product(*axes.values()):
        changes = dict(zip(axes, values, strict=True))
        label = ", ".join(f"{parameter}={value}" for parameter, value in changes.items())
        try:
            points[f"{name}({label})"] = base.model_validate(base.model_dump(exclude_unset=True) | changes)
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, ('grid', name, *first['loc'])))}: {first['msg']}") from None
    return points

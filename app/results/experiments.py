"""Starting and stopping experiments."""

import secrets
from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator
from pydantic.config import JsonDict

from app.db.control.experiments import (
    Experiment,
    Metric,
    add_experiment,
    end_experiment,
    list_experiments,
    read_experiment,
)
from app.db.control.list_checks import check_options
from app.db.control.state import advance, read_configuration
from app.db.core.database import Connection
from app.errors import Conflict, Invalid
from app.list_options import Scenario, Slug, overlaid
from app.records import Name, now
from models.strict import Strict

MAX_ARMS = 10
UNDECIDED = "undecided"

_EXAMPLE: JsonDict = {
    "name": "bestsellers",
    "scenario": "home",
    "arms": {"control": {}, "b": {"model": "popular"}},
}


class Arm(Scenario):
    """List options. Each replaces the scenario's option of the same name."""

    share: Annotated[float, Field(strict=True, gt=0, le=1e6)] | None = None
    """Its share of the users, from 0 to 1. Arms without a share divide the rest equally."""


class ExperimentRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    name: Slug
    scenario: Slug
    goal: Name = "purchase"
    """The event that counts as a conversion, in any case or spelling, or `rating` for any rating."""
    metric: Metric = "conversion"
    """What the verdict goes by: the share of users who convert, or the `value` of goal events per user."""
    arms: Annotated[dict[Slug, Arm], Field(min_length=2, max_length=MAX_ARMS)]
    """The first is the control."""

    @model_validator(mode="after")
    def _check_arms(self) -> Self:
        if UNDECIDED in self.arms:
            raise ValueError(f"arms: {UNDECIDED!r} is a verdict; give the arm another name")
        if min(self.shares) <= 0:
            raise ValueError("arms: the shares leave nothing for the arms without one; give each a share")
        return self

    @property
    def shares(self) -> list[float]:
        given = [arm.share for arm in self.arms.values()]
        total = sum(filter(None, given))
        if all(given):
            return [share / total for share in given if share]
        return [share or (1 - total) / given.count(None) for share in given]


class StopRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{}, {"keep": "b"}]})

    keep: Slug | None = None
    """An arm whose options become the scenario's."""


def start(connection: Connection, request: ExperimentRequest) -> Experiment:
    configuration = read_configuration(connection)
    configuration.scenario(request.scenario)
    for other in list_experiments(connection):
        if other.name == request.name:
            raise Conflict(f"There is already an experiment {other.name!r}. Choose another name.", "name")
        if other.scenario == request.scenario and not other.stopped_at:
            raise Conflict(f"{other.name!r} is running on {other.scenario!r}. Stop it first.", "scenario")
    arms = []
    for (name, arm), share in zip(request.arms.items(), request.shares, strict=True):
        check_options(connection, configuration, arm, f"arms.{name}")
        arms.append({"name": name, "share": share, "options": arm.model_dump(mode="json", exclude={"share"})})
    experiment = Experiment(
        request.name, request.scenario, request.goal, request.metric, arms, secrets.token_hex(8), now()
    )
    add_experiment(connection, experiment)
    return experiment


def stop(connection: Connection, name: str, keep: str | None) -> Experiment:
    """Stopping again changes nothing, unless it names an arm to keep."""
    experiment = read_experiment(connection, name)
    if keep is not None:
        arms = {arm["name"]: arm["options"] for arm in experiment.arms}
        if keep not in arms:
            raise Invalid(f"keep: {keep!r} is none of the arms: {', '.join(arms)}.", "keep")
        configuration = read_configuration(connection)
        kept = overlaid(configuration.scenario(experiment.scenario).model_dump(mode="json"), arms[keep])
        # The arm was checked when it started, and what has gone since is passed over as it was then.
        scenarios = configuration.chosen["scenarios"] | {experiment.scenario: kept}
        advance(connection, configuration=configuration.patched({"scenarios": scenarios}).chosen)
    end_experiment(connection, name, experiment.stopped_at or now(), keep or experiment.kept)
    return read_experiment(connection, name)

"""An experiment's figures, and what can be concluded from them."""

from datetime import datetime
from functools import partial
from typing import Literal

from app.db.control.experiments import Experiment, Metric
from app.db.core.database import Connection
from app.db.reads.results import Outcomes, read_outcomes
from app.events import same_name
from app.list_options import Scenario
from app.records import Reply, from_micros
from app.results import sequential
from app.results.experiments import UNDECIDED
from app.results.sequential import Sample


class ArmResult(Reply):
    """Every interval is at 95%, stays valid however often it is looked at, and is null with too few users."""

    options: Scenario
    share: float
    """Its planned part of the users."""
    users: int
    """Those who have been shown a list."""
    size_as_planned: bool
    """False if chance cannot explain how far `users` is from the planned share."""
    conversions: int
    """The users with a goal event since their first list."""
    conversion: float
    conversion_interval: tuple[float, float] | None
    value: float
    value_per_user: float
    value_per_user_interval: tuple[float, float] | None
    difference: float | None
    """The experiment's metric for this arm, less the control's. Null for the control."""
    difference_interval: tuple[float, float] | None


class ExperimentReply(Reply):
    name: str
    scenario: str
    goal: str
    metric: Metric
    status: Literal["running", "stopped"]
    started_at: datetime | None
    stopped_at: datetime | None
    kept: str | None
    """The arm whose options became the scenario's."""
    verdict: str
    """The arm that is clearly better than every other, or `undecided`."""
    conclusion: str
    """What can be concluded, in a sentence."""
    arms: dict[str, ArmResult]


def judge(connection: Connection, experiment: Experiment) -> ExperimentReply:
    outcomes = read_outcomes(connection, experiment, partial(same_name, experiment.goal))
    samples = [_sample(each, experiment.metric) for each in outcomes]
    arms = {
        arm["name"]: _arm(experiment, outcomes, samples, place) for place, arm in enumerate(experiment.arms)
    }
    best = sequential.winner(samples) if all(arm.size_as_planned for arm in arms.values()) else None
    verdict = UNDECIDED if best is None else list(arms)[best]
    return ExperimentReply(
        name=experiment.name,
        scenario=experiment.scenario,
        goal=experiment.goal,
        metric=experiment.metric,
        status="stopped" if experiment.stopped_at else "running",
        started_at=from_micros(experiment.started_at),
        stopped_at=from_micros(experiment.stopped_at) if experiment.stopped_at else None,
        kept=experiment.kept,
        verdict=verdict,
        conclusion=_conclusion(experiment, arms, verdict),
        arms=arms,
    )


def _sample(outcomes: Outcomes, metric: Metric) -> Sample:
    users, converted, value, squares = outcomes
    return (
        Sample(users, converted, converted, converted)
        if metric == "conversion"
        else Sample(users, converted, value, squares)
    )


def _arm(experiment: Experiment, outcomes: list[Outcomes], samples: list[Sample], place: int) -> ArmResult:
    arm, own, count = experiment.arms[place], outcomes[place], len(outcomes)
    converted, spent = _sample(own, "conversion"), _sample(own, "value")
    rates = sequential.mean_interval(converted)
    everyone = sum(each.users for each in outcomes)
    return ArmResult(
        options=arm["options"],
        share=arm["share"],
        users=own.users,
        size_as_planned=sequential.is_planned_size(own.users, everyone, arm["share"], count),
        conversions=own.converted,
        conversion=converted.mean,
        conversion_interval=rates and (max(rates[0], 0.0), min(rates[1], 1.0)),
        value=own.value,
        value_per_user=spent.mean,
        value_per_user_interval=sequential.mean_interval(spent),
        difference=samples[place].mean - samples[0].mean if place else None,
        difference_interval=sequential.difference_interval(samples[place], samples[0], count)
        if place
        else None,
    )


def _conclusion(experiment: Experiment, arms: dict[str, ArmResult], verdict: str) -> str:
    if uneven := [name for name, arm in arms.items() if not arm.size_as_planned]:
        return (
            f"Nothing can be concluded, because the size of {' and '.join(uneven)} is not as planned: "
            "check that every user's lists reach Medley under one id, whatever their arm."
        )
    control, *others = arms
    by_value = experiment.metric == "value"
    measure = "value per user" if by_value else "conversion"
    if verdict != UNDECIDED:
        figures = {
            name: f"{arm.value_per_user:,.2f}" if by_value else f"{arm.conversion:.1%}"
            for name, arm in arms.items()
        }
        rest = " and ".join(f"{figure} in {name}" for name, figure in figures.items() if name != verdict)
        return f"{verdict} is clearly best, with a {measure} of {figures[verdict]} against {rest}."
    intervals = {name: interval for name in others if (interval := arms[name].difference_interval)}
    if len(intervals) < len(others):
        return (
            f"There is too little data to say: it takes {sequential.FEWEST_USERS} users in each arm, and "
            f"{sequential.FEWEST_CONVERSIONS} of them with the event {experiment.goal!r}."
        )
    if by_value and not any(arm.value for arm in arms.values()):
        return f"Nothing can be concluded, because no event {experiment.goal!r} has a value."
    scale, unit = (1, "") if by_value else (100, " percentage points")
    ranges = " and ".join(
        f"of {name} differs by {scale * low:+,.2f} to {scale * high:+,.2f}{unit}"
        for name, (low, high) in intervals.items()
    )
    return f"No arm is clearly best: compared with {control}, the {measure} {ranges}."

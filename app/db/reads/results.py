"""What lists have led to: by day and scenario, and by the arm of an experiment."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from app.db.control.experiments import Experiment
from app.db.counters import ATTRIBUTED, EVENTS_BY_DAY, LISTS, RATING, VALUE, VALUE_UNITS, starting
from app.db.tables import events, exposures, ratings, tallies, users


class Count(NamedTuple):
    series: str  # LISTS, ATTRIBUTED or VALUE
    scenario: str  # empty for the lists that had none
    event: str
    day: int  # from 1970
    total: float


class Outcomes(NamedTuple):
    """Of one arm's users."""

    users: int = 0
    converted: int = 0
    value: float = 0.0
    squared_values: float = 0.0


def read_counts(connection: Connection, first_day: float, last_day: float) -> Iterator[Count]:
    for series in (LISTS, ATTRIBUTED, VALUE):
        chosen = starting(series) & tallies.c.bucket.between(first_day, last_day) & (tallies.c.total != 0)
        for name, day, total in connection.execute(select(tallies).where(chosen)):
            scenario, _, event = name.removeprefix(series).partition(":")
            yield Count(series, scenario, event, int(day), total / VALUE_UNITS if series == VALUE else total)


def read_outcomes(
    connection: Connection, experiment: Experiment, is_goal: Callable[[str], bool]
) -> list[Outcomes]:
    """By arm. A goal event counts from the user's first list to the experiment's end, whatever led to it."""
    goals = ratings if is_goal(RATING) else events
    enrolled = exposures.c.experiment == experiment.name
    counted = (goals.c.user_key == users.c.key) & (goals.c.time >= exposures.c.time)
    if goals is events:
        stored = connection.scalars(select(tallies.c.series).where(starting(EVENTS_BY_DAY)).distinct())
        names = [name for series in stored if is_goal(name := series.removeprefix(EVENTS_BY_DAY))]
        counted &= events.c.event.in_(names)
    if experiment.stopped_at:
        enrolled &= exposures.c.time <= experiment.stopped_at
        counted &= goals.c.time <= experiment.stopped_at
    # NULL for a user with no goal event. A quantity of 0 is no purchase.
    spent = select(func.sum(func.coalesce(goals.c.value, 0.0))).where(
        counted, func.coalesce(goals.c.quantity, 1) != 0
    )
    by_user = (
        select(exposures.c.arm, spent.scalar_subquery().label("value"))
        .select_from(exposures.outerjoin(users, users.c.id == exposures.c.user_id))
        .where(enrolled)
        .cte()
        .prefix_with("MATERIALIZED")
    )
    value = by_user.c.value
    # PostgreSQL refuses a product that is too small for a float.
    square = case((func.abs(value) > 1e-100, value * value))
    sums = func.count(), func.count(value), func.sum(value), func.sum(square)
    outcomes = [Outcomes()] * len(experiment.arms)
    for arm, *totals in connection.execute(select(by_user.c.arm, *sums).group_by(by_user.c.arm)):
        outcomes[arm] = Outcomes._make(total or 0 for total in totals)
    return outcomes

"""Lists served, and the events and money attributed to them, by day and scenario."""

import datetime
from collections import defaultdict

from app.db.control.state import read_configuration
from app.db.core.database import Connection
from app.db.counters import ATTRIBUTED, LISTS
from app.db.reads.results import Count, read_counts
from app.events import EventRules
from app.records import Reply

_EPOCH = datetime.date(1970, 1, 1)


class Totals(Reply):
    lists: int
    """Lists served."""
    events: dict[str, int]
    """The rows that came back with such a list's `attribution`, by event. A rating counts as `rating`."""
    value: float
    """The `value` of the purchases among them, less that of the returns."""


class DailyResult(Totals):
    day: datetime.date
    """In UTC. A row counts on its own day, which may be later than the list's."""
    scenario: str | None
    """`null` for the lists that were asked for without one."""


class Results(Reply):
    results: list[DailyResult]
    """The oldest day first."""
    total: Totals


def daily_results(
    connection: Connection,
    scenario: str | None = None,
    since: datetime.date | None = None,
    until: datetime.date | None = None,
) -> Results:
    first, last = ((day - _EPOCH).days for day in (since or datetime.date.min, until or datetime.date.max))
    rules = read_configuration(connection).event_rules
    counts = [count for count in read_counts(connection, first, last) if scenario in (None, count.scenario)]
    groups = defaultdict(list)
    for count in counts:
        groups[count.day, count.scenario].append(count)
    results = [
        DailyResult(
            day=_EPOCH + datetime.timedelta(day), scenario=name or None, **dict(_totals(group, rules))
        )
        for (day, name), group in sorted(groups.items())
    ]
    return Results(results=results, total=_totals(counts, rules))


def totals_by_scenario(connection: Connection) -> dict[str, Totals]:
    """Over all days, for the scenarios that are stored and, under an empty name, for no scenario."""
    configuration = read_configuration(connection)
    groups: dict[str, list[Count]] = {name: [] for name in ("", *configuration.scenarios)}
    for count in read_counts(connection, -1e9, 1e9):
        groups.get(count.scenario, []).append(count)
    return {name: _totals(counts, configuration.event_rules) for name, counts in groups.items()}


def _totals(counts: list[Count], rules: EventRules) -> Totals:
    lists, events, value = 0, defaultdict[str, int](int), 0.0
    for series, _, event, _, total in counts:
        if series == LISTS:
            lists += int(total)
        elif series == ATTRIBUTED:
            events[event] += int(total)
        elif (meaning := rules.meaning(event)).sign < 0:
            value -= abs(total)
        # Analytics tools also give a value to views and carts, which is no money earned.
        elif meaning.weight >= 1 or (meaning.seen and meaning.weight > 0):
            value += total
    return Totals(lists=lists, events=events, value=round(value, 3))

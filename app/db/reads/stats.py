"""What is stored, in figures. Feedback is counted from its tallies, never from its rows."""

import datetime
from collections import Counter
from typing import Literal

import numpy as np
from sqlalchemy import Connection, func, select

from app.db.counters import BY_VALUE, EVENTS_BY_DAY, GUEST_LINES, OF_FEEDBACK, RATINGS_BY_DAY, UNDATED_DAY
from app.db.tables import GRAPHS, items, tallies, users
from app.records import Reply

Period = Literal["day", "month", "year"]

# As many as a chart can show.
_MOST_BARS = 40
_MOST_PERIODS = 400
_MOST_EVENT_NAMES = 100
_UNITS: dict[Period, str] = {"day": "datetime64[D]", "month": "datetime64[M]", "year": "datetime64[Y]"}


class Bar(Reply):
    """The ratings from `low` to `high`, which are equal unless the scale has over 40 values."""

    low: float
    high: float
    count: int


class Activity(Reply):
    start: datetime.date
    """The period's first day, in UTC."""
    ratings: int
    events: int


class Stats(Reply):
    users: int
    items: int
    ratings: int
    events: int
    guest_lines: int
    """The events that have an order and no user."""
    trust: int
    links: int
    undated: int
    """The ratings and events without a time, which `activity` leaves out."""
    events_by_name: dict[str, int]
    """The 100 most frequent."""
    spread: list[Bar]
    """Ratings by value, to three significant digits."""
    period: Period
    """The finest for which `activity` has at most 400 entries."""
    activity: list[Activity]
    """Every period from the first dated row to the last."""


def read_stats(connection: Connection) -> Stats:
    by_value, names = Counter[float](), Counter[str]()
    ratings, events = Counter[int](), Counter[int]()
    guest_lines = 0
    for series, bucket, total in connection.execute(select(tallies).where(OF_FEEDBACK, tallies.c.total > 0)):
        if series == BY_VALUE:
            by_value[bucket] = total
        elif series == RATINGS_BY_DAY:
            ratings[int(bucket)] = total
        elif series == GUEST_LINES:
            guest_lines = total
        else:
            events[int(bucket)] += total
            names[series.removeprefix(EVENTS_BY_DAY)] += total
    sizes = {
        name: connection.execute(select(func.count()).select_from(table)).scalar_one()
        for name, table in {"users": users, "items": items, **GRAPHS}.items()
    }
    undated = ratings.pop(UNDATED_DAY, 0) + events.pop(UNDATED_DAY, 0)
    period, activity = _activity(ratings, events)
    return Stats(
        **sizes,
        ratings=by_value.total(),
        events=names.total(),
        guest_lines=guest_lines,
        undated=undated,
        events_by_name=dict(names.most_common(_MOST_EVENT_NAMES)),
        spread=_spread(by_value),
        period=period,
        activity=activity,
    )


def _spread(by_value: Counter[float]) -> list[Bar]:
    if len(by_value) <= _MOST_BARS:
        return [Bar(low=value, high=value, count=count) for value, count in sorted(by_value.items())]
    counts, edges = np.histogram(list(by_value), _MOST_BARS // 2, weights=list(by_value.values()))
    return [Bar(low=edges[bar], high=edges[bar + 1], count=int(count)) for bar, count in enumerate(counts)]


def _activity(ratings: Counter[int], events: Counter[int]) -> tuple[Period, list[Activity]]:
    """The counters go by Unix day."""
    if not (days := list(ratings.keys() | events.keys())):
        return "day", []
    dates = np.array(days, _UNITS["day"])
    fitting = (
        name for name, unit in _UNITS.items() if np.ptp(dates.astype(unit).astype(int)) < _MOST_PERIODS
    )
    period: Period = next(fitting, "year")
    periods = dates.astype(_UNITS[period])
    places = (periods - periods.min()).astype(int)
    sums = (np.bincount(places, [counter[day] for day in days]) for counter in (ratings, events))
    return period, [
        Activity(start=(periods.min() + place).item(), ratings=int(rated), events=int(happened))
        for place, (rated, happened) in enumerate(zip(*sums, strict=True))
    ]

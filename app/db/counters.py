"""Running counts: ratings by value and by day, events by name and day, and what lists have led to."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, func, select

from app.attribution import scenario_of
from app.db.core.bulk import upsert_rows
from app.db.tables import tallies
from app.records import DAY, UNDATED

BY_VALUE = "values"
RATINGS_BY_DAY = "ratings"
EVENTS_BY_DAY = "events:"  # followed by the event's name
GUEST_LINES = "guests"  # one bucket; they are among the events too
LISTS = "lists:"  # followed by the scenario
ATTRIBUTED, VALUE = "attributed:", "value:"  # followed by the scenario, a colon and the event's name
RATING = "rating"  # what results and experiments call a rating among the events
VALUE_UNITS = 1_000  # money is counted in thousandths, so that taking a row away is exact
_MOST_VALUE = 1e10  # of one row, or the totals could overflow
UNDATED_DAY = UNDATED // DAY

Column = NDArray[Any]


def starting(prefix: str) -> ColumnElement[bool]:
    """The series with a prefix that ends in a colon, as a range that the primary key serves."""
    return (tallies.c.series >= prefix) & (tallies.c.series < f"{prefix[:-1]};")


OF_FEEDBACK = starting(EVENTS_BY_DAY) | tallies.c.series.in_([BY_VALUE, RATINGS_BY_DAY, GUEST_LINES])


class Tally:
    """Gathers what one write adds (`sign` 1) and takes away (-1)."""

    def __init__(self) -> None:
        self._changes: Counter[tuple[str, float]] = Counter()

    def count(self, rows: Mapping[str, Column], sign: int) -> None:
        """Every row that is added, replaced or deleted passes here, in columns named as in its table.

        A column that is missing is empty in all of the rows, and so guests' lines have no `user_key`.
        """
        days = rows["time"] // DAY
        if "attribution" in rows:
            self._attribute(rows, days, sign)
        if "rating" in rows:
            for value, count in _counted(rows["rating"]):
                # Three digits keep every usual scale exact, and bound the buckets of a continuous one.
                self._changes[BY_VALUE, float(f"{value:.3g}") + 0.0] += sign * count
            for day, count in _counted(days):
                self._changes[RATINGS_BY_DAY, day] += sign * count
            return
        for (name, day), count in Counter(zip(rows["event"].tolist(), days.tolist(), strict=True)).items():
            self._changes[EVENTS_BY_DAY + name, day] += sign * count
        if "user_key" not in rows:
            self._changes[GUEST_LINES, 0] += sign * len(days)

    def lists(self, scenario: str, day: int, count: int) -> None:
        self._changes[LISTS + scenario, day] += count

    def store(self, connection: Connection) -> None:
        """A bucket that falls to zero keeps its row, so readers ask for totals above zero."""
        if rows := [(*bucket, change) for bucket, change in self._changes.items() if change]:
            columns = dict(zip(tallies.c.keys(), zip(*rows, strict=True), strict=True))
            upsert_rows(connection, tallies, columns, add=True)

    def _attribute(self, rows: Mapping[str, Column], days: Column, sign: int) -> None:
        for row in np.flatnonzero(rows["attribution"].astype(np.bool_) & (days != UNDATED_DAY)).tolist():
            if (scenario := scenario_of(rows["attribution"][row])) is None:
                continue
            name, day = f"{scenario}:{rows['event'][row] if 'event' in rows else RATING}", int(days[row])
            self._changes[ATTRIBUTED + name, day] += sign
            if "value" in rows and abs(value := rows["value"][row] or 0) <= _MOST_VALUE:
                self._changes[VALUE + name, day] += sign * round(value * VALUE_UNITS)


def _counted(values: Column) -> Iterator[tuple[float, int]]:
    distinct, counts = np.unique(values, return_counts=True)
    return zip(distinct.tolist(), counts.tolist(), strict=True)


def has_undated_events(connection: Connection) -> bool:
    undated = tallies.c.bucket == UNDATED_DAY, tallies.c.series != RATINGS_BY_DAY, tallies.c.total > 0
    return connection.scalar(select(tallies.c.total).where(*undated).limit(1)) is not None


def feedback_totals(connection: Connection) -> tuple[int, int]:
    """How many ratings and how many events are stored."""
    query = select(tallies.c.series, func.sum(tallies.c.total)).where(OF_FEEDBACK).group_by(tallies.c.series)
    totals = {series: int(total) for series, total in connection.execute(query)}
    events = sum(total for series, total in totals.items() if series.startswith(EVENTS_BY_DAY))
    return totals.get(RATINGS_BY_DAY, 0), events

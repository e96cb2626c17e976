"""Running counts of feedback: ratings by value and by day, and events by name and day."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from app.db.core.bulk import upsert_rows
from app.db.tables import tallies
from app.records import DAY, UNDATED

BY_VALUE = "values"
RATINGS_BY_DAY = "ratings"
EVENTS_BY_DAY = "events:"  # followed by the event's name
GUEST_LINES = "guests"  # one bucket; they are among the events too
UNDATED_DAY = UNDATED // DAY

Column = NDArray[Any]


class Tally:
    """Gathers what one write adds (`sign` 1) and takes away (-1)."""

    def __init__(self) -> None:
        self._changes: Counter[tuple[str, float]] = Counter()

    def count(self, rows: Mapping[str, Column], sign: int) -> None:
        """Every row that is added, replaced or deleted passes here, in columns named as in its table.

        A column that is missing is empty in all of the rows, and so guests' lines have no `user_key`.
        """
        days = rows["time"] // DAY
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

    def store(self, connection: Connection) -> None:
        """A bucket that falls to zero keeps its row, so readers ask for totals above zero."""
        if rows := [(*bucket, change) for bucket, change in self._changes.items() if change]:
            columns = dict(zip(tallies.c.keys(), zip(*rows, strict=True), strict=True))
            upsert_rows(connection, tallies, columns, add=True)


def _counted(values: Column) -> Iterator[tuple[float, int]]:
    distinct, counts = np.unique(values, return_counts=True)
    return zip(distinct.tolist(), counts.tolist(), strict=True)


def feedback_totals(connection: Connection) -> tuple[int, int]:
    """How many ratings and how many events are stored."""
    query = select(tallies.c.series, func.sum(tallies.c.total)).group_by(tallies.c.series)
    totals = {series: int(total) for series, total in connection.execute(query)}
    events = sum(total for series, total in totals.items() if series.startswith(EVENTS_BY_DAY))
    return totals.get(RATINGS_BY_DAY, 0), events

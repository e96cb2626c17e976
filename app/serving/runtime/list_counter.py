"""Counts the lists that are served, in memory, so that no request has to write."""

import threading
from collections import Counter
from time import time_ns
from typing import TypeVar

from app.attribution import attribution_for
from app.db.core.database import Database
from app.db.counters import Tally
from app.db.writes.exposures import add_exposures, first_exposures
from app.records import DAY
from app.serving.replies import Labels
from app.serving.scenarios import Origin

Reply = TypeVar("Reply", bound=Labels)

# While the database is out of reach. Users past this are counted from a later list.
_MOST_WAITING_USERS = 500_000


class ListCounter:
    """Safe from any thread. A crash loses what was counted since the last `flush`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock, self._flushing = threading.Lock(), threading.Lock()
        self._lists: Counter[tuple[str, int]] = Counter()  # by scenario and day
        self._shown: dict[tuple[str, str], tuple[int, int]] = {}

    def served(self, reply: Reply, origin: Origin, user: str | None) -> Reply:
        """Mark a list with where it came from and, unless it is a preview, count it."""
        reply["attribution"], time = attribution_for(origin.scenario), time_ns() // 1_000
        if origin.experiment:
            reply["experiment"] = {"name": origin.experiment, "arm": origin.arm_name}
        if origin.is_preview:
            return reply
        with self._lock:
            self._lists[origin.scenario, time // DAY] += 1
            if origin.experiment and user is not None and len(self._shown) < _MOST_WAITING_USERS:
                self._shown.setdefault((origin.experiment, user), (origin.arm, time))
        return reply

    def flush(self) -> None:
        """Store what has been counted. If that fails, it is kept for the next call."""
        with self._flushing:
            with self._lock:
                lists, shown, self._lists, self._shown = self._lists, self._shown, Counter(), {}
            try:
                if lists:
                    self._store(lists, shown)
            except Exception:
                with self._lock:
                    self._lists += lists
                    self._shown |= shown
                raise

    def _store(self, lists: Counter[tuple[str, int]], shown: dict[tuple[str, str], tuple[int, int]]) -> None:
        # Most users have been counted before, and finding that out needs no lock.
        with self._database.read() as connection:
            first = first_exposures(connection, shown)
        tally = Tally()
        for (scenario, day), count in lists.items():
            tally.lists(scenario, day, count)
        with self._database.write() as connection:
            tally.store(connection)
            add_exposures(connection, first)

"""What stands in for a model until there is one: a count of some of the feedback, made in SQL."""

import threading
import time

import numpy as np

from app.db.control.state import read_state
from app.db.core.database import Database
from app.db.reads.serving import Sample, read_sample
from app.serving.state.catalogue import Catalogue
from models.pipeline.scorers import FixedScores

# A count that takes longer than this is kept for a while, so that counting takes a twentieth of the time.
_CHEAP_SECONDS = 0.02
_REST = 20


class PopularityFallback:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._sample = Sample({}, None)
        self._counted = np.empty((2, 0), np.int64)
        self._changed_rows = -1
        self._kept_until = 0.0

    def popularity(self, catalogue: Catalogue) -> FixedScores:
        self._refresh()
        keys, counts = self._counted
        columns = catalogue.columns(keys)
        scores = np.zeros(catalogue.width, np.float32)
        scores[columns[columns >= 0]] = counts[columns >= 0]
        return FixedScores("popular", scores)

    def ratings(self) -> tuple[float, float, float] | None:
        """The mean, the lowest and the highest, if there are any."""
        self._refresh()
        return self._sample.ratings

    def _refresh(self) -> None:
        with self._lock:
            started = time.monotonic()
            if started < self._kept_until:
                return
            with self._database.read() as connection:
                state = read_state(connection)
                if state.changed_rows == self._changed_rows:
                    return
                self._sample = read_sample(connection, state.configuration.event_rules)
                self._changed_rows = state.changed_rows
            self._counted = np.array(
                [list(self._sample.counts), list(self._sample.counts.values())], np.int64
            )
            seconds = time.monotonic() - started
            self._kept_until = started + _REST * (seconds - _CHEAP_SECONDS)

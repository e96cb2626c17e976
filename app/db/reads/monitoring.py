"""The figures that monitoring asks for. None of them scans a large table."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from app.db.control.state import read_state
from app.db.control.versions import VersionRow, first_erasure_since, list_versions, undeleted_versions
from app.db.counters import feedback_totals
from app.db.tables import jobs


@dataclass(frozen=True)
class JobGroup:
    kind: str
    status: str
    count: int
    first_created_at: float  # Unix seconds
    last_finished_at: float | None


@dataclass(frozen=True)
class Gauges:
    ratings: int
    events: int
    version: VersionRow | None  # the active one
    held_back: bool  # whether the newest version is
    undeleted: int  # versions whose folders should be gone
    jobs: list[JobGroup]


def read_gauges(connection: Connection) -> Gauges:
    """Needs a `Database.snapshot` connection, or the active version could go between two reads."""
    state, rows = read_state(connection), list_versions(connection)
    # Counted here too, since a trainer that is down deletes nothing.
    limit = time.time() - state.configuration.retrain.erasure_seconds
    overdue = sum((first_erasure_since(connection, row) or limit) < limit for row in rows)
    group = (jobs.c.kind, jobs.c.status)
    groups = select(*group, func.count(), func.min(jobs.c.created_at), func.max(jobs.c.finished_at))
    return Gauges(
        *feedback_totals(connection),
        version=next((row for row in rows if row.name == state.active_version), None),
        held_back=any(row.status == "held_back" for row in rows[:1]),
        undeleted=overdue + len(undeleted_versions(connection)),
        jobs=[JobGroup(*row) for row in connection.execute(groups.group_by(*group))],
    )

"""The figures that monitoring asks for. None of them scans a large table."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from app.db.jobs import jobs
from app.db.state import read_state
from app.db.tallies import feedback_totals
from app.db.versions import VersionRow, read_version


@dataclass(frozen=True)
class JobGroup:
    kind: str
    status: str
    count: int
    first_created_at: float  # Unix seconds
    last_finished_at: float | None


@dataclass(frozen=True)
class Vitals:
    ratings: int
    events: int
    version: VersionRow | None  # the active one
    jobs: list[JobGroup]


def read_vitals(connection: Connection) -> Vitals:
    """Needs a `Database.snapshot` connection, or the active version could go between two reads."""
    active = read_state(connection).active_version
    group = (jobs.c.kind, jobs.c.status)
    groups = select(*group, func.count(), func.min(jobs.c.created_at), func.max(jobs.c.finished_at))
    return Vitals(
        *feedback_totals(connection),
        version=read_version(connection, active) if active else None,
        jobs=[JobGroup(*row) for row in connection.execute(groups.group_by(*group))],
    )

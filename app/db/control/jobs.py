"""Background work as rows. A trainer holds a job by a lease, and its attempt number is the fence.

Changes need a `Database.write` connection.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    delete,
    func,
    insert,
    select,
    text,
    update,
)

from app.db.tables import jobs
from app.errors import Conflict, NotFound

Kind = Literal["train", "evaluate", "import"]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
# Each lane runs one job at a time: two fits never compete for memory, and no import waits for a fit.
Lane = Literal["fits", "imports"]
Progress = Callable[[float, str], None]  # takes the share done and the stage; may raise `Cancelled`

LANES: dict[Lane, tuple[Kind, ...]] = {"fits": ("train", "evaluate"), "imports": ("import",)}
UNFINISHED: tuple[Status, ...] = ("queued", "running")
LEASE_SECONDS = 10.0
MAX_LAPSES = 3


class Cancelled(Exception):
    """The job was cancelled, or has passed to another trainer."""


@dataclass(frozen=True)
class Job:
    id: int
    kind: Kind
    status: Status
    parameters: dict[str, Any]
    progress: float
    stage: str | None
    result: dict[str, Any] | None
    error: str | None
    transient: bool  # the failure lay in the circumstances, such as a full disk, and not in the job
    cancel_requested: bool
    attempt: int
    created_at: float  # Unix seconds
    started_at: float | None
    finished_at: float | None


_READ = select(*(jobs.c[field.name] for field in fields(Job)))
_LET_GO = {"lane": None, "lease_until": None}
_QUEUED_AGAIN = {"status": "queued", "progress": 0.0, "stage": None, "started_at": None}


def enqueue(connection: Connection, kind: Kind, parameters: dict[str, Any]) -> Job:
    row = {"kind": kind, "status": "queued", "parameters": parameters, "created_at": time.time()}
    key: Any = connection.execute(insert(jobs), row).inserted_primary_key
    return read_job(connection, key.id)


def read_job(connection: Connection, job_id: int) -> Job:
    row = connection.execute(_READ.where(jobs.c.id == job_id)).first()
    if row is None:
        raise NotFound(f"There is no job {job_id}. GET /jobs lists the recent ones.")
    return Job(*row)


def list_jobs(
    connection: Connection,
    limit: int,
    kind: Kind | None = None,
    status: Status | None = None,
    before: int | None = None,
) -> list[Job]:
    """Newest first."""
    query = _READ.order_by(jobs.c.id.desc()).limit(limit)
    if kind:
        query = query.where(jobs.c.kind == kind)
    if status:
        query = query.where(jobs.c.status == status)
    if before is not None:
        query = query.where(jobs.c.id < before)
    return [Job(*row) for row in connection.execute(query)]


def set_parameters(connection: Connection, job: Job, parameters: dict[str, Any]) -> Job:
    _change(connection, jobs.c.id == job.id, parameters=parameters)
    return read_job(connection, job.id)


def cancel(connection: Connection, job_id: int) -> Job:
    """A running import is only asked to stop: once its file is accepted, it goes on to the end."""
    job = read_job(connection, job_id)
    if job.status in ("succeeded", "failed"):
        raise Conflict(f"Job {job_id} has already {job.status}, so there is nothing to cancel.")
    unfinished = (jobs.c.id == job_id) & jobs.c.status.in_(UNFINISHED)
    _change(connection, unfinished, cancel_requested=True)
    if (job.kind, job.status) != ("import", "running"):
        _change(connection, unfinished, status="cancelled", finished_at=time.time())
    return read_job(connection, job_id)


def is_claimable(connection: Connection, lane: Lane) -> bool:
    """Whether `claim` may have something to do. It takes no lock, so an idle trainer can keep asking."""
    lease = connection.scalar(select(jobs.c.lease_until).where(jobs.c.lane == lane))
    return _next_in(connection, lane) is not None if lease is None else lease < _clock(connection)


def claim(connection: Connection, lane: Lane, up_to: int | None = None) -> Job | None:
    """Take the lane's oldest waiting job, unless the lane is busy or that job is newer than `up_to`."""
    now = _clock(connection)
    _take_back(connection, (jobs.c.lane == lane) & (jobs.c.lease_until < now))
    job_id = _next_in(connection, lane)
    if job_id is None or job_id > (up_to or job_id) or is_busy(connection, lane):
        return None
    claimed = _change(
        connection,
        (jobs.c.id == job_id) & (jobs.c.status == "queued"),
        status="running",
        attempt=jobs.c.attempt + 1,
        lane=lane,
        lease_until=now + LEASE_SECONDS,
        started_at=time.time(),
    )
    return read_job(connection, job_id) if claimed else None


def is_busy(connection: Connection, lane: Lane) -> bool:
    return connection.scalar(select(jobs.c.id).where(jobs.c.lane == lane)) is not None


def heartbeat(connection: Connection, job: Job, progress: float, stage: str | None) -> None:
    lease = _clock(connection) + LEASE_SECONDS
    _change(connection, _held(job), lease_until=lease, progress=progress, stage=stage)


def finish(connection: Connection, job: Job, status: Status, **outcome: Any) -> bool:
    """Record the `result`, or the `error` and if it is `transient`. False if the job is no longer ours."""
    if status == "succeeded":
        outcome |= {"progress": 1.0, "stage": None}
    return _change(connection, _held(job), status=status, finished_at=time.time(), **outcome, **_LET_GO)


def release(connection: Connection, job: Job, lapsed: bool = False) -> None:
    """Free the lane. An unfinished job waits for its next attempt."""
    attempt = (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt)
    _take_back(connection, attempt, lapsed)


def prune(connection: Connection, keep: int) -> None:
    """Forget finished jobs but for the newest `keep` of each kind."""
    place = func.row_number().over(partition_by=jobs.c.kind, order_by=jobs.c.id.desc()).label("place")
    ranked = select(jobs.c.id, place).subquery()
    _forget(connection, jobs.c.id.in_(select(ranked.c.id).where(ranked.c.place > keep)))


def forget_imports(connection: Connection, before: float) -> None:
    """Their results and errors quote rows of the file."""
    _forget(connection, (jobs.c.kind == "import") & (jobs.c.created_at < before))


def _forget(connection: Connection, which: ColumnElement[bool]) -> None:
    connection.execute(delete(jobs).where(which, jobs.c.status.not_in(UNFINISHED), jobs.c.lane.is_(None)))


def _take_back(connection: Connection, which: ColumnElement[bool], lapsed: bool = True) -> None:
    running = which & (jobs.c.status == "running")
    if lapsed:
        _change(connection, running, lapses=jobs.c.lapses + 1)
        error = f"Its process died {MAX_LAPSES} times. The usual cause is too little memory."
        given_up = running & (jobs.c.lapses >= MAX_LAPSES)
        _change(connection, given_up, status="failed", error=error, finished_at=time.time())
    _change(connection, running, **_QUEUED_AGAIN)
    _change(connection, which, **_LET_GO)


def _next_in(connection: Connection, lane: Lane) -> int | None:
    waiting = select(func.min(jobs.c.id)).where(jobs.c.status == "queued", jobs.c.kind.in_(LANES[lane]))
    job_id: int | None = connection.scalar(waiting)
    return job_id


def _held(job: Job) -> ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt) & (jobs.c.status == "running")


def _change(connection: Connection, which: ColumnElement[bool], **values: Any) -> bool:
    return connection.execute(update(jobs).where(which).values(values)).rowcount > 0


def _clock(connection: Connection) -> float:
    """Leases go by the database's clock, since hosts' clocks differ."""
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.execute(text("SELECT extract(epoch FROM clock_timestamp())")).scalar_one())

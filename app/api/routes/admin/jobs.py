"""Routes that start training, and follow or cancel background work."""

from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict

from app.api.http.routing import create_router
from app.api.routes.dependencies import ServiceDep
from app.db.control import jobs
from app.db.control.jobs import Job, Kind, Status
from app.db.control.versions import Trigger
from app.versions.schedule import TrainRequest, request_training

_LARGEST_ID = 2**63 - 1

router = create_router("jobs")

JobId = Annotated[int, Path(ge=1, le=_LARGEST_ID)]


class JobReply(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True,
        json_schema_extra={
            "examples": [
                {
                    "id": 7,
                    "kind": "train",
                    "status": "running",
                    "progress": 0.62,
                    "stage": "fitting on all rows",
                    "trigger": "request",
                    "error": None,
                    "warning": None,
                    "result": None,
                    "attempts": 1,
                    "created_at": "2026-03-01T12:00:00Z",
                    "started_at": "2026-03-01T12:00:01Z",
                    "finished_at": None,
                }
            ]
        },
    )

    id: int
    kind: Kind
    status: Status
    progress: float
    """From 0 to 1."""
    stage: str | None
    trigger: Trigger | None
    """Why a training run was started."""
    error: str | None
    warning: str | None
    """Why a training run's version was held back or, for a requested run, why the one before it was."""
    result: dict[str, Any] | None
    """The version of a training run, the report of a study, or the counts of an import."""
    attempts: int
    """More than 1 if a trainer stopped or died during the job."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, job: Job) -> Self:
        result = job.result if job.kind == "train" and job.result else {}
        warning = result.get("reason") or result.get("warning") or job.parameters.get("warning")
        return cls.model_validate(
            vars(job)
            | {"trigger": job.parameters.get("trigger"), "attempts": job.attempt, "warning": warning}
        )


class JobList(BaseModel):
    jobs: list[JobReply]


@router.post("/train", status_code=202)
def train(service: ServiceDep, body: TrainRequest | None = None) -> JobReply:
    """Train a version, which goes live if it passes its checks. Requests close together share one job."""
    body = body or TrainRequest()
    job = request_training(
        service.database, body.tune_seconds or 0.0, unless_held_back=body.unless_held_back, force=body.force
    )
    return JobReply.of(job)


@router.get("/jobs")
def list_jobs(
    service: ServiceDep,
    kind: Kind | None = None,
    status: Status | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
    before: Annotated[
        int | None, Query(ge=1, le=_LARGEST_ID, description="Only lower ids, for paging.")
    ] = None,
) -> JobList:
    """The latest jobs, newest first."""
    with service.database.read() as connection:
        return JobList(
            jobs=[JobReply.of(job) for job in jobs.list_jobs(connection, limit, kind, status, before)]
        )


@router.get("/jobs/{id}")
def get_job(service: ServiceDep, id: JobId) -> JobReply:
    """A job's progress, and its result once it has ended."""
    with service.database.read() as connection:
        return JobReply.of(jobs.read_job(connection, id))


@router.delete("/jobs/{id}")
def cancel_job(service: ServiceDep, id: JobId) -> JobReply:
    """Cancel a job. A running import stops within moments, unless its file has been accepted."""
    with service.database.write() as connection:
        return JobReply.of(jobs.cancel(connection, id))

"""Routes that list the trained versions and choose the live one."""

from datetime import datetime
from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, ConfigDict

from app.api.http.routing import create_router
from app.api.routes.dependencies import ServiceDep
from app.db.control import versions
from app.db.control.versions import Status, Trigger
from app.versions.activation import activate
from app.versions.status import Retraining, TrainingStatus

router = create_router("versions")


class VersionReply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    version: str
    active: bool
    status: Status
    reason: str | None
    """Why it is held back or unreadable, or a warning about one that went live."""
    trigger: Trigger
    job_id: int
    created_at: datetime
    activated_at: datetime | None
    delete_by: datetime | None
    """Set when it holds the rows of a user who has since been erased."""
    rows: int
    users: int
    items: int
    members: list[str]
    rmse: float | None
    """This and `ndcg` are the hybrid's, from the version's report."""
    ndcg: float | None
    seconds: float
    bytes: int


class VersionList(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True,
        json_schema_extra={
            "examples": [
                {"active": None, "retraining": "automatic", "changed_rows": 0, "error": None, "versions": []}
            ]
        },
    )

    active: str | None
    retraining: Retraining
    """`paused` after a rollback, until you train, change the configuration or activate the newest version."""
    changed_rows: int
    """Since the newest version was trained."""
    error: str | None
    """Why the last training run failed, if it did."""
    versions: list[VersionReply]


@router.get("/models")
def list_versions(service: ServiceDep) -> VersionList:
    """The versions that are kept, newest first."""
    with service.database.snapshot() as connection:
        training = TrainingStatus.read(connection)
        erasures = [versions.first_erasure_since(connection, row) for row in training.versions]
    active, grace = training.state.active_version, training.state.configuration.retrain.erasure_seconds
    return VersionList(
        active=active,
        retraining=training.retraining,
        changed_rows=training.changed_rows,
        error=next((job.error for job in training.runs if job.finished_at), None),
        versions=[
            VersionReply.model_validate(
                vars(row)
                | row.summary
                | {
                    "version": row.name,
                    "active": row.name == active,
                    "delete_by": erasure and erasure + grace,
                }
            )
            for row, erasure in zip(training.versions, erasures, strict=True)
        ],
    )


@router.post("/models/{version}/activate")
def activate_version(service: ServiceDep, version: Annotated[str, Path(pattern=r"^[\w.-]+$")]) -> VersionList:
    """Roll back, or let a version that was held back go live."""
    activate(service, version)
    return list_versions(service)

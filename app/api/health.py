"""Probes for a load balancer or an orchestrator."""

from typing import Literal

from pydantic import BaseModel

from app.api.dependencies import RecommenderDep
from app.api.routing import create_router
from app.errors import Unavailable

router = create_router("operations")


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/health")
async def health() -> Health:
    """200 while the process is alive, whatever the state of the database."""
    return Health(status="ok")


@router.get("/ready")
def ready(recommender: RecommenderDep) -> Health:
    """200 once this process answers at full speed, also with no model yet."""
    if not recommender.ready:
        raise Unavailable("Medley is still warming up.")
    return Health(status="ok")

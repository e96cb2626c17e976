"""What a load balancer, an orchestrator or Prometheus asks."""

from typing import Literal

from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from app.api.http import metrics
from app.api.http.routing import create_router
from app.api.routes.dependencies import RecommenderDep, ServiceDep
from app.db.control.state import read_state
from app.errors import Unavailable

router = create_router("operations")


class Health(BaseModel):
    status: Literal["ok"]


class Readiness(Health):
    model: Literal["live", "none", "unreadable"] = Field(
        description="With no live model, lists are fallbacks. An unreadable model is trained again."
    )


@router.get("/health")
async def check_health() -> Health:
    """200 while the process is alive, whatever the state of the database."""
    return Health(status="ok")


@router.get("/ready")
def check_ready(service: ServiceDep, recommender: RecommenderDep) -> Readiness:
    """200 once this process answers at full speed, also with no model yet; 503 while the database is away."""
    try:
        with service.database.read() as connection:
            active = read_state(connection).active_version
    except Unavailable as error:
        # This route needs no key, and the driver's own words name the database's host and user.
        raise Unavailable("The database is unavailable. The log has the cause.") from error
    if not recommender.ready:
        raise Unavailable("Medley is still warming up.")
    return Readiness(status="ok", model="unreadable" if recommender.problem else "live" if active else "none")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: ServiceDep) -> PlainTextResponse:
    """Metrics in Prometheus's text format, over all the workers of this server."""
    return PlainTextResponse(metrics.render(service.database), media_type=CONTENT_TYPE_PLAIN_0_0_4)

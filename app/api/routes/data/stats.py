"""The route for figures about the stored data."""

from app.api.http.routing import create_router
from app.api.routes.dependencies import ServiceDep
from app.db.reads.stats import Stats, read_stats

router = create_router("stats")


@router.get("/stats")
def get_stats(service: ServiceDep) -> Stats:
    """Exact counts, the spread of ratings, and activity over time."""
    with service.database.snapshot() as connection:
        return read_stats(connection)

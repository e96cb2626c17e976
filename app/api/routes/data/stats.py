"""Routes for figures about the stored data."""

from app.api.http.routing import create_router
from app.api.routes.dependencies import ServiceDep
from app.db.control.state import read_state
from app.db.reads.stats import Stats, read_stats
from app.records import Reply

router = create_router("stats")


class Revision(Reply):
    revision: int


@router.get("/revision")
def get_revision(service: ServiceDep) -> Revision:
    """A number that rises when the live version, the pins, the configuration or the catalogue changes."""
    with service.database.read() as connection:
        return Revision(revision=read_state(connection).revision)


@router.get("/stats")
def get_stats(service: ServiceDep) -> Stats:
    """Exact counts, the spread of ratings, and activity over time."""
    with service.database.snapshot() as connection:
        return read_stats(connection)

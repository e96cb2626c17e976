"""Routes for trust between users and links between items, which work alike."""

from typing import Annotated

from pydantic import Field

from app.api.http.routing import create_router
from app.api.routes.dependencies import ServiceDep
from app.api.routes.parameters import PAGE_SIZE, Batch, Cursor, Limit
from app.db.reads.listing import EdgePage, page_edges
from app.db.writes.counts import Counts
from app.db.writes.graphs import delete_edge, upsert_edges
from app.records import Edge, Graph, UrlId
from models.strict import Strict

router = create_router("graphs")


class EdgeBatch(Strict):
    edges: Annotated[Batch[Edge], Field(examples=[[{"source": "1", "target": "2", "weight": 1}]])]


def _add_routes(graph: Graph, between: str) -> None:
    @router.post(
        f"/{graph}",
        name=f"add_{graph}",
        description=f"Store up to 10,000 edges between {between}. A pair keeps its last weight.",
    )
    def add(batch: EdgeBatch, service: ServiceDep) -> Counts:
        with service.database.write() as connection:
            return upsert_edges(connection, graph, batch.edges)

    @router.get(f"/{graph}", name=f"list_{graph}", description=f"Edges between {between}, by source.")
    def page(
        service: ServiceDep,
        source: UrlId | None = None,
        target: UrlId | None = None,
        limit: Limit = PAGE_SIZE,
        cursor: Cursor = None,
    ) -> EdgePage:
        with service.database.snapshot() as connection:
            return page_edges(connection, graph, source, target, limit, cursor)

    @router.delete(f"/{graph}", name=f"delete_{graph}", description="Remove one edge.", status_code=204)
    def remove(source: UrlId, target: UrlId, service: ServiceDep) -> None:
        with service.database.write() as connection:
            delete_edge(connection, graph, source, target)


_add_routes("trust", between="users")
_add_routes("links", between="items")

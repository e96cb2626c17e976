"""Routes for ratings and events."""

from typing import Annotated, Literal

from fastapi import Query, Request, Response
from pydantic import Field

from app.api.http.fast_route import JsonText, create_direct_router
from app.api.routes.dependencies import ServiceDep, get_service
from app.api.routes.parameters import PAGE_SIZE, Batch, Cursor, Limit
from app.db.reads.listing import FeedbackPage, Kind, page_feedback, page_latest
from app.db.writes.feedback import FeedbackCounts, write_requests
from app.db.writes.removal import Deleted, delete_feedback, delete_guest_lines
from app.errors import Invalid
from app.records import FeedbackRow, UrlId
from models.strict import Strict

router = create_direct_router("ratings")

_EXAMPLE = [{"user": "1", "item": "42", "rating": 4.5}, {"user": "1", "item": "7", "event": "purchase"}]


class FeedbackBatch(Strict):
    ratings: Annotated[Batch[FeedbackRow], Field(examples=[_EXAMPLE])]


@router.post("/ratings", response_model=FeedbackCounts)
async def add_ratings(request: Request, batch: FeedbackBatch) -> Response:
    """Store up to 10,000 ratings and events, all or nothing.

    The reply comes once they are on disk, and the next list reflects them. Users and items are created on
    first mention. Of a user's ratings of one item the latest is kept.
    """
    counts = await get_service(request).database.group_commit.submit(write_requests, batch.ratings)
    return JsonText(counts.model_dump_json().encode())


@router.get("/ratings")
def list_ratings(
    service: ServiceDep,
    user: UrlId | None = None,
    item: UrlId | None = None,
    order: Annotated[UrlId | None, Query(description="Slow on a large database without `user`.")] = None,
    kind: Annotated[Kind | None, Query(description="Only ratings, or only events.")] = None,
    sort: Annotated[Literal["item", "latest"], Query(description="`latest` needs `user`.")] = "item",
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> FeedbackPage:
    """Ratings and events, by user and then by item, with guests' lines last; or one user's latest first."""
    with service.database.snapshot() as connection:
        if sort == "item":
            return page_feedback(connection, user, item, kind, limit, cursor, order)
        if user:
            return page_latest(connection, user, item, kind, limit, cursor, order)
    raise Invalid("sort=latest lists one user's rows, so give user too.", "user")


@router.delete("/ratings")
def delete_ratings(
    service: ServiceDep,
    item: UrlId,
    user: UrlId | None = None,
    order: Annotated[UrlId | None, Query(description="A guest's order, in place of `user`.")] = None,
) -> Deleted:
    """Forget one user's rating of one item and their events on it, or a guest's lines of one item."""
    with service.database.write() as connection:
        if user and not order:
            return delete_feedback(connection, user, item)
        if order and not user:
            return delete_guest_lines(connection, order, item)
    raise Invalid("Give either user or, for a guest's lines, order.", "user")

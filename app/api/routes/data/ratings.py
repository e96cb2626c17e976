"""Routes for ratings and events."""

from asyncio import wrap_future
from functools import partial
from typing import Annotated

from fastapi import Query
from pydantic import Field

from app.api.http.routing import create_router
from app.api.routes.dependencies import ServiceDep
from app.api.routes.parameters import PAGE_SIZE, Batch, Cursor, Limit
from app.db.reads.listing import FeedbackPage, Kind, page_feedback
from app.db.writes.feedback import FeedbackCounts, write_feedback
from app.db.writes.removal import Deleted, delete_feedback
from app.records import FeedbackRow, UrlId
from models.strict import Strict

router = create_router("ratings")

_EXAMPLE = [{"user": "1", "item": "42", "rating": 4.5}, {"user": "1", "item": "7", "event": "purchase"}]


class FeedbackBatch(Strict):
    ratings: Annotated[Batch[FeedbackRow], Field(examples=[_EXAMPLE])]


@router.post("/ratings")
async def add_ratings(batch: FeedbackBatch, service: ServiceDep) -> FeedbackCounts:
    """Store up to 10,000 ratings and events, all or nothing.

    The reply comes once they are on disk, and the next list reflects them. Users and items are created on
    first mention. Of a user's ratings of one item the latest is kept.
    """
    return await wrap_future(
        service.database.group_commit.submit(partial(write_feedback, rows=batch.ratings))
    )


@router.get("/ratings")
def list_ratings(
    service: ServiceDep,
    user: UrlId | None = None,
    item: UrlId | None = None,
    order: Annotated[UrlId | None, Query(description="Slow on a large database without `user`.")] = None,
    kind: Annotated[Kind | None, Query(description="Only ratings, or only events.")] = None,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> FeedbackPage:
    """Ratings and events, by user and then by item. Guests' lines come last."""
    with service.database.snapshot() as connection:
        return page_feedback(connection, user, item, kind, limit, cursor, order)


@router.delete("/ratings")
def delete_ratings(user: UrlId, item: UrlId, service: ServiceDep) -> Deleted:
    """Forget one user's rating of one item, and their events on it."""
    with service.database.write() as connection:
        return delete_feedback(connection, user, item)

"""The parameters that the routes for stored data share."""

from typing import Annotated, TypeVar

from fastapi import Path, Query
from pydantic import Field

from app.errors import Invalid
from app.records import MAX_BATCH, UrlId

Row = TypeVar("Row")

PAGE_SIZE = 100

Batch = Annotated[list[Row], Field(max_length=MAX_BATCH)]
Limit = Annotated[int, Query(ge=1, le=MAX_BATCH, description="The most rows on one page.")]
Cursor = Annotated[str | None, Query(max_length=2_000, description="`next` of the previous page.")]
IdInPath = Annotated[
    UrlId, Path(description="Percent-encoded. Slashes may stay as they are.", examples=["1"])
]


def check_same_id(side: str, in_path: str, in_body: str | None) -> None:
    """A body may repeat the path's id, so that what `GET` gave can be sent back."""
    if in_body not in (None, in_path):
        raise Invalid(f"The body's {side} differs from the path's. Leave it out: an id cannot change.", side)

"""Paging by key: a page costs the same however deep it lies, and a write between two pages shifts no row."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, TypeVar

import orjson
from pydantic import Field, TypeAdapter

from app.errors import Invalid
from app.records import Reply

Row = TypeVar("Row")
Int64 = Annotated[int, Field(ge=-(2**63), lt=2**63)]

_adapter = cache(TypeAdapter[Any])


class Page(Reply):
    next: str | None
    """The `cursor` of the following page, or `null` on the last one."""


def read_cursor(cursor: str | None, shape: Any, start: Any) -> Any:
    """The place of the last row that was given out, or `start`."""
    if cursor is None:
        return start
    try:
        return _adapter(shape).validate_json(urlsafe_b64decode(cursor + "=="), strict=True)
    except ValueError:
        raise Invalid(
            "This is not a cursor of this list. Pass `next` of the previous page.", "cursor"
        ) from None


def cut(rows: Sequence[Row], limit: int, place: Callable[[Row], Any]) -> tuple[Sequence[Row], str | None]:
    """The page and its `next`, from a query that asked for one row more than `limit`."""
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], urlsafe_b64encode(orjson.dumps(place(rows[limit - 1]))).decode().rstrip("=")

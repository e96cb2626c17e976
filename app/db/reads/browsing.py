"""Reads items and users back: one, a page, or those that match a search."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, and_, func, select, true

from app.db.core.bulk import among
from app.db.keys import require_key
from app.db.reads.listing import StoredEdge, edges_at
from app.db.reads.pages import Int64, Page, cut, read_cursor
from app.db.tables import SIDES, items, users
from app.db.writes.catalogue import searchable
from app.records import Reply, Side

StoredAttributes = dict[str, bool | int | float | str | list[str]]


class StoredItem(Reply):
    item: str
    title: str | None = None
    description: str | None = None
    categories: list[str] = Field(default_factory=list)
    attributes: StoredAttributes = Field(default_factory=dict)
    importance: float | None = None
    hidden: bool


class ItemPage(Page):
    items: list[StoredItem]


class StoredUser(Reply):
    user: str
    reputation: float | None = None
    attributes: StoredAttributes = Field(default_factory=dict)


class UserWithTrust(StoredUser):
    trust: list[StoredEdge]
    """Whom the user trusts, and who trusts them."""


class UserPage(Page):
    users: list[StoredUser]


def read_item(connection: Connection, item: str) -> StoredItem:
    [found], _ = _page(connection, "item", items.c.key == require_key(connection, "item", item))
    return StoredItem(**found)


def read_user(connection: Connection, user: str) -> UserWithTrust:
    key = require_key(connection, "user", user)
    [found], _ = _page(connection, "user", users.c.key == key)
    return UserWithTrust(**found, trust=edges_at(connection, "trust", key))


def page_items(
    connection: Connection,
    search: str | None,
    ids: Sequence[str] | None,
    hidden: bool | None,
    limit: int,
    cursor: str | None,
) -> ItemPage:
    """`search` finds the item with that id, and those whose title holds each of its words."""
    wanted: ColumnElement[bool] = true()
    if words := searchable(search or "").split():
        in_title = and_(*(items.c.search_text.contains(word, autoescape=True) for word in words))
        wanted &= in_title | (items.c.id == search)
    if ids is not None:
        wanted &= among(connection, items.c.id, ids)
    if hidden is not None:
        wanted &= items.c.hidden == hidden
    found, following = _page(connection, "item", wanted, limit, cursor)
    return ItemPage.model_validate({"items": found, "next": following})


def page_users(connection: Connection, search: str | None, limit: int, cursor: str | None) -> UserPage:
    """`search` finds the users whose id starts with it."""
    wanted = func.substr(users.c.id, 1, len(search)) == search if search else true()
    found, following = _page(connection, "user", wanted, limit, cursor)
    return UserPage.model_validate({"users": found, "next": following})


def _page(
    connection: Connection, side: Side, wanted: ColumnElement[bool], limit: int = 1, cursor: str | None = None
) -> tuple[list[dict[str, Any]], str | None]:
    """The fields that are set, in order of first mention."""
    table = SIDES[side]
    query = select(table, table.c.id.label(side)).where(wanted, table.c.key > read_cursor(cursor, Int64, 0))
    rows = connection.execute(query.order_by(table.c.key).limit(limit + 1)).mappings().all()
    page, following = cut(rows, limit, lambda row: row["key"])
    return [{name: value for name, value in row.items() if value is not None} for row in page], following

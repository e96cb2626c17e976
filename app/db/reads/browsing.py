"""Reads items and users back: one, a page, or those that match a search."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import BigInteger, ColumnElement, Connection, and_, case, cast, func, select, true

from app.db.control.experiments import read_experiment
from app.db.core.bulk import among
from app.db.keys import key_of, require_key
from app.db.reads.listing import StoredEdge, edges_at
from app.db.reads.pages import Int64, Page, cut, read_cursor
from app.db.tables import SIDES, items, users
from app.db.writes.catalogue import searchable
from app.db.writes.exposures import exposures_of
from app.records import Reply, Side, from_micros

StoredAttributes = dict[str, bool | int | float | str | list[str]]

# Above every key and every title's length, so that one number can order by several things.
_KEYS, _LENGTHS = 2**40, 2**16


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


class StoredExposure(Reply):
    name: str
    arm: str
    since: datetime | None
    """When they were first shown one of its lists."""


class UserWithTrust(StoredUser):
    trust: list[StoredEdge]
    """Whom the user trusts, and who trusts them."""
    experiments: list[StoredExposure] = Field(default_factory=list, exclude_if=lambda given: not given)
    """Those that the user has taken part in, if any."""


class UserPage(Page):
    users: list[StoredUser]


def read_item(connection: Connection, item: str) -> StoredItem:
    [found], _ = _page(connection, "item", items.c.key == require_key(connection, "item", item))
    return StoredItem(**found)


def read_user(connection: Connection, user: str) -> UserWithTrust:
    """Someone who has only been shown an experiment's lists has no row among the users."""
    experiments = [
        StoredExposure(
            name=row.experiment,
            arm=read_experiment(connection, row.experiment).arms[row.arm]["name"],
            since=from_micros(row.time),
        )
        for row in exposures_of(connection, user)
    ]
    key = (key_of if experiments else require_key)(connection, "user", user)
    found, _ = _page(connection, "user", users.c.key == key)
    fields = found[0] if found else {"user": user}
    return UserWithTrust(**fields, trust=edges_at(connection, "trust", key), experiments=experiments)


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
    rank = None
    if words := searchable(search or "").split():
        in_title = and_(*(items.c.search_text.contains(word, autoescape=True) for word in words))
        wanted &= in_title | (items.c.id == search)
        rank = _rank(words, search)
    if ids is not None:
        wanted &= among(connection, items.c.id, ids)
    if hidden is not None:
        wanted &= items.c.hidden == hidden
    found, following = _page(connection, "item", wanted, limit, cursor, rank)
    return ItemPage.model_validate({"items": found, "next": following})


def _rank(words: list[str], search: str | None) -> ColumnElement[int]:
    """The very title (a year in brackets may follow), the id, whole words, the rest. Shorter titles lead."""
    title, phrase = items.c.search_text, " ".join(words)
    is_exact = (title == phrase) | title.startswith(f"{phrase} (", autoescape=True)
    has_words = and_(*(title.regexp_match(rf"(^|\W){re.escape(word)}(\W|$)") for word in words))
    closeness = case((is_exact, 0), (items.c.id == search, 1), (has_words, 2), else_=3)
    return cast(closeness * _LENGTHS + func.coalesce(func.length(title), 0), BigInteger)


def page_users(connection: Connection, search: str | None, limit: int, cursor: str | None) -> UserPage:
    """`search` finds the users whose id starts with it."""
    wanted = func.substr(users.c.id, 1, len(search)) == search if search else true()
    found, following = _page(connection, "user", wanted, limit, cursor)
    return UserPage.model_validate({"users": found, "next": following})


def _page(
    connection: Connection,
    side: Side,
    wanted: ColumnElement[bool],
    limit: int = 1,
    cursor: str | None = None,
    rank: ColumnElement[int] | None = None,
) -> tuple[list[dict[str, Any]], str | None]:
    """The fields that are set, in order of `rank`, if any, and then of first mention."""
    table = SIDES[side]
    place = (table.c.key if rank is None else rank * _KEYS + table.c.key).label("place")
    query = select(table, table.c.id.label(side), place).where(wanted).order_by(place)
    if cursor is not None:
        query = query.where(place > read_cursor(cursor, Int64, 0))
    rows = connection.execute(query.limit(limit + 1)).mappings().all()
    page, following = cut(rows, limit, lambda row: row["place"])
    return [{name: value for name, value in row.items() if value is not None} for row in page], following

"""Reads feedback and edges back, a page at a time. A page takes several queries, so use a snapshot."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, literal, null, select, tuple_

from app.db.keys import feedback_of, find_ids, key_of
from app.db.reads.pages import Int64, Page, cut, read_cursor
from app.db.tables import GRAPHS, events, ratings
from app.records import SIDE_OF, Graph, Name, Reply, from_micros

Kind = Literal["rating", "event"]
# The user, item, event and time of a row. A rating has no event, and so comes before its pair's events.
_FeedbackPlace = tuple[Int64, Int64, Literal[""] | Name, Int64]


class StoredFeedback(Reply):
    user: str
    item: str
    rating: float | None
    """`null` for an event."""
    timestamp: datetime | None
    """`null` for a row that was imported without one."""
    event: str | None
    """`null` for a rating."""


class FeedbackPage(Page):
    ratings: list[StoredFeedback]


class StoredEdge(Reply):
    source: str
    target: str
    weight: float


class EdgePage(Page):
    edges: list[StoredEdge]


def page_feedback(
    connection: Connection,
    user: str | None,
    item: str | None,
    kind: Kind | None,
    limit: int,
    cursor: str | None,
) -> FeedbackPage:
    """By user, then by item, each in order of first mention."""
    after = read_cursor(cursor, _FeedbackPlace, (0, 0, "", 0))
    user_key = None if user is None else key_of(connection, "user", user)
    item_key = None if item is None else key_of(connection, "item", item)
    rows: list[Any] = []
    for name, table, details in (
        ("rating", ratings, (literal("").label("event"), ratings.c.time, ratings.c.rating)),
        ("event", events, (events.c.event, events.c.time, null().label("rating"))),
    ):
        if kind in (None, name):
            key = list(table.primary_key)
            query = select(*key[:2], *details).where(
                feedback_of(table, user_key, item_key, first_user=after[0]), tuple_(*key) > after[: len(key)]
            )
            rows += connection.execute(query.order_by(*key).limit(limit + 1))
    page, following = cut(sorted(rows, key=_place), limit, _place)
    user_ids = find_ids(connection, "user", {row[0] for row in page})
    item_ids = find_ids(connection, "item", {row[1] for row in page})
    found = [
        StoredFeedback(
            user=user_ids[who],
            item=item_ids[what],
            rating=rating,
            timestamp=from_micros(time),
            event=event or None,
        )
        for who, what, event, time, rating in page
    ]
    return FeedbackPage(ratings=found, next=following)


def page_edges(
    connection: Connection,
    graph: Graph,
    source: str | None,
    target: str | None,
    limit: int,
    cursor: str | None,
) -> EdgePage:
    table = GRAPHS[graph]
    query = select(table).where(tuple_(*table.primary_key) > read_cursor(cursor, tuple[Int64, Int64], (0, 0)))
    for end, id_ in zip(table.primary_key, (source, target), strict=True):
        if id_ is not None:
            query = query.where(end == key_of(connection, SIDE_OF[graph], id_))
    rows = connection.execute(query.order_by(*table.primary_key).limit(limit + 1)).all()
    page, following = cut(rows, limit, lambda row: row[:2])
    return EdgePage(edges=_named(connection, graph, list(page)), next=following)


def edges_at(connection: Connection, graph: Graph, key: int) -> list[StoredEdge]:
    """Every edge from or to one user or item."""
    table = GRAPHS[graph]
    query = select(table).where((table.c.source_key == key) | (table.c.target_key == key))
    return _named(connection, graph, list(connection.execute(query.order_by(*table.primary_key))))


def _named(connection: Connection, graph: Graph, rows: list[Any]) -> list[StoredEdge]:
    ids = find_ids(connection, SIDE_OF[graph], {end for row in rows for end in row[:2]})
    return [
        StoredEdge(source=ids[source], target=ids[target], weight=weight) for source, target, weight in rows
    ]


def _place(row: Any) -> tuple[Any, ...]:
    return tuple(row[:4])

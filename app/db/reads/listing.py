"""Reads feedback and edges back, a page at a time. A page takes several queries, so use a snapshot."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import BigInteger, Connection, Select, Table, Text, Tuple, literal, null, select, tuple_

from app.db.keys import feedback_of, find_ids, key_of, order_key
from app.db.reads.pages import Int64, Page, cut, read_cursor
from app.db.tables import GRAPHS, events, guest_lines, ratings
from app.records import SIDE_OF, Graph, Name, Reply, from_micros

Kind = Literal["rating", "event"]
# Whether a row is a guest's, then its user or order, item, event, time and place. A rating has no event, and
# so comes before its pair's events.
_FeedbackPlace = tuple[bool, Int64, Int64, Literal[""] | Name, Int64, Int64]
_LatestPlace = tuple[Int64, Int64, Literal[""] | Name, Int64]
_START = (0, 0, "", 0, 0)


class StoredFeedback(Reply):
    user: str | None
    """`null` for a guest's line."""
    item: str
    rating: float | None
    """`null` for an event."""
    timestamp: datetime | None
    """`null` for a row that was imported without one."""
    event: str | None
    """`null` for a rating."""
    order: str | None
    quantity: float | None
    value: float | None
    attribution: str | None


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
    order: str | None = None,
) -> FeedbackPage:
    """By user, then by item, each in order of first mention. Guests' lines come last."""
    among_guests, *after = read_cursor(cursor, _FeedbackPlace, (False, *_START))
    user_key = None if user is None else key_of(connection, "user", user)
    item_key = None if item is None else key_of(connection, "item", item)
    rows: list[Any] = []
    for name, table in (("rating", ratings), ("event", events)):
        if kind in (None, name) and not among_guests:
            chosen = feedback_of(table, user_key, item_key, first_user=after[0])
            rows += connection.execute(_rows_after(table, after, order).where(chosen).limit(limit + 1))
    if len(rows) <= limit and user is None and kind != "rating":
        query = _rows_after(guest_lines, after if among_guests else _START, order).limit(limit + 1)
        rows += connection.execute(query if item is None else query.where(guest_lines.c.item_key == item_key))
    return _named_rows(connection, *cut(sorted(rows, key=_place), limit, _place))


def page_latest(
    connection: Connection,
    user: str,
    item: str | None,
    kind: Kind | None,
    limit: int,
    cursor: str | None,
    order: str | None = None,
) -> FeedbackPage:
    """One user's rows, the latest first and undated ones last."""
    before = read_cursor(cursor, _LatestPlace, None)
    keys = key_of(connection, "user", user), None if item is None else key_of(connection, "item", item)
    rows: list[Any] = []
    for name, table in (("rating", ratings), ("event", events)):
        if kind in (None, name):
            query = _rows(table, order).where(feedback_of(table, *keys))
            place = _by_time(list(query.selected_columns))
            if before:
                query = query.where(tuple_(*place) < _literals(before))
            rows += connection.execute(query.order_by(*(part.desc() for part in place)).limit(limit + 1))
    return _named_rows(connection, *cut(sorted(rows, key=_by_time, reverse=True), limit, _by_time))


def _named_rows(connection: Connection, page: Sequence[Any], following: str | None) -> FeedbackPage:
    user_ids = find_ids(connection, "user", {row[1] for row in page if not row[0]})
    item_ids = find_ids(connection, "item", {row[2] for row in page})
    found = [
        StoredFeedback(
            user=None if guest else user_ids[who],
            item=item_ids[what],
            rating=rating,
            timestamp=from_micros(time),
            event=event or None,
            order=order_id,
            quantity=1 if event and quantity is None else quantity,
            value=value,
            attribution=attribution,
        )
        for guest, who, what, event, time, _, rating, order_id, quantity, value, attribution in page
    ]
    return FeedbackPage(ratings=found, next=following)


def _rows(table: Table, order: str | None) -> Select[Any]:
    key = list(table.primary_key)
    middle = (
        (literal(""), table.c.time, literal(0), table.c.rating) if table is ratings else (*key[2:], null())
    )
    details = table.c["order_id", "quantity", "value", "attribution"]
    query = select(literal(table is guest_lines), *key[:2], *middle, *details)
    return query if order is None else query.where(table.c.order_key == order_key(order))


def _rows_after(table: Table, after: Sequence[Any], order: str | None) -> Select[Any]:
    key = list(table.primary_key)
    return _rows(table, order).where(tuple_(*key) > _literals(after[: len(key)])).order_by(*key)


def _literals(place: Sequence[Any]) -> Tuple:
    return tuple_(*(literal(part, Text if isinstance(part, str) else BigInteger) for part in place))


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
    return tuple(row[:6])


def _by_time(row: Any) -> tuple[Any, ...]:
    _, _, item, event, time, place = row[:6]
    return time, item, event, place

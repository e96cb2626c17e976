"""Deletes feedback, items and users, with everything that refers to them."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select

from app.db.control.state import advance, advance_catalogue, count_changes
from app.db.erasures import record_former_user
from app.db.keys import feedback_of, key_of, order_key, require_key
from app.db.overrides import override, override_erased
from app.db.tables import events, guest_lines, items, links, ratings, tallies, tombstones, trust, users
from app.db.writes.changes import changing
from app.db.writes.exposures import remove_exposures, require_user
from app.db.writes.rows import Rows, size
from app.records import Reply, now

StoredEdges = list[tuple[int, int, float]]


class Deleted(Reply):
    """How many rows were removed."""

    ratings: int
    events: int


class RemovedUser(NamedTuple):
    ratings: Rows
    events: Rows
    trust: StoredEdges
    first_key: int | None  # the lowest under which a version may hold their feedback or trust
    until: int  # the present, or the time of their latest row if that lies ahead


def delete_feedback(connection: Connection, user: str, item: str) -> Deleted:
    """Forget the pair's rating and its events."""
    override(connection, "ratings", [user], [item])
    keys = key_of(connection, "user", user), key_of(connection, "item", item)
    rated, acted = (_remove(connection, table, feedback_of(table, *keys)) for table in (ratings, events))
    return Deleted(ratings=size(rated), events=size(acted))


def delete_guest_lines(connection: Connection, order: str, item: str) -> Deleted:
    override(connection, "guest lines", [order], [item])
    lines = guest_lines.c
    chosen = (lines.order_key == order_key(order)) & (lines.item_key == key_of(connection, "item", item))
    return Deleted(ratings=0, events=size(_remove(connection, guest_lines, chosen)))


def delete_item(connection: Connection, item: str) -> None:
    """Remove an item with its feedback and links."""
    key = require_key(connection, "item", item)
    override(connection, "item", [item])
    for table in (ratings, events):
        _remove(connection, table, feedback_of(table, None, key))
    _remove(connection, guest_lines, guest_lines.c.item_key == key)
    _remove_edges(connection, links, key)
    connection.execute(delete(items).where(items.c.key == key))
    count_changes(connection, 1)
    tombstone = insert(tombstones).values(side="item", key=key, time=now())
    connection.execute(tombstone.values(revision=advance_catalogue(connection)))


def erase_user(connection: Connection, user: str) -> None:
    """Remove all that is known of a user, and keep imports from bringing it back."""
    key = require_user(connection, user)
    remove_exposures(connection, user)
    removed = remove_user(connection, key, merged=False)
    override_erased(connection, record_former_user(connection, user, key, removed.until, None))
    # An empty bucket would still tell of an event that only they had.
    connection.execute(delete(tallies).where(tallies.c.total == 0))


def remove_user(connection: Connection, key: int, merged: bool) -> RemovedUser:
    """Take a user out of the tables, for an erasure or a merge. Serving and training act on the tombstone."""
    rated, acted = (_remove(connection, table, table.c.user_key == key) for table in (ratings, events))
    edges = _remove_edges(connection, trust, key)
    revision, first_key = connection.execute(
        select(users.c.revision, users.c.first_key).where(users.c.key == key)
    ).one()
    if revision or edges:
        first_key = min(key, first_key or key)
    connection.execute(delete(users).where(users.c.key == key))
    tombstone = insert(tombstones).values(side="user", key=key, time=now(), merged=merged)
    connection.execute(
        tombstone.values(revision=advance(connection), first_key=None if merged else first_key)
    )
    until = max(int(rows["time"].max(initial=now())) for rows in (rated, acted))
    return RemovedUser(rated, acted, edges, first_key, until)


def _remove(connection: Connection, table: Table, condition: ColumnElement[bool]) -> Rows:
    with changing(connection, table) as changes:
        return changes.remove_where(condition)


def _remove_edges(connection: Connection, graph: Table, key: int) -> StoredEdges:
    doomed = delete(graph).where((graph.c.source_key == key) | (graph.c.target_key == key))
    edges = [
        (source, target, weight) for source, target, weight in connection.execute(doomed.returning(graph))
    ]
    count_changes(connection, len(edges))
    return edges

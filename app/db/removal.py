"""Deletes feedback, items and users, with everything that refers to them."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select

from app.db.bulk import among
from app.db.feedback import record_changes
from app.db.graphs import SIDE_OF
from app.db.keys import find_keys, require_key
from app.db.state import advance, advance_catalogue, count_changes
from app.db.tables import GRAPHS, SIDES, events, ratings, tallies, tombstones, users
from app.db.tallies import Tally
from app.records import Side, now


class Deleted(NamedTuple):
    ratings: int = 0
    events: int = 0


def feedback_of(table: Table, user: int | None, item: int | None, first_user: int = 0) -> ColumnElement[bool]:
    """The ratings or events of a user, an item, both or anybody, in a form that the primary key serves."""
    if user is not None:
        by_user = table.c.user_key == user
    elif item is not None:
        # One probe for each user, in place of a scan of every row.
        by_user = table.c.user_key.in_(select(users.c.key).where(users.c.key >= first_user))
    else:
        by_user = table.c.user_key >= first_user
    return by_user if item is None else by_user & (table.c.item_key == item)


def delete_feedback(connection: Connection, user: str, item: str) -> Deleted:
    """Forget the pair's rating and its events."""
    user_key = find_keys(connection, "user", [user]).get(user)
    item_key = find_keys(connection, "item", [item]).get(item)
    if user_key is None or item_key is None:
        return Deleted()
    return _delete_feedback(connection, user_key, item_key)


def delete_item(connection: Connection, item: str) -> None:
    """Remove an item with its feedback and links."""
    key = require_key(connection, "item", item)
    _delete_feedback(connection, None, key)
    _bury(connection, "item", key, advance_catalogue(connection))


def erase_user(connection: Connection, user: str) -> None:
    """Remove a user with their feedback and trust. Serving and training act on the tombstone."""
    key = require_key(connection, "user", user)
    _delete_feedback(connection, key, None)
    _bury(connection, "user", key, advance(connection))
    # An empty bucket would still tell of an event that only they had.
    connection.execute(delete(tallies).where(tallies.c.total == 0))


def _delete_feedback(connection: Connection, user: int | None, item: int | None) -> Deleted:
    counts = []
    tally, changed = Tally(), []
    for table, detail, count in ((ratings, "rating", tally.ratings), (events, "event", tally.events)):
        query = select(table.c["user_key", detail, "time"]).where(feedback_of(table, user, item))
        rows = connection.execute(query).all()
        counts.append(len(rows))
        if rows:
            who, details, times = zip(*rows, strict=True)
            doomed = delete(table).where(among(connection, table.c.user_key, set(who)))
            connection.execute(doomed if item is None else doomed.where(table.c.item_key == item))
            count(np.array(details), np.array(times), -1)
            changed.extend(who)
    record_changes(connection, np.array(changed), tally)
    return Deleted(*counts)


def _bury(connection: Connection, side: Side, key: int, revision: int) -> None:
    [graph] = (GRAPHS[name] for name, joined in SIDE_OF.items() if joined == side)
    edges = connection.execute(delete(graph).where((graph.c.source_key == key) | (graph.c.target_key == key)))
    connection.execute(delete(SIDES[side]).where(SIDES[side].c.key == key))
    connection.execute(insert(tombstones).values(side=side, key=key, revision=revision, time=now()))
    count_changes(connection, 1 + edges.rowcount)

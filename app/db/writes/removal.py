"""Deletes feedback, items and users, with everything that refers to them."""

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from app.db.control.state import advance, advance_catalogue, count_changes
from app.db.core.bulk import among
from app.db.counters import Tally
from app.db.keys import feedback_of, key_of, require_key
from app.db.tables import GRAPHS, SIDES, events, guest_lines, ratings, tallies, tombstones
from app.db.writes.changes import record_changes
from app.records import SIDE_OF, Reply, Side, now


class Deleted(Reply):
    """How many rows were removed."""

    ratings: int
    events: int


def delete_feedback(connection: Connection, user: str, item: str) -> Deleted:
    """Forget the pair's rating and its events."""
    return _delete_feedback(connection, key_of(connection, "user", user), key_of(connection, "item", item))


def delete_item(connection: Connection, item: str) -> None:
    """Remove an item with its feedback and links."""
    key = require_key(connection, "item", item)
    _delete_feedback(connection, None, key)
    lines = delete(guest_lines).where(guest_lines.c.item_key == key)
    if gone := connection.execute(lines.returning(guest_lines.c.event, guest_lines.c.time)).all():
        names, times = map(np.array, zip(*gone, strict=True))
        tally = Tally()
        tally.events(names, times, -1, guests=True)
        tally.changed({"time": times})
        record_changes(connection, tally)
    _bury(connection, "item", key, advance_catalogue(connection))


def erase_user(connection: Connection, user: str) -> None:
    """Remove a user with their feedback and trust. Serving and training act on the tombstone."""
    key = require_key(connection, "user", user)
    _delete_feedback(connection, key, None)
    _bury(connection, "user", key, advance(connection))
    # An empty bucket would still tell of an event that only they had.
    connection.execute(delete(tallies).where(tallies.c.total == 0))


def _delete_feedback(connection: Connection, user: int | None, item: int | None) -> Deleted:
    tally, counts = Tally(), []
    for table, detail, count in ((ratings, "rating", tally.ratings), (events, "event", tally.events)):
        query = select(table.c.user_key, table.c[detail], table.c.time).where(feedback_of(table, user, item))
        rows = connection.execute(query).all()
        counts.append(len(rows))
        if rows:
            who, details, times = zip(*rows, strict=True)
            doomed = delete(table).where(among(connection, table.c.user_key, set(who)))
            connection.execute(doomed if item is None else doomed.where(table.c.item_key == item))
            count(np.array(details), np.array(times), -1)
            tally.changed({"user_key": np.array(who), "time": np.array(times)})
    record_changes(connection, tally)
    return Deleted(ratings=counts[0], events=counts[1])


def _bury(connection: Connection, side: Side, key: int, revision: int) -> None:
    [graph] = (GRAPHS[name] for name, joined in SIDE_OF.items() if joined == side)
    edges = connection.execute(delete(graph).where((graph.c.source_key == key) | (graph.c.target_key == key)))
    connection.execute(delete(SIDES[side]).where(SIDES[side].c.key == key))
    connection.execute(
        insert(tombstones).values(side=side, key=key, revision=revision, time=now(), first_key=key)
    )
    count_changes(connection, 1 + edges.rowcount)

"""Merges one user into another, as when a visitor logs in."""

import numpy as np
from sqlalchemy import Connection, select, update

from app.db.core.bulk import look_up
from app.db.erasures import record_former_user
from app.db.keys import ensure_keys
from app.db.tables import events, trust, users
from app.db.writes.catalogue import upsert_users
from app.db.writes.changes import changing
from app.db.writes.exposures import merge_exposures, require_user
from app.db.writes.graphs import merge_edges
from app.db.writes.ratings import merge_ratings
from app.db.writes.removal import StoredEdges, remove_user
from app.db.writes.rows import DETAILS, Rows, as_lists, size
from app.errors import Invalid, NotFound
from app.records import Reply, User


class Moved(Reply):
    """How many rows the source had."""

    ratings: int
    events: int
    trust: int


def merge_users(connection: Connection, source: str, target: str) -> Moved:
    """Move all that the source has to the target, and remove the source.

    Of two ratings of an item the later stays. Where both have a field or an edge, the target's stays.
    """
    if source == target:
        raise Invalid("The source and the target are the same user.", "target")
    try:
        old = require_user(connection, source)
    except NotFound as error:
        raise NotFound(str(error), "source") from None
    new = ensure_keys(connection, "user", [target])[target]
    theirs, own = (connection.execute(select(users).where(users.c.key == key)).one() for key in (old, new))
    reputation = theirs.reputation if own.reputation is None else own.reputation
    attributes = (theirs.attributes or {}) | (own.attributes or {})
    upsert_users(
        connection, [User.model_construct(user=target, reputation=reputation, attributes=attributes)]
    )

    removed = remove_user(connection, old, merged=True)
    rated = removed.ratings
    columns = rated["item_key"], rated["rating"], rated["time"], {name: rated[name] for name in DETAILS}
    merge_ratings(connection, np.full(size(rated), new), *columns)
    _add_events(connection, removed.events | {"user_key": np.full(size(removed.events), new)})
    _add_trust(connection, removed.trust, old, new)
    if removed.first_key:
        # Versions hold these rows under the source's key, so erasing the target must reach back to it.
        first_key = min(removed.first_key, own.first_key or new)
        connection.execute(update(users).where(users.c.key == new).values(first_key=first_key))
    merge_exposures(connection, source, target)
    record_former_user(connection, source, old, removed.until, new)
    return Moved(ratings=size(rated), events=size(removed.events), trust=len(removed.trust))


def _add_events(connection: Connection, rows: Rows) -> None:
    """Where the target has equal events, these take the places after them."""
    moments = {name: rows[name] for name in ("user_key", "item_key", "event", "time")}
    taken = np.zeros(size(rows), np.int64)
    for row, place in look_up(connection, events, as_lists(moments), "place", unique=False):
        taken[row] = max(taken[row], place + 1)
    with changing(connection, events) as changes:
        changes.add(rows | {"place": rows["place"] + taken})


def _add_trust(connection: Connection, edges: StoredEdges, old: int, new: int) -> None:
    at_target = (trust.c.source_key == new) | (trust.c.target_key == new)
    held = {(source, target) for source, target, _ in connection.execute(select(trust).where(at_target))}
    moved = [(new if s == old else s, new if t == old else t, weight) for s, t, weight in edges]
    if kept := [edge for edge in moved if edge[0] != edge[1] and edge[:2] not in held]:
        merge_edges(connection, "trust", *map(list, zip(*kept, strict=True)))

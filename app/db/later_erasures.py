"""Repeats in a restored backup the erasures that were made after it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, insert, select, union, update

from app.db.erasures import digests
from app.db.keys import take_keys
from app.db.tables import exposures, former_users, state, users
from app.db.writes.exposures import require_user
from app.db.writes.removal import erase_user


def repeat_erasures(connection: Connection, replaced: Path) -> int | None:
    """How many erasures only the `replaced` SQLite file had. None if it is unreadable, or another shop's."""
    try:
        with closing(sqlite3.connect(f"{replaced.resolve().as_uri()}?mode=ro", uri=True)) as file:
            [(database_id, key)] = file.execute(f"SELECT database_id, digest_key FROM {state.name}")
            query = f"SELECT digest, until, merged_into FROM {former_users.name} ORDER BY key"
            records = file.execute(query).fetchall()
    except sqlite3.DatabaseError:
        return None
    # A backup from before ids were hashed has just been given a key of its own.
    connection.execute(update(state).where(state.c.database_id == database_id).values(digest_key=key))
    if connection.scalar(select(state.c.digest_key)) != key:
        return None

    # After an erasure or a merge that the backup knows, the id may be somebody else's.
    known = {(row.digest, row.until) for row in connection.execute(select(former_users))}
    later = [record for record in records if record[:2] not in known]
    ids = connection.scalars(union(select(users.c.id), select(exposures.c.user_id))).all() if later else []
    by_digest = dict(zip(digests(connection, ids), ids, strict=True))
    for digest, until, merged_into in later:
        user = by_digest.pop(digest, None)
        if merged_into:
            continue
        if user:
            # The record keeps the first erasure's time, so that imports still take the rows after it.
            record = former_users.c.key == require_user(connection, user)
            erase_user(connection, user)
            connection.execute(update(former_users).where(record).values(until=until))
        else:
            [unused] = take_keys(connection, "user", 1)
            connection.execute(insert(former_users).values(key=unused, digest=digest, until=until))
    return sum(not merged_into for *_, merged_into in later)

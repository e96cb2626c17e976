"""The record of users who were erased or merged. It holds a keyed hash of each id, and never the id."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from app.db.core.bulk import look_up
from app.db.tables import former_users, state


class FormerUser(NamedTuple):
    """Someone who once had an id."""

    until: int  # the id's rows up to this time were theirs
    merged_into: int | None  # a user's key, or None if they were erased


def digests(connection: Connection, ids: Sequence[str]) -> list[int]:
    """The keyed hash of each id. The key differs from one installation to the next."""
    keyed = blake2b(key=bytes.fromhex(connection.scalar(select(state.c.digest_key))), digest_size=8)
    found = []
    for id_ in ids:
        hashed = keyed.copy()
        hashed.update(id_.encode())
        found.append(int.from_bytes(hashed.digest(), signed=True))
    return found


def record_former_user(
    connection: Connection, user: str, key: int, until: int, merged_into: int | None
) -> list[int]:
    """Whoever was merged into this user shares their fate. Gives the digests of all of them."""
    [digest] = digests(connection, [user])
    earlier = update(former_users).where(former_users.c.merged_into == key).values(merged_into=merged_into)
    affected = [digest, *connection.scalars(earlier.returning(former_users.c.digest))]
    connection.execute(
        insert(former_users).values(key=key, digest=digest, until=until, merged_into=merged_into)
    )
    return affected


def find_former_users(connection: Connection, ids: Sequence[str]) -> dict[int, list[FormerUser]]:
    """By place in `ids`: everyone who had that id and was erased or merged away, the earliest first."""
    found = defaultdict(list)
    if connection.scalar(select(former_users.c.key).limit(1)):
        wanted = {"digest": digests(connection, ids)}
        rows = look_up(connection, former_users, wanted, "key", "until", "merged_into", unique=False)
        for place, _, until, merged_into in sorted(rows):
            found[place].append(FormerUser(until, merged_into))
    return dict(found)

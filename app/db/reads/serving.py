"""What a request asks of the database."""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, func, or_, select, union_all

from app.db.core.bulk import look_up
from app.db.core.database import Database
from app.db.tables import events, items, ratings, users

StateRevision = tuple[str, int]  # the state's database id and revision

QuickReadFailed = sqlite3.Error

_QUICK_SECONDS = 0.001
_STEPS_BETWEEN_CHECKS = 10_000  # of SQLite's virtual machine: about 0.2 ms
# Enough rows to find the favourites, and few enough to count in some tens of milliseconds.
_SAMPLE_ROWS = 100_000

_REVISIONS = """
    SELECT state.database_id, state.revision, coalesce(users.key, 0), coalesce(users.revision, 0)
    FROM medley_state state LEFT JOIN medley_users users ON users.id = {}
"""
_REVISIONS_BY_DIALECT = {"sqlite": _REVISIONS.format("?"), "postgresql": _REVISIONS.format("%s")}


class UserRevision(NamedTuple):
    """Enough to tell whether a user's history is the trained one, or a cached one."""

    key: int = 0  # 0 for an unknown user
    revision: int = 0  # 0 for a user who has never had feedback


class Sample(NamedTuple):
    """The feedback of the newest users, in brief."""

    counts: dict[int, int]  # by item key
    ratings: tuple[float, float, float] | None  # the mean, the lowest and the highest


def read_revisions(connection: Connection, user: str | None) -> tuple[StateRevision, UserRevision]:
    """The one query of most requests. It goes straight to the driver, as SQLAlchemy would triple its cost."""
    cursor = connection.connection.cursor()
    [(database_id, revision, key, changes)] = cursor.execute(
        _REVISIONS_BY_DIALECT[connection.dialect.name], (user,)
    ).fetchall()
    return (database_id, revision), UserRevision(key, changes)


class QuickReader:
    """A SQLite connection for the event loop. It raises `QuickReadFailed` rather than wait or run long."""

    def __init__(self, database: Database) -> None:
        self._connection = database.engine.connect()
        self._deadline = 0.0
        driver: Any = self._connection.connection.driver_connection
        self._connection.detach()
        driver.execute("PRAGMA busy_timeout = 0")
        driver.set_progress_handler(lambda: time.perf_counter() > self._deadline, _STEPS_BETWEEN_CHECKS)

    def begin(self) -> Connection:
        self._deadline = time.perf_counter() + _QUICK_SECONDS
        return self._connection

    def close(self) -> None:
        self._connection.close()


def find_revisions(connection: Connection, ids: Sequence[str]) -> list[UserRevision]:
    revisions = [UserRevision()] * len(ids)
    for place, key, revision in look_up(connection, users, {"id": ids}, "key", "revision"):
        revisions[place] = UserRevision(key, revision)
    return revisions


def list_users(connection: Connection, active_since: int | None = None) -> list[str]:
    """Every user's id in order of first mention, or only those with feedback from that time on."""
    query = select(users.c.id).order_by(users.c.key)
    if active_since is not None:
        lately = (
            exists().where(table.c.user_key == users.c.key, table.c.time >= active_since)
            for table in (ratings, events)
        )
        query = query.where(or_(*lately))
    return list(connection.scalars(query))


def changed_items(connection: Connection, revision: int) -> Iterable[Any]:
    """The rows for an `ItemTable` of the items that changed after that revision of the state."""
    columns = items.c["key", "id", "hidden", "title", "categories", "attributes"]
    # Ordering by an expression keeps the planner on the index of revisions, and off a scan in order of key.
    return connection.execute(select(*columns).where(items.c.revision > revision).order_by(items.c.key + 0))


def read_sample(connection: Connection) -> Sample:
    rated, acted = (
        select(table).order_by(table.c.user_key.desc()).limit(_SAMPLE_ROWS).subquery()
        for table in (ratings, events)
    )
    both = union_all(select(rated.c.item_key), select(acted.c.item_key)).subquery()
    counts = connection.execute(select(both.c.item_key, func.count()).group_by(both.c.item_key))
    by_key: dict[int, int] = dict(counts.all())
    summary = select(*(of(rated.c.rating) for of in (func.avg, func.min, func.max)))
    mean, low, high = connection.execute(summary).one()
    return Sample(by_key, None if mean is None else (mean, low, high))

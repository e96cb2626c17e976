"""What a request asks of the database."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, exists, func, or_, select, union_all

from app.db.core.bulk import look_up
from app.db.core.statement import Statement
from app.db.tables import events, items, ratings, users
from app.events import EventRules

StateRevision = tuple[str, int]  # the state's database id and revision

# Enough rows to find the favourites, and few enough to count in some tens of milliseconds.
_SAMPLE_ROWS = 100_000

_REVISIONS = """
    SELECT state.database_id, state.revision, users.id, users.key, users.revision
    FROM medley_state state LEFT JOIN medley_users users ON users.id {}
"""
_REVISIONS_BY_DIALECT = {
    "sqlite": _REVISIONS.format("IN (SELECT value FROM json_each(?))"),
    "postgresql": _REVISIONS.format("= ANY(ARRAY(SELECT json_array_elements_text(%s::text::json)))"),
}


class UserRevision(NamedTuple):
    """Enough to tell whether a user's history is the trained one, or a cached one."""

    key: int = 0  # 0 for an unknown user
    revision: int = 0  # 0 for a user who has never had feedback


_UNKNOWN = UserRevision()


class Sample(NamedTuple):
    """The feedback of the newest users, in brief."""

    counts: dict[int, int]  # by item key
    ratings: tuple[float, float, float] | None  # the mean, the lowest and the highest


def select_revisions(
    dialect: str, ids: Sequence[str | None]
) -> Statement[list[tuple[StateRevision, UserRevision]]]:
    """The one query of most requests: for each of these users, the state's revision and their own."""

    def parse(rows: list[Any]) -> list[tuple[StateRevision, UserRevision]]:
        state_revision = rows[0][:2]
        found = {user: UserRevision(key, revision) for _, _, user, key, revision in rows if key}
        return [(state_revision, found.get(user, _UNKNOWN)) for user in ids]

    return Statement(_REVISIONS_BY_DIALECT[dialect], (orjson.dumps(ids).decode(),), parse)


def read_revisions(connection: Connection, user: str | None) -> tuple[StateRevision, UserRevision]:
    return select_revisions(connection.dialect.name, [user]).run(connection)[0]


def find_revisions(connection: Connection, ids: Sequence[str]) -> list[UserRevision]:
    revisions = [_UNKNOWN] * len(ids)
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


def read_sample(connection: Connection, rules: EventRules) -> Sample:
    rated, acted = (
        select(table).order_by(table.c.user_key.desc()).limit(_SAMPLE_ROWS).subquery()
        for table in (ratings, events)
    )
    names = connection.scalars(select(acted.c.event).distinct())
    unwanted = [name for name in names if rules.meaning(name).weight <= 0]
    wanted = select(acted.c.item_key).where(
        acted.c.event.not_in(unwanted), func.coalesce(acted.c.quantity, 1) > 0
    )
    both = union_all(select(rated.c.item_key), wanted).subquery()
    counts = connection.execute(select(both.c.item_key, func.count()).group_by(both.c.item_key))
    by_key: dict[int, int] = dict(counts.all())
    summary = select(*(of(rated.c.rating) for of in (func.avg, func.min, func.max)))
    mean, low, high = connection.execute(summary).one()
    return Sample(by_key, None if mean is None else (mean, low, high))

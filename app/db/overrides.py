"""Recent deletes and new weights, which an import that began before them must not undo."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from sqlalchemy import Connection, delete, exists, select

from app.db.core.bulk import among, upsert_rows
from app.db.erasures import digests
from app.db.tables import imports, overrides
from app.records import DAY, Graph, Side, now

# One user or item, or a pair in feedback or in a graph.
Subject = Side | Graph | Literal["ratings", "guest lines"]
Pair = tuple[int, int]  # of digests. For one user or item, the second is 0

# Far longer than an upload may wait and a file takes to check.
_KEPT = 7 * DAY


def override(
    connection: Connection, subject: Subject, firsts: Sequence[str], seconds: Sequence[str] = ()
) -> None:
    """From now on, imports that are already under way leave out the rows with these ids."""
    others = digests(connection, seconds) if seconds else [0] * len(firsts)
    _store(connection, subject, zip(digests(connection, firsts), others, strict=True))


def override_erased(connection: Connection, erased: Sequence[int]) -> None:
    """Takes the place of the pairs with these digests, which would still tell something about the person."""
    first, second = (among(connection, column, erased) for column in overrides.c["first", "second"])
    kind = overrides.c.kind
    connection.execute(delete(overrides).where(kind.in_(["ratings", "trust"]), first))
    connection.execute(delete(overrides).where(kind == "trust", second))
    _store(connection, "user", ((digest, 0) for digest in erased))


def overrides_since(connection: Connection, moment: int) -> defaultdict[str, set[Pair]]:
    found = defaultdict[str, set[Pair]](set)
    for subject, first, second, _ in connection.execute(select(overrides).where(overrides.c.time >= moment)):
        found[subject].add((first, second))
    return found


def _store(connection: Connection, subject: Subject, pairs: Iterable[Pair]) -> None:
    present = now()
    connection.execute(delete(overrides).where(overrides.c.time < present - _KEPT, ~exists(imports.select())))
    rows = [(subject, *pair, present) for pair in set(pairs)]
    upsert_rows(connection, overrides, dict(zip(overrides.c.keys(), zip(*rows, strict=True), strict=True)))

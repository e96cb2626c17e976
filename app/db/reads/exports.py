"""Reads whole tables in pages, with ids in place of keys."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from sqlalchemy import Connection, Select, Table, or_, select, true

from app.db.core.bulk import among
from app.db.core.bulk_sql import key_names
from app.db.tables import GRAPHS, SIDES, events, guest_lines, ratings
from app.records import Graph, ItemFields, Side, UserFields

PAGE_ROWS = 50_000
RECORD_FIELDS: dict[Side, list[str]] = {
    "item": list(ItemFields.model_fields),
    "user": list(UserFields.model_fields),
}

_DETAILS = ("order_id", "quantity", "value", "attribution")

FeedbackKind = Literal["ratings", "events", "guests"]
Page = Sequence[Sequence[Any]]


def read_fields(connection: Connection, side: Side, ids: list[str]) -> dict[str, dict[str, Any]]:
    """The fields that are set, for each of the ids that exists. `attributes` is always among them."""
    table, names = SIDES[side], RECORD_FIELDS[side]
    query = select(table.c.id, *table.c[tuple(names)]).where(among(connection, table.c.id, ids))
    return {
        id_: {"attributes": {}}
        | {n: v for n, v in zip(names, values, strict=True) if v is not None and v is not False}
        for id_, *values in connection.execute(query)
    }


def item_labels(connection: Connection) -> Iterable[Any]:
    """Rows of id, title and attributes."""
    return connection.execute(select(*SIDES["item"].c["id", "title", "attributes"]))


def feedback_pages(connection: Connection, kind: FeedbackKind, user: int | None) -> Iterator[Page]:
    """Rows of user or order key, item key, rating or event name, and time. If any row of the table has an
    order, a quantity, a value or an attribution, those four follow."""
    table = {"ratings": ratings, "events": events, "guests": guest_lines}[kind]
    chosen = true() if user is None else table.c.user_key == user
    names = [*key_names(table)[:2], "rating" if kind == "ratings" else "event", "time"]
    # Asking costs a fraction of what four empty columns would.
    detailed = or_(*(column.is_not(None) for column in table.c[_DETAILS]))
    if connection.scalar(select(table.c.item_key).where(chosen, detailed).limit(1)):
        names += _DETAILS
    return pages_of(connection, _in_order(table, *names).where(chosen))


def edge_pages(connection: Connection, graph: Graph, user: int | None) -> Iterator[Page]:
    """Rows of source key, target key and weight."""
    table = GRAPHS[graph]
    query = _in_order(table, "source_key", "target_key", "weight")
    if user is not None:
        query = query.where(or_(table.c.source_key == user, table.c.target_key == user))
    return pages_of(connection, query)


def record_pages(connection: Connection, side: Side, key: int | None) -> Iterator[Page]:
    """Rows of the id and then `RECORD_FIELDS`."""
    table = SIDES[side]
    query = _in_order(table, "id", *RECORD_FIELDS[side])
    after = 0
    while True:
        chosen = table.c.key > after if key is None else (table.c.key == key) & (table.c.key > after)
        page = connection.execute(query.add_columns(table.c.key).where(chosen).limit(PAGE_ROWS // 10)).all()
        if not page:
            return
        after = page[-1].key
        yield [row[:-1] for row in page]


def _in_order(table: Table, *names: str) -> Select[Any]:
    return select(*table.c[tuple(names)]).order_by(*table.primary_key)


def pages_of(connection: Connection, query: Select[Any], size: int | None = None) -> Iterator[Page]:
    """Plain tuples from the driver, which come three times as fast. Needs a `Database.snapshot`."""
    statement = str(query.compile(connection, compile_kwargs={"literal_binds": True}))
    cursor: Any = connection.connection.cursor()
    if connection.dialect.name == "sqlite":
        cursor.execute(statement)
        yield from iter(lambda: cursor.fetchmany(size or PAGE_ROWS), [])
        return
    cursor.execute(f"DECLARE pages NO SCROLL CURSOR FOR {statement}")
    while page := cursor.execute(f"FETCH {size or PAGE_ROWS} FROM pages", prepare=False).fetchall():
        yield page
    cursor.execute("CLOSE pages")

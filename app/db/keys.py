"""Between the ids that callers use and the integer keys that everything else does."""

from collections.abc import Iterable
from hashlib import blake2b

from sqlalchemy import ColumnElement, Connection, Table, bindparam, select, update

from app.db.control.state import advance_catalogue
from app.db.core.bulk import insert_rows, look_up, look_up_each
from app.db.tables import SIDES, items, state, users
from app.errors import NotFound
from app.records import Side

_TAKE_KEYS = {
    side: update(state).values({counter: counter + bindparam("count")}).returning(counter)
    for side, counter in (("user", state.c.last_user_key), ("item", state.c.last_item_key))
}


def find_keys(connection: Connection, side: Side, ids: Iterable[str]) -> dict[str, int]:
    """Unknown ids are left out."""
    wanted = list(ids)
    return {wanted[place]: key for place, key in look_up(connection, SIDES[side], {"id": wanted}, "key")}


def find_ids(connection: Connection, side: Side, keys: Iterable[int]) -> dict[int, str]:
    """Deleted keys are left out."""
    wanted = list(map(int, keys))
    return {wanted[place]: id_ for place, id_ in look_up(connection, SIDES[side], {"key": wanted}, "id")}


def key_of(connection: Connection, side: Side, id_: str) -> int:
    """An unknown id gives 0, which no row has."""
    return find_keys(connection, side, [id_]).get(id_, 0)


def require_key(connection: Connection, side: Side, id_: str) -> int:
    if key := key_of(connection, side, id_):
        return key
    raise NotFound(f"There is no {side} {id_!r}.", side)


def order_key(order: str) -> int:
    """A positive number that stands for an order's id, so that a history is read as numbers alone."""
    return int.from_bytes(blake2b(order.encode(), digest_size=8).digest()) >> 1 or 1


def ensure_keys(connection: Connection, side: Side, ids: Iterable[str]) -> dict[str, int]:
    """The key of every id, creating the users or items that are new in the order given."""
    distinct = dict.fromkeys(ids)
    return _with_new(connection, side, distinct, find_keys(connection, side, distinct))


def ensure_feedback_keys(
    connection: Connection, user_ids: Iterable[str], item_ids: Iterable[str]
) -> tuple[dict[str, int], dict[str, int]]:
    """`ensure_keys` for users and for items, with one query if all of them exist."""
    ids = list(dict.fromkeys(user_ids)), list(dict.fromkeys(item_ids))
    keys: tuple[dict[str, int], dict[str, int]] = {}, {}
    for side, place, key in look_up_each(connection, "id", "key", {users: ids[0], items: ids[1]}):
        keys[side][ids[side][place]] = key
    return _with_new(connection, "user", ids[0], keys[0]), _with_new(connection, "item", ids[1], keys[1])


def _with_new(connection: Connection, side: Side, ids: Iterable[str], keys: dict[str, int]) -> dict[str, int]:
    if new := [id_ for id_ in ids if id_ not in keys]:
        fresh = take_keys(connection, side, len(new))
        revision = advance_catalogue(connection) if side == "item" else 0
        insert_rows(connection, SIDES[side], {"key": fresh, "id": new, "revision": [revision] * len(new)})
        keys.update(zip(new, fresh, strict=True))
    return keys


def take_keys(connection: Connection, side: Side, count: int) -> list[int]:
    """Keys that nobody has had before."""
    last = connection.execute(_TAKE_KEYS[side], {"count": count}).scalar_one()
    return list(range(last - count + 1, last + 1))


def feedback_of(table: Table, user: int | None, item: int | None, first_user: int = 0) -> ColumnElement[bool]:
    """The ratings or events of a user, an item, both or anybody, in a form that the primary key serves."""
    by_user: ColumnElement[bool]
    if user is not None:
        by_user = table.c.user_key == user
    elif item is not None:
        # One probe for each user, in place of a scan of every row.
        by_user = table.c.user_key.in_(select(users.c.key).where(users.c.key >= first_user))
    else:
        by_user = table.c.user_key >= first_user
    return by_user if item is None else by_user & (table.c.item_key == item)

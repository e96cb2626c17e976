"""Items and users: their fields, and what has changed since a worker last looked."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, select

from app.db.control.state import advance_catalogue, count_changes
from app.db.core.bulk import among, insert_rows, upsert_rows
from app.db.keys import take_keys
from app.db.tables import SIDES, tombstones
from app.db.writes.counts import Counts
from app.errors import Invalid
from app.records import MAX_ATTRIBUTES, Item, ItemFields, Side, User, UserFields

Fields = dict[str, Any]

# What is stored for a user or item of which nothing is known.
_BLANK: dict[Side, Fields] = {
    "item": dict.fromkeys(ItemFields.model_fields) | {"hidden": False},
    "user": dict.fromkeys(UserFields.model_fields),
}


def upsert_items(connection: Connection, records: Sequence[Item], replace: bool = False) -> Counts:
    """Change the fields and attribute keys that are set; with `replace`, clear the others."""
    return _upsert(connection, "item", records, replace)


def upsert_users(connection: Connection, records: Sequence[User], replace: bool = False) -> Counts:
    """Change the fields and attribute keys that are set; with `replace`, clear the others."""
    return _upsert(connection, "user", records, replace)


def tombstones_since(connection: Connection, side: Side, revision: int = 0) -> Sequence[Any]:
    """The key, revision and time of each user or item that was deleted after that revision of the state."""
    query = select(tombstones.c.key, tombstones.c.revision, tombstones.c.time)
    return connection.execute(query.where(tombstones.c.side == side, tombstones.c.revision > revision)).all()


def searchable(text: str) -> str:
    """Without case or accents, so that `amelie` finds `Amélie`."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _upsert(connection: Connection, side: Side, records: Sequence[Item | User], replace: bool) -> Counts:
    table, blank = SIDES[side], _BLANK[side]
    ids = [getattr(record, side) for record in records]
    query = select(table.c.id, table.c.key, *table.c[tuple(blank)]).where(among(connection, table.c.id, ids))
    keys, stored = {}, {}
    for id_, key, *values in connection.execute(query):
        keys[id_], stored[id_] = key, dict(zip(blank, values, strict=True))

    merged: dict[str, Fields] = {}
    for id_, record in zip(ids, records, strict=True):
        before = blank if replace else merged.get(id_) or stored.get(id_, blank)
        merged[id_] = _changed(before, record, blank)
        if len(merged[id_]["attributes"] or ()) > MAX_ATTRIBUTES:
            message = (
                f"The {side} {id_!r} would have over {MAX_ATTRIBUTES:,} attributes. Remove some with null."
            )
            raise Invalid(message, "attributes")
    added = [id_ for id_ in merged if id_ not in stored]
    replaced = [id_ for id_ in merged if id_ in stored and not _same(merged[id_], stored[id_])]
    if not added and not replaced:
        return Counts(unchanged=len(records))

    keys.update(zip(added, take_keys(connection, side, len(added)), strict=True))
    revision = advance_catalogue(connection) if side == "item" else None
    for write, group in ((insert_rows, added), (upsert_rows, replaced)):
        columns = {name: [merged[id_][name] for id_ in group] for name in blank}
        columns |= {"key": [keys[id_] for id_ in group], "id": group}
        if side == "item":
            columns["revision"] = [revision] * len(group)
            columns["search_text"] = [title and searchable(title) for title in columns["title"]]
        write(connection, table, columns)
    count_changes(connection, len(added) + len(replaced))
    return Counts.of(len(records), len(added), len(replaced))


def _changed(before: Fields, record: Item | User, blank: Fields) -> Fields:
    after = dict(before)
    for name in record.model_fields_set & blank.keys():
        value = getattr(record, name)
        if name == "attributes" and value is not None:
            attributes = (before[name] or {}) | value
            value = {key: attribute for key, attribute in attributes.items() if attribute is not None}
        elif name == "categories" and value:
            value = list(dict.fromkeys(value))
        after[name] = blank[name] if value in (None, "", [], {}) else value
    return after


def _same(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Equal, also in which attributes are booleans: to Python, `True` is 1."""
    return first == second and all(
        isinstance(value, bool) == isinstance(second["attributes"][name], bool)
        for name, value in (first["attributes"] or {}).items()
    )

"""Moves an accepted import into the tables, a part at a time, and picks up where a dead process stopped."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from app.db.control import imports
from app.db.control.state import read_configuration
from app.db.core.database import Connection, Database
from app.db.keys import ensure_keys, find_keys
from app.db.reads.exports import read_fields
from app.db.writes.catalogue import upsert_items, upsert_users
from app.db.writes.counts import Counts
from app.db.writes.events import merge_events
from app.db.writes.graphs import merge_edges
from app.db.writes.ratings import merge_ratings
from app.ingest.load.staging import decode
from app.records import MAX_ATTRIBUTES, SIDE_OF, Graph, Item, Side, User
from models.kernels.arrays import Ints

# Writers that wait for the lock ask every few milliseconds, and this pause lets them in.
_PAUSE_SECONDS = 0.003
_GONE = 0  # no key is 0

Fields = dict[str, Any]


def finish_accepted_imports(database: Database) -> None:
    """Returns at once if a live process is importing, since that one finishes them."""
    with imports.import_turn(database, wait=False) as mine:
        if mine:
            clear_backlog(database)


def clear_backlog(database: Database) -> None:
    """Finish what dead processes had accepted, and drop what they had only staged. Needs the turn."""
    for name in imports.accepted_imports(database):
        merge(database, name)
    imports.drop_staged(database)


def merge(database: Database, name: str, progress: Callable[[int], None] = lambda _: None) -> Counts:
    """A part is deleted in the transaction that stores its rows, so each is stored exactly once."""
    counts = Counts()
    while part := imports.next_part(database, name):
        rows = decode(part.data)
        with database.write() as connection:
            if imports.take_part(connection, name, part.number):
                counts += _merge_part(connection, part.content, rows)
        progress(part.number + 1)
        time.sleep(_PAUSE_SECONDS)
    imports.close_import(database, name)
    return counts


def _merge_part(connection: Connection, content: Any, rows: pa.RecordBatch) -> Counts:
    if content in ("user", "item"):
        ensure_keys(connection, content, rows["id"].to_pylist())
        return Counts()
    if content in ("users", "items"):
        return _merge_records(connection, content.removesuffix("s"), rows)
    if content in SIDE_OF:
        return _merge_edges(connection, content, rows)
    who, what = _keys(connection, "user", rows["first"]), _keys(connection, "item", rows["second"])
    kept, times = (who != _GONE) & (what != _GONE), rows["time"].to_numpy()
    if content == "events":
        names = rows["event"].dictionary.to_numpy(zero_copy_only=False)[rows["event"].indices.to_numpy()]
        return Counts.of_outcomes(merge_events(connection, who[kept], what[kept], names[kept], times[kept]))
    values = rows["value"].to_numpy()
    if scale := read_configuration(connection).rating_scale:  # it may have changed since the check
        kept &= (values >= scale[0]) & (values <= scale[1])
    return Counts.of_outcomes(merge_ratings(connection, who[kept], what[kept], values[kept], times[kept]))


def _keys(connection: Connection, side: Side, ids: pa.DictionaryArray) -> Ints:
    distinct = ids.dictionary.to_pylist()
    keys = find_keys(connection, side, distinct)
    return np.array([keys.get(id_, _GONE) for id_ in distinct], np.int64).take(np.asarray(ids.indices))


def _merge_edges(connection: Connection, graph: Graph, rows: pa.RecordBatch) -> Counts:
    sources, targets = (_keys(connection, SIDE_OF[graph], rows[end]) for end in ("first", "second"))
    kept = (sources != _GONE) & (targets != _GONE)
    columns = (sources, targets, rows["value"].to_numpy())
    return merge_edges(connection, graph, *(column[kept].tolist() for column in columns))


def _merge_records(connection: Connection, side: Side, rows: pa.RecordBatch) -> Counts:
    records = [orjson.loads(record) for record in rows["record"].to_pylist()]
    stored = read_fields(connection, side, [record[side] for record in records])
    kept = []
    for record, then in zip(records, rows["before"].to_pylist(), strict=True):
        before, present = orjson.loads(then), stored.get(record[side])
        if present is None:
            if before is None:  # otherwise it was deleted meanwhile
                kept.append(record)
        elif len(present["attributes"] | record.get("attributes", {})) <= MAX_ATTRIBUTES:
            kept.append(record if present == before else _yielding(record, before or {}, present))
    if side == "item":
        return upsert_items(connection, [Item.model_validate(record) for record in kept])
    return upsert_users(connection, [User.model_validate(record) for record in kept])


def _yielding(record: Fields, before: Fields, present: Fields) -> Fields:
    """The record without the fields and attributes that a live write has changed since it was staged."""
    kept = {name: value for name, value in record.items() if present.get(name) == before.get(name)}
    if "attributes" in record:
        then, own = before.get("attributes", {}), record["attributes"]
        kept["attributes"] = {k: v for k, v in own.items() if present["attributes"].get(k) == then.get(k)}
    return kept

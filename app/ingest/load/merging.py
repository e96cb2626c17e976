"""Moves an accepted import into the tables, a part at a time, and picks up where a dead process stopped."""

import time
from collections import Counter
from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from app.db.control import imports
from app.db.control.import_turn import import_turn
from app.db.control.state import read_configuration
from app.db.core.database import Connection, Database
from app.db.counters import Column
from app.db.keys import ensure_keys, order_key
from app.db.reads.exports import read_fields
from app.db.writes.catalogue import upsert_items, upsert_users
from app.db.writes.counts import ADDED, ERASED, OVERTAKEN, REPLACED
from app.db.writes.events import merge_events
from app.db.writes.graphs import merge_edges
from app.db.writes.ratings import merge_ratings
from app.db.writes.rows import Rows, take
from app.ingest.load.admission import GONE, Admission, Ids
from app.ingest.load.staging import decode
from app.records import MAX_ATTRIBUTES, SIDE_OF, UNDATED, Graph, Item, Side, User

# Writers that wait for the lock ask every few milliseconds, and this pause lets them in.
_PAUSE_SECONDS = 0.003

Fields = dict[str, Any]
Outcomes = Counter[int]  # how many rows had each


def finish_accepted_imports(database: Database) -> None:
    """Leaves them to a live process that is importing, if there is one."""
    with import_turn(database, wait=False) as mine:
        if mine:
            clear_backlog(database)


def clear_backlog(database: Database) -> None:
    """Finish what dead processes had accepted, and drop what they had only staged. Needs the turn."""
    for accepted in imports.accepted_imports(database):
        merge(database, accepted)
    imports.drop_staged(database)


def merge(
    database: Database, accepted: imports.Accepted, progress: Callable[[int], None] = lambda _: None
) -> Outcomes:
    """A part is deleted in the transaction that stores its rows, so each is stored exactly once."""
    outcomes = Outcomes()
    while part := imports.next_part(database, accepted.name):
        rows = decode(part.data)
        with database.write() as connection:
            if imports.take_part(connection, accepted.name, part.number):
                outcomes += _merge_part(connection, Admission(connection, accepted), part.content, rows)
        progress(part.number + 1)
        time.sleep(_PAUSE_SECONDS)
    imports.close_import(database, accepted.name)
    return outcomes


def _merge_part(connection: Connection, admission: Admission, content: Any, rows: pa.RecordBatch) -> Outcomes:
    if content in ("user", "item"):
        latest = rows["time"].to_numpy() if "time" in rows.column_names else UNDATED
        allowed = admission.may_create(content, rows["id"].to_pylist(), latest)
        ensure_keys(connection, content, rows["id"].filter(allowed).to_pylist())
        return Outcomes()
    if content in ("users", "items"):
        return _merge_records(connection, admission, content.removesuffix("s"), rows)
    merged = (_merge_edges if content in SIDE_OF else _merge_feedback)(connection, admission, content, rows)
    return Outcomes(dict(enumerate(np.bincount(merged).tolist())))


def _merge_feedback(
    connection: Connection, admission: Admission, content: Any, rows: pa.RecordBatch
) -> Column:
    firsts, items, times = Ids.of(rows["first"]), Ids.of(rows["second"]), rows["time"].to_numpy()
    who = None if content == "guests" else admission.keys("user", firsts, times)
    what = admission.keys("item", items)
    what[admission.overridden("guest lines" if who is None else "ratings", firsts, items, who)] = GONE
    if content == "ratings" and (scale := read_configuration(connection).rating_scale):
        values = rows["value"].to_numpy()  # the scale may have changed since they were checked
        what[(values < scale[0]) | (values > scale[1])] = GONE
    outcomes, kept = _left_out(what if who is None else who, what)
    details = take(_details(rows), kept)
    if who is not None and content == "ratings":
        values = rows["value"].to_numpy()
        outcomes[kept] = merge_ratings(connection, who[kept], what[kept], values[kept], times[kept], details)
    else:
        files = rows["file"].to_numpy()[kept] if "file" in rows.column_names else None
        columns = what[kept], _decoded(rows["event"])[kept], times[kept], details, files
        outcomes[kept] = merge_events(connection, None if who is None else who[kept], *columns)
    return outcomes


def _merge_edges(connection: Connection, admission: Admission, graph: Graph, rows: pa.RecordBatch) -> Column:
    ends = Ids.of(rows["first"]), Ids.of(rows["second"])
    sources, targets = (admission.keys(SIDE_OF[graph], ids) for ids in ends)
    targets[admission.overridden(graph, *ends)] = GONE
    outcomes, kept = _left_out(sources, targets)
    columns = (sources, targets, rows["value"].to_numpy())
    outcomes[kept] = merge_edges(connection, graph, *(column[kept].tolist() for column in columns))
    return outcomes


def _left_out(firsts: Column, seconds: Column) -> tuple[Column, Any]:
    """The outcomes of the rows that `Admission` has ruled out, and an index of the others."""
    kept = (firsts > 0) & (seconds > 0)
    return -np.where(firsts > 0, seconds, firsts), slice(None) if kept.all() else kept


def _details(rows: pa.RecordBatch) -> Rows:
    details, names = {}, rows.column_names
    if "order" in names:
        details = {"order_id": _decoded(rows["order"]), "order_key": _decoded(rows["order"], order_key)}
    if "attribution" in names:
        details["attribution"] = _decoded(rows["attribution"])
    for name, staged in (("quantity", "quantity"), ("value", "amount")):
        if staged in names:
            numbers = rows[staged].to_numpy()
            details[name] = np.where(np.isnan(numbers), np.array(None), numbers)
    return details


def _decoded(column: pa.DictionaryArray, convert: Callable[[str], object] = str) -> Column:
    distinct = [text and convert(text) for text in column.dictionary.to_pylist()]
    return np.array(distinct, object).take(np.asarray(column.indices))


def _merge_records(
    connection: Connection, admission: Admission, side: Side, rows: pa.RecordBatch
) -> Outcomes:
    given = [orjson.loads(record) for record in rows["record"].to_pylist()]
    ids = [record[side] for record in given]
    stored, allowed, kept = read_fields(connection, side, ids), admission.may_create(side, ids), []
    for record, then in compress(zip(given, rows["before"].to_pylist(), strict=True), allowed):
        before, present = orjson.loads(then), stored.get(record[side])
        if present is None:
            if before is None:  # otherwise it was deleted meanwhile
                kept.append(record)
        elif len(present["attributes"] | record.get("attributes", {})) <= MAX_ATTRIBUTES:
            kept.append(record if present == before else _yielding(record, before or {}, present))
    if side == "item":
        counts = upsert_items(connection, [Item.model_validate(record) for record in kept])
    else:
        counts = upsert_users(connection, [User.model_validate(record) for record in kept])
    erased = len(given) - int(allowed.sum()) if side == "user" else 0
    overtaken = len(given) - len(kept) - erased
    return Outcomes({ADDED: counts.added, REPLACED: counts.replaced, ERASED: erased, OVERTAKEN: overtaken})


def _yielding(record: Fields, before: Fields, present: Fields) -> Fields:
    """The record without the fields and attributes that a live write has changed since it was staged."""
    kept = {name: value for name, value in record.items() if present.get(name) == before.get(name)}
    if "attributes" in record:
        then, own = before.get("attributes", {}), record["attributes"]
        kept["attributes"] = {k: v for k, v in own.items() if present["attributes"].get(k) == then.get(k)}
    return kept

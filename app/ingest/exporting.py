"""Everything of one kind as CSV, JSON Lines or Parquet, streamed from one snapshot."""

import io
import re
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from app.db.core.database import Connection, Database
from app.db.keys import find_ids, require_key
from app.db.reads import exports
from app.errors import Invalid
from app.ingest.columns.cells import NO_CATEGORIES
from app.ingest.csv_writer import csv_lines, csv_rows
from app.ingest.known.headers import FIELDS
from app.ingest.options import ExportFormat, Kind
from app.records import SIDE_OF, UNDATED, Side

_COLUMNS = FIELDS | {
    "ratings": ("user", "item", "rating", "timestamp", "event", "order", "quantity", "value", "attribution")
}
_TYPES = {
    "timestamp": pa.timestamp("us", "UTC"),
    "categories": pa.list_(pa.string()),
    "hidden": pa.bool_(),
} | dict.fromkeys(("rating", "quantity", "value", "weight", "importance", "reputation"), pa.float64())
# Categories that would not come back the same from between bars.
_NEEDS_LIST = re.compile(rf"[|,;]|^[\[{{\s]|\s$|^{re.escape(NO_CATEGORIES)}$")


def export(
    database: Database, kind: Kind, file_format: ExportFormat, user: str | None
) -> Generator[bytes, None, None]:
    """The file in pieces. Whatever can be refused is refused before the first."""
    if user is not None and kind in ("items", "links"):
        raise Invalid("A user has ratings, trust and a row among the users, but no items or links.", "user")
    schema = pa.schema((name, _TYPES.get(name, pa.string())) for name in _COLUMNS[kind])
    with database.snapshot() as connection:
        key = None if user is None else require_key(connection, "user", user)
        pages = (pa.table(columns, schema=schema) for columns in _columns(connection, kind, key))
        yield from {"csv": _csv, "jsonl": _json_lines, "parquet": _parquet}[file_format](pages, schema)


def _columns(connection: Connection, kind: Kind, user: int | None) -> Iterator[list[Any]]:
    if kind in ("items", "users"):
        for page in exports.record_pages(connection, "item" if kind == "items" else "user", user):
            columns: dict[str, Any] = dict(zip(FIELDS[kind], zip(*page, strict=True), strict=True))
            columns["attributes"] = [each and orjson.dumps(each).decode() for each in columns["attributes"]]
            yield [list(column) for column in columns.values()]
    elif kind in SIDE_OF:
        ids = _Ids(connection, SIDE_OF[kind])
        for page in exports.edge_pages(connection, kind, user):
            rows = np.array(page, "i8,i8,f8")
            yield [ids.of(rows["f0"]), ids.of(rows["f1"]), rows["f2"]]
    else:
        yield from _feedback_columns(connection, user)


def _feedback_columns(connection: Connection, user: int | None) -> Iterator[list[Any]]:
    users, items = _Ids(connection, "user"), _Ids(connection, "item")
    kinds: list[exports.FeedbackKind] = ["ratings", "events"] if user else ["ratings", "events", "guests"]
    for kind in kinds:
        for page in exports.feedback_pages(connection, kind, user):
            types = ["i8", "i8", "f8" if kind == "ratings" else "O", "i8", *"OOOO"][: len(page[0])]
            rows, empty = np.array(page, ",".join(types)), pa.nulls(len(page))
            who, what, detail, micros, *details = (rows[name] for name in rows.dtype.names or ())
            times = pa.array(micros, _TYPES["timestamp"], mask=micros == UNDATED)
            rating, event = (detail, empty) if kind == "ratings" else (empty, detail)
            owners = empty if kind == "guests" else users.of(who)
            yield [owners, items.of(what), rating, times, event, *(details or [empty] * 4)]


class _Ids:
    """Ids by key, each looked up when it is first needed."""

    def __init__(self, connection: Connection, side: Side) -> None:
        self._connection, self._side = connection, side
        self._known: dict[int, str] = {}

    def of(self, keys: Any) -> pa.Array:
        encoded = pa.array(keys).dictionary_encode()
        wanted = encoded.dictionary.to_pylist()
        self._known |= find_ids(self._connection, self._side, (k for k in wanted if k not in self._known))
        return pa.array([self._known[key] for key in wanted], pa.string()).take(encoded.indices)


def _csv(pages: Iterator[pa.Table], schema: pa.Schema) -> Iterator[bytes]:
    yield csv_rows([schema.names])
    for page in pages:
        yield csv_lines(_flat(name, page[name].combine_chunks()) for name in schema.names)


def _flat(name: str, column: pa.Array) -> pa.Array:
    if name == "timestamp":
        return _iso(column)
    if name == "categories":
        return pa.array([each and _joined(each) for each in column.to_pylist()], pa.string())
    return column


def _joined(categories: list[str]) -> str:
    return (
        orjson.dumps(categories).decode()
        if any(map(_NEEDS_LIST.search, categories))
        else "|".join(categories)
    )


def _iso(times: pa.Array) -> pa.Array:
    text = pc.binary_replace_slice(times.cast(pa.timestamp("us")).cast(pa.string()), 10, 11, "T")
    whole = pc.if_else(pc.ends_with(text, ".000000"), pc.utf8_slice_codeunits(text, 0, 19), text)
    return pc.binary_join_element_wise(whole, "Z", "")


def _json_lines(pages: Iterator[pa.Table], schema: pa.Schema) -> Iterator[bytes]:
    """Fields without a value are left out, so each line is what the API takes."""
    for page in pages:
        filled = (name for name in schema.names if page[name].null_count < len(page))
        columns = {name: page[name].combine_chunks() for name in filled}
        values = {name: (_iso(c) if name == "timestamp" else c).to_pylist() for name, c in columns.items()}
        if "attributes" in values:
            values["attributes"] = [text and orjson.Fragment(text) for text in values["attributes"]]
        lines = bytearray()
        for row in zip(*values.values(), strict=True):
            record = {name: value for name, value in zip(values, row, strict=True) if value is not None}
            lines += orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
        yield bytes(lines)


def _parquet(pages: Iterator[pa.Table], schema: pa.Schema) -> Iterator[bytes]:
    from pyarrow.parquet import ParquetWriter

    sink = _Drain()
    with ParquetWriter(sink, schema, compression="zstd") as writer:
        for page in pages:
            writer.write_table(page)
            yield sink.take()
    yield sink.take()


class _Drain(io.BytesIO):
    """Hands over what has been written so far. Arrow keeps count of the position by itself."""

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written

"""Checked rows, cut into parts that each merge in one short transaction."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from app.db.core.database import Database
from app.db.keys import order_key
from app.db.reads.exports import read_fields
from app.ingest.columns.catalogue import CatalogueRows
from app.ingest.columns.ids import NONE
from app.ingest.columns.pairs import PairRows, Pairs
from app.ingest.reading import Reader
from app.records import SECOND, SIDE_OF, UNDATED
from models.kernels.arrays import Floats, Ints

# Each takes a few tenths of a second to merge, which is how long a live write may have to wait.
PART_ROWS = {"ratings": 100_000, "events": 50_000, "ids": 50_000, "edges": 25_000, "records": 5_000}
_PART_BYTES = 8 << 20  # of records, which can be long
_SORTED_AT_ONCE = 2_000_000


class Part(NamedTuple):
    content: str  # a kind of import, "events", "guests", or "user" or "item" for ids to create
    rows: pa.Table


def parts_of(reader: Reader, database: Database) -> Iterator[Part]:
    if isinstance(reader.rows, CatalogueRows):
        return _record_parts(reader.rows, database)
    return _pair_parts(reader.rows, reader.kind)


def encode(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


def decode(data: bytes) -> pa.RecordBatch:
    return pa.ipc.open_stream(data).read_next_batch()


def _record_parts(rows: CatalogueRows, database: Database) -> Iterator[Part]:
    """Each record goes with what is stored now, so that the merge can tell what has changed since."""
    records = iter(rows.records.items())
    while part := _take_records(records):
        with database.read() as connection:
            stored = read_fields(connection, rows.side, list(part))
        before = [orjson.dumps(stored.get(id_)).decode() for id_ in part]
        yield Part(f"{rows.side}s", pa.table({"record": list(part.values()), "before": before}))


def _take_records(records: Iterator[tuple[str, bytes]]) -> dict[str, bytes]:
    part, size = {}, 0
    for id_, record in islice(records, PART_ROWS["records"]):
        part[id_] = record
        if (size := size + len(record)) > _PART_BYTES:
            break
    return part


def _pair_parts(rows: PairRows, kind: str) -> Iterator[Part]:
    """Users and items come first. One that is then missing has been deleted, and its rows are left out."""
    firsts, pieces = rows.firsts.texts(), rows.pieces
    if kind in SIDE_OF:
        created = {SIDE_OF[kind]: pa.table({"id": firsts.take(rows.used("first", "second"))})}
    else:
        users = pa.table({"id": firsts, "time": _latest_times(pieces, len(firsts))}).take(rows.used("first"))
        created = {"user": users, "item": pa.table({"id": rows.seconds.texts().take(rows.used("second"))})}
    for side, ids in created.items():
        for start in range(0, len(ids), PART_ROWS["ids"]):
            yield Part(side, ids[start : start + PART_ROWS["ids"]].combine_chunks())

    if any((piece.first == NONE).any() for piece in pieces):
        # A guest's lines are stored by the key of their order, which here takes the user's place.
        orders = rows.orders.texts()
        in_order = np.argsort([order_key(order) for order in orders.to_pylist()])
        ranks, guests = in_order.argsort(), (piece.take(piece.first == NONE) for piece in pieces)
        ranked = [piece._replace(first=ranks[piece.orders]) for piece in guests]
        yield from _sorted_parts(rows, ranked, orders.take(in_order), kind, "guests")
        pieces = [piece.take(piece.first != NONE) for piece in pieces]
    yield from _sorted_parts(rows, pieces, firsts, kind, "events")


def _latest_times(pieces: list[Pairs], users: int) -> Ints:
    """Each user's, which tells whether any of their rows is from after an erasure."""
    latest = np.full(users + 1, -np.inf)  # the last place is NONE's
    for piece in pieces:
        dated = np.flatnonzero(~np.isnan(piece.times))
        np.maximum.at(latest, piece.first[dated], piece.times[dated])
    return _micros(latest[:-1])


def _micros(seconds: Floats) -> Ints:
    """NaN becomes `UNDATED`."""
    return np.fmax(np.round(seconds * SECOND), float(UNDATED)).astype(np.int64)


def _sorted_parts(
    rows: PairRows, pieces: list[Pairs], firsts: pa.Array, valued: str, unvalued: str
) -> Iterator[Part]:
    """`valued` is the content of the parts whose rows have a rating or weight, and `unvalued` of the rest."""
    if not (pieces := [piece for piece in pieces if len(piece.first)]):
        return
    seconds, events = rows.seconds.texts(), rows.events.texts()
    orders, attributions = rows.orders.texts(), rows.attributions.texts()

    def part(content: str, pairs: Pairs) -> Part:
        columns = {"first": _named(pairs.first, firsts), "second": _named(pairs.second, seconds)}
        columns["time"] = _micros(pairs.times)
        if content == valued:
            columns["value"] = pairs.values
        else:
            columns |= {"event": _named(pairs.events, events), "file": pairs.files}
        for name, codes, texts in (
            ("order", pairs.orders, orders),
            ("attribution", pairs.attributions, attributions),
        ):
            if len(texts) and (codes != NONE).any():
                columns[name] = _named(codes, texts)
        for name, numbers in (("quantity", pairs.quantities), ("amount", pairs.amounts)):
            if not np.isnan(numbers).all():
                columns[name] = numbers
        return Part(content, pa.table(columns))

    sizes = {valued: PART_ROWS["ratings" if valued == "ratings" else "edges"], unvalued: PART_ROWS["events"]}
    for group in _by_first(pieces, len(firsts)):
        keys = group.first.astype(np.int64) * len(seconds) + group.second
        order = _stable_order(keys)
        is_event = np.isnan(group.values[order])
        for content, chosen in ((unvalued, order[is_event]), (valued, order[~is_event])):
            # A pair's rows stay together and in the file's order, as the merge compares them with each other.
            pairs = keys[chosen]
            starts = np.unique(np.searchsorted(pairs, pairs[:: sizes[content]]))
            for start, end in pairwise([*starts, len(pairs)]):
                yield part(content, group.take(chosen[start:end]))


def _by_first(pieces: list[Pairs], codes: int) -> Iterator[Pairs]:
    """All rows, a range of users at a time. In that order they fill the table's pages one after another."""
    ends = np.cumsum(sum(np.bincount(piece.first, minlength=codes) for piece in pieces))
    bounds = np.unique(np.searchsorted(ends, np.arange(0, ends[-1], _SORTED_AT_ONCE), "right"))
    if len(bounds) == 1:
        yield Pairs.join(pieces)
        return
    for low, high in pairwise([*bounds.tolist(), codes]):
        yield Pairs.join(
            [each.take(np.flatnonzero((each.first >= low) & (each.first < high))) for each in pieces]
        )


def _stable_order(keys: Ints) -> Ints:
    """Sorting keys with their places packed below them is quicker than `argsort`."""
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    return np.sort(keys << bits | np.arange(len(keys))) & ((1 << bits) - 1)


def _named(codes: Ints, texts: pa.Array) -> pa.DictionaryArray:
    encoded = pa.array(codes).dictionary_encode()
    distinct = encoded.dictionary.to_numpy()
    return pa.DictionaryArray.from_arrays(
        encoded.indices, texts.take(pa.array(distinct, mask=distinct == NONE))
    )

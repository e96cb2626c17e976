"""Fills the cells that an export leaves empty because another cell has the value."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.ingest.columns.ids import tidy_text
from app.ingest.columns.layout import Layout
from app.ingest.formats.formula_escape import NULL, guard
from app.ingest.formats.tables import Batch, Table, as_mask, as_text, distinct, matches
from app.ingest.known.headers import VARIANT_DASH
from models.kernels.arrays import Bools


def filled(table: Table, layout: Layout) -> Table:
    def batches() -> Iterator[Batch]:
        above: dict[int, str] = {}  # the last row of the batch before
        for batch in table.batches():
            for column in range(len(batch.columns)) if layout.nothing else ():
                if pattern := layout.nothing.get(layout.use_of(column) or ""):
                    _replace(batch, column, fits(as_text(batch.columns[column]), pattern), "")
            for other, role in layout.stand_ins.items():
                column = layout.fields[role]
                _replace(batch, column, is_empty(batch, column), as_text(batch.columns[other]))
            if layout.group is not None and layout.shared and len(batch.lines):
                _share(batch, layout.group, layout.shared, above)
            if layout.item_ids:
                column = layout.fields["item"]
                batch.columns[column] = _as_ids(batch, table, column, layout.item_ids)
            yield batch

    return replace(table, batches=batches)


def is_empty(batch: Batch, column: int) -> Bools:
    return fits(as_text(batch.columns[column]), rf"^\s*({NULL})?\s*$")


def _as_ids(batch: Batch, table: Table, column: int, ids: Mapping[str, str]) -> pa.Array:
    def id_of(name: str) -> str | None:
        while name and name not in ids:
            name = name.rpartition(VARIANT_DASH)[0]
        return ids.get(name)

    written, cells = distinct(as_text(batch.columns[column]))
    found = pa.array(map(id_of, tidy_text(written, table).to_pylist()), pa.string())
    return pc.coalesce(found if table.typed else guard(found), written).take(cells)


def fits(text: pa.Array, pattern: str) -> Bools:
    values, cells = distinct(text)
    return matches(values, pattern)[cells]


def _replace(batch: Batch, column: int, rows: Bools, text: pa.Array | str) -> None:
    if rows.any():
        batch.columns[column] = pc.if_else(rows, text, as_text(batch.columns[column]))


def _share(batch: Batch, group: int, shared: list[int], above: dict[int, str]) -> None:
    """An empty cell takes the value above it, while the group stays the same."""

    def from_above(column: int) -> pa.Array:
        return pa.concat_arrays([pa.array([above.get(column, "")]), as_text(batch.columns[column])])

    keys = from_above(group)
    continues = as_mask(pc.equal(keys[1:], keys[:-1])) & ~is_empty(batch, group)
    for column in shared:
        if (open_rows := continues & is_empty(batch, column)).any():
            sources = np.maximum.accumulate(np.where(open_rows, 0, np.arange(1, len(keys))))
            batch.columns[column] = from_above(column).take(sources)
    above |= {column: as_text(batch.columns[column][-1:])[0].as_py() for column in (group, *shared)}

"""A table with a row per user and a column per item, read as one row per filled cell."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Invalid
from app.ingest.columns.numbers import MISSING
from app.ingest.formats.formula_escape import TOTAL
from app.ingest.formats.tables import Batch, Table, as_text, matches
from app.ingest.known.headers import RANKS, simplify


def melt(grid: Table) -> Table:
    """The corner cell may say that the rows are the items."""
    if not any(grid.names[1:]):
        raise Invalid("a grid needs the items' ids in its first row.", "grid")
    if any(simplify(name) in ("rating", "item", "itemid") for name in grid.names[1:]):
        raise Invalid("it has one rating a row, so leave out --grid.", "grid")
    by_item = any(simplify(grid.names[0]) in rank for rank in RANKS["ratings"]["item"])
    totals = [name for name in grid.names[1:] if re.fullmatch(TOTAL, name)]
    across = [index for index, name in enumerate(grid.names) if index and name not in totals]
    headings = pa.array([grid.names[index] for index in across], pa.string())

    def batches() -> Iterator[Batch]:
        for batch in grid.batches():
            cells = pa.concat_arrays([as_text(batch.columns[index]) for index in across])
            filled = ~matches(pc.utf8_trim_whitespace(cells), MISSING)
            rows, columns = np.nonzero((filled.reshape(len(across), -1) & batch.good).T)
            values = cells.take(columns * len(batch.lines) + rows)
            melted = [as_text(batch.columns[0]).take(rows), headings.take(columns), values]
            yield Batch(melted, batch.lines[rows], batch.done, batch.faults)

    names = ["item", "user", "rating"] if by_item else ["user", "item", "rating"]
    notes = [f"Each row is one {names[0]}, and each column one {names[1]}."]
    notes += [f"Not read: {name!r}." for name in totals]
    return replace(grid, names=names, batches=batches, notes=grid.notes + notes)

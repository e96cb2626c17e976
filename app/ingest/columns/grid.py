"""A table with a row per user and a column per item, read as one row per filled cell."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Invalid
from app.ingest.columns.numbers import MISSING
from app.ingest.formats.formula_escape import TOTAL
from app.ingest.formats.tables import Batch, Table, as_text, matches
from app.ingest.known.headers import RANKS, simplify
from app.ingest.options import ImportOptions


def melt(grid: Table, options: ImportOptions) -> Table:
    """The corner cell, or an option that names the first column, may say that the rows are the items."""
    if not any(grid.names[1:]):
        raise Invalid("a grid needs the items' ids in its first row.", "grid")
    if any(simplify(name) in ("rating", "item", "itemid") for name in grid.names[1:]):
        raise Invalid("it has one rating a row, so leave out --grid.", "grid")
    by_item = any(simplify(grid.names[0]) in rank for rank in RANKS["ratings"]["item"])
    first = {"1", grid.names[0]}
    by_item = options.item_column in first or (by_item and options.user_column not in first)
    totals = [name for name in grid.names[1:] if re.fullmatch(TOTAL, name)]
    across = [index for index, name in enumerate(grid.names) if index and name not in totals]
    _refuse_repeats((grid.names[index] for index in across), Counter(), "column")
    headings = pa.array([grid.names[index] for index in across], pa.string())

    def batches() -> Iterator[Batch]:
        seen: Counter[str] = Counter()
        for batch in grid.batches():
            _refuse_repeats(as_text(batch.columns[0]).to_pylist(), seen, "row")
            cells = pa.concat_arrays([as_text(batch.columns[index]) for index in across])
            filled = ~matches(pc.utf8_trim_whitespace(cells), MISSING)
            rows, columns = np.nonzero((filled.reshape(len(across), -1) & batch.good).T)
            values = cells.take(columns * len(batch.lines) + rows)
            melted = [as_text(batch.columns[0]).take(rows), headings.take(columns), values]
            yield Batch(melted, batch.lines[rows], batch.done, batch.faults)

    names = ["item", "user", "rating"] if by_item else ["user", "item", "rating"]
    notes = [f"Each row is one {names[0]}, and each column one {names[1]}."]
    if not (grid.names[0] or options.user_column or options.item_column):
        notes.append("If the rows are the items, pass --item-column 1.")
    notes += [f"Not read: {name!r}." for name in totals]
    if grid.names[0] and grid.names[0] in (options.user_column, options.item_column):
        names[0] = grid.names[0]
    return replace(grid, names=names, batches=batches, notes=grid.notes + notes)


def _refuse_repeats(names: Iterable[str], seen: Counter[str], what: str) -> None:
    for name in filter(None, map(str.strip, names)):
        seen[name] += 1
        if seen[name] > 1:
            raise Invalid(f"more than one {what} of the grid is named {name[:80]!r}. Rename or join them.")

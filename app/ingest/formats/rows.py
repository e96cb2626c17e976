"""Rows of cells, as text files and sheets have them, turned into the columns of a table."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.ingest import limits
from app.ingest.formats.formula_escape import TOTAL
from app.ingest.formats.header import SAMPLE_ROWS, HeaderSearch, filled_width
from app.ingest.formats.tables import Batch, Fault, Table, as_mask, check_width
from models.kernels.arrays import Bools, Ints


class Rows(NamedTuple):
    cells: pa.ListArray
    lines: Ints
    done: float
    faults: list[Fault]


def table_of(file_format: str, read: Callable[[], Iterator[Rows]], search: HeaderSearch) -> Table:
    first = next(read())
    sample = first.cells[:SAMPLE_ROWS].to_pylist()
    check_width(max(map(len, sample), default=0), column_limit(search))
    start = search.find(sample)
    line = int(first.lines[start.row])
    header = sample[start.row] if start.named else [""] * start.width
    # A separator at the end of every row is common, and so is one at the end of only some.
    least = filled_width(header) if start.named else min(start.width, max(map(filled_width, sample)))

    if search.options.grid:
        least = 1

    def batches() -> Iterator[Batch]:
        for rows in read():
            yield _to_batch(rows, line + start.named, header, least)

    names = [name.strip() for name in header]
    table = Table(file_format, names, batches, header_line=line if start.named else None)
    if above := sum(any(cell.strip() for cell in row) for row in sample[: start.row]):
        table.notes.append(f"Rows above the table were passed over: {above}.")
    return table


def column_limit(search: HeaderSearch) -> int:
    return limits.GRID_COLUMNS if search.options.grid else limits.COLUMNS


def _to_batch(rows: Rows, first_line: int, header: list[str], least: int) -> Batch:
    """Rows need at least `least` cells, and any cells past the header's must be empty."""
    offsets, cells, width = rows.cells.offsets.to_numpy(), rows.cells.values, len(header)
    starts, counts = offsets[:-1], np.diff(offsets)
    filled = np.concatenate(([0], np.cumsum(_is_filled(cells), dtype=np.int32)))
    wanted = (filled[offsets[1:]] > filled[starts]) & (rows.lines >= first_line)
    overflowing = filled[offsets[1:]] > filled[starts + np.minimum(counts, width)]
    ragged = wanted & ((counts < least) | overflowing)

    faults = [fault for fault in rows.faults if fault.line >= first_line]
    for line, row in zip(rows.lines[ragged].tolist(), rows.cells.filter(ragged).to_pylist(), strict=True):
        cause = f"the row has too {'few' if len(row) < least else 'many'} fields for a table of {least}"
        faults.append(Fault(line, cause, " | ".join(row), row))

    kept = np.flatnonzero(wanted & ~ragged)
    if any(header):  # files that were joined with `cat` repeat it
        kept = kept[~_repeats(header[:least], cells, starts[kept])]
    starts, counts = starts[kept], counts[kept]
    columns = [cells.take(starts + index) for index in range(least)]
    columns += [
        pc.fill_null(cells.take(pa.array(starts + index, mask=counts <= index)), "")
        for index in range(least, width)
    ]
    batch = Batch(columns, rows.lines[kept], rows.done, faults)
    if rows.done >= 1 and len(kept) > 1:
        _reject_totals(batch)
    return batch


def _is_filled(cells: pa.Array) -> Bools:
    return as_mask(pc.and_not(pc.greater(pc.binary_length(cells), 0), pc.ascii_is_space(cells)))


def _repeats(header: list[str], cells: pa.Array, starts: Ints) -> Bools:
    same = np.ones(len(starts), np.bool_)
    for index, name in enumerate(header):
        same[same] = as_mask(pc.is_in(cells.take(starts[same] + index), pa.array([name, "\ufeff" + name])))
        if not same.any():
            break
    return same


def _reject_totals(batch: Batch) -> None:
    last = np.array([len(batch.lines) - 1])
    label, *_ = (cell for cell in batch.cells(last)[0] if cell.strip())
    earlier = batch.columns[0][:-1]
    if re.fullmatch(TOTAL, label.strip()) and not pc.any(pc.equal(earlier, label)).as_py():
        batch.reject(batch.lines == batch.lines[-1], "the last row holds totals")

"""CSV that is safe to open in a spreadsheet."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, islice, zip_longest
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from app.ingest.formats.formula_escape import guard

Cell = str | float | bool | None

_ROWS_AT_ONCE = 10_000


def csv_lines(columns: Iterable[pa.Array]) -> bytes:
    """Text is guarded against running as a formula, and quoted where it has to be."""
    first, *others = columns
    texts = [_cells(first)]
    for is_empty, group in groupby(others, lambda column: column.null_count == len(column)):
        run = list(group)
        # Most exports leave several columns in a row empty, and those are only commas.
        texts += ["," * (len(run) - 1)] if is_empty else map(_cells, run)
    lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*texts, ","), "", "\n")
    return bytes(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer())


def csv_rows(rows: Sequence[Sequence[Cell]]) -> bytes:
    """Each column holds one type. Short rows are filled with empty cells."""
    return csv_lines(pa.array(column) for column in zip_longest(*rows)) if rows else b""


def write_csv(header: Sequence[str], rows: Iterable[Sequence[Cell]], output: Path | None) -> None:
    """Stream rows to a file, or without one to standard output."""
    with open_output(output) as file:
        file.write(csv_rows([header]))
        rows = iter(rows)
        while lines := csv_rows(list(islice(rows, _ROWS_AT_ONCE))):
            file.write(lines)


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """A file takes its name only once it is whole, so that a failure never leaves half of one."""
    if path is None or path == Path("-"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.is_symlink() or (path.exists() and not path.is_file()) or not path.parent.is_dir():
        with path.open("wb") as file:
            yield file
    else:
        partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _cells(column: pa.Array) -> pa.Array:
    cells = _quoted(guard(column)) if pa.types.is_string(column.type) else column.cast(pa.string())
    return pc.fill_null(cells, "")


def _quoted(text: pa.Array) -> pa.Array:
    # Also at a semicolon or a tab, where some spreadsheets would start a new cell, and so a formula.
    special = pc.match_substring_regex(text, r'[",;\t\r\n]')
    if not pc.any(special).as_py():
        return text
    doubled = pc.replace_substring(text, '"', '""')
    return pc.if_else(special, pc.binary_join_element_wise('"', doubled, '"', ""), text)

"""What every format is turned into: named columns, a batch at a time, with each row's place in the file."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import TooLarge
from models.kernels.arrays import Bools, Ints

# An Arrow array, or for JSON a list, since one key can hold values of several types.
Column = Any


class Fault(NamedTuple):
    """A row that cannot be stored. Rows with the same `cause` are counted together."""

    line: int
    cause: str
    value: str
    cells: list[str]


@dataclass
class Batch:
    columns: list[Column]
    lines: Ints
    done: float  # the share of the file that has been read
    faults: list[Fault] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.good: Bools = np.ones(len(self.lines), np.bool_)
        self.passed_over: list[tuple[str, Ints]] = []  # causes, each with its lines

    def pass_over(self, rows: Bools, cause: str) -> None:
        """Leave out rows that are sound but hold nothing to store."""
        if (chosen := rows & self.good).any():
            self.good[chosen] = False
            self.passed_over.append((cause, self.lines[chosen]))

    def reject(self, rows: Bools, cause: str, column: int | None = None) -> None:
        """Mark rows as bad, quoting their cell in `column`. A row keeps its first cause."""
        chosen = np.flatnonzero(rows & self.good)
        if not len(chosen):
            return
        self.good[chosen] = False
        for line, cells in zip(self.lines[chosen].tolist(), self.cells(chosen), strict=True):
            self.faults.append(Fault(line, cause, "" if column is None else cells[column], cells))

    def cells(self, rows: Ints) -> list[list[str]]:
        taken = (
            [column[row] for row in rows] if isinstance(column, list) else column.take(rows)
            for column in self.columns
        )
        return [list(row) for row in zip(*(as_text(column).to_pylist() for column in taken), strict=True)]


@dataclass
class Table:
    format: str
    names: list[str]  # empty strings where the file has no header
    batches: Callable[[], Iterator[Batch]]  # each call starts again
    # Programs write Parquet and JSON, so their text is taken exactly. Other cells are as people type them.
    typed: bool = False
    unit: str = "line"
    encoding: str | None = None
    separator: str | None = None
    header_line: int | None = None
    notes: list[str] = field(default_factory=list)

    def label(self, column: int) -> str:
        return repr(self.names[column]) if self.names[column] else f"column {column + 1}"


def check_width(columns: int, limit: int) -> None:
    if columns > limit:
        raise TooLarge(f"it has {columns:,} columns, and the limit is {limit:,}. Leave some out.")


def as_text(column: Column) -> pa.Array:
    """The cells as strings, empty where there is no value."""
    if isinstance(column, list):
        return pa.array([cell if type(cell) is str else _json_text(cell) for cell in column], pa.string())
    if pa.types.is_nested(column.type):
        return as_text(column.to_pylist(maps_as_pydicts="lossy"))
    if pa.types.is_decimal(column.type):  # a warehouse's ids are decimals with nine places
        column = pc.replace_substring_regex(
            column.cast(pa.string()), r"\.0*$|(\.\d*[1-9])0+$|^(0)E-\d+$", r"\1\2"
        )
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)  # a data frame's mark for an empty cell
        with suppress(pa.ArrowInvalid):  # a data frame keeps ids as floats once one of them is missing
            column = column.cast(pa.int64())
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # Arrow keeps UTC, whatever zone it shows
    return pc.fill_null(column.cast(pa.string()), "") if column.null_count else column.cast(pa.string())


def as_values(column: Column) -> list[Any]:
    """The cells of a typed column as JSON would hold them."""
    if isinstance(column, list):
        return column
    if pa.types.is_decimal(column.type) or pa.types.is_float32(column.type):
        column = column.cast(pa.string()).cast(pa.float64())
    values: list[Any] = orjson.loads(orjson.dumps(column.to_pylist(maps_as_pydicts="lossy"), default=str))
    return values


def holds_only_text(column: Column) -> bool:
    if isinstance(column, list):
        return all(cell is None or type(cell) is str for cell in column)
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def matches(text: pa.Array, pattern: str) -> Bools:
    return as_mask(pc.match_substring_regex(text, pattern))


def as_mask(flags: pa.Array) -> Bools:
    mask: Bools = flags.to_numpy(zero_copy_only=False)
    return mask


def distinct(text: pa.Array) -> tuple[pa.Array, Ints]:
    """The different values, and which of them each cell holds. Work done on the former is done once."""
    encoded = text.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def _json_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return "" if value is None else orjson.dumps(value, default=str).decode()

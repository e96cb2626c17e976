"""Cells of an items or users file as values: attributes by their column's type, lists and booleans."""

import ast
import csv
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from app.attributes import BOOLEANS
from app.ingest.columns.ids import tidy_text
from app.ingest.columns.numbers import MISSING, Numbers, is_number
from app.ingest.formats.tables import Column, Table, as_text, as_values, holds_only_text, matches
from app.ingest.options import ImportOptions

# Digits that are not an amount: a leading zero, more than a float holds, or a list.
_CODE = r"^(0\d+|\+?\d{16,}|\d+(,\d\d?){2,})$"
_CODE_NAME = re.compile(
    r"(^|_)(id|zip|zip_?code|post_?code|postal_?code|phone|isbn\d*|ean|upc|gtin|sku|barcode)$"
)
_CURRENCY = r"^(-?)[$€£¥₹] ?|[ \x{a0}]?[$€£¥₹]$"
NO_CATEGORIES = "(no genres listed)"

Convert = Callable[[Column], list[Any]]


def texts(column: Column, table: Table) -> list[str | None]:
    return [cell or None for cell in tidy_text(as_text(column), table).to_pylist()]


def attribute_reader(
    table: Table, index: int, name: str, whole: list[Column], options: ImportOptions
) -> Convert:
    """How to read an attribute, judged from its `whole` column. None stands for an empty cell."""
    if table.typed and not all(map(holds_only_text, whole)):
        return as_values
    written = pa.chunked_array([as_text(column) for column in whole], pa.string()).unique()
    text = pc.utf8_trim_whitespace(written)
    missing = matches(text, MISSING)
    values = _booleans(text.filter(~missing))
    if values is None and not _CODE_NAME.search(name):
        values = _numbers(text.filter(~missing), Numbers(table, index, options))
    if values is None:
        return lambda column: texts(column, table)
    if words := [value for value in values if isinstance(value, str)]:
        note = f"{table.label(index)} holds numbers, but values such as {words[0][:40]!r} were kept as text."
        table.notes.append(note)
    meanings = dict(zip(written.filter(~missing).to_pylist(), values, strict=True))
    return lambda column: [meanings.get(cell) for cell in as_text(column).to_pylist()]


def _booleans(text: pa.Array) -> list[Any] | None:
    if len(text) > 20:  # more than two words can be spelt
        return None
    written = text.to_pylist()
    words = [word.lower() for word in written]
    letters = {word for word in words if len(word) == 1}
    # PostgreSQL writes t and f, but a column of F alone is a gender or a grade.
    if not words or written == ["F"] or not (letters <= {"t", "f"} or letters <= {"y", "n"}):
        return None
    return [BOOLEANS[word] for word in words] if all(word in BOOLEANS for word in words) else None


def _numbers(text: pa.Array, numbers: Numbers) -> list[Any] | None:
    """The values of a column in which at least half are numbers. The others stay text."""
    amounts = text
    symbols = pc.extract_regex(text.filter(matches(text, _CURRENCY)), "(?P<symbol>[$€£¥₹])").flatten()[0]
    if len(symbols.unique()) == 1:
        amounts = pc.replace_substring_regex(text, _CURRENCY, r"\1")
    if not len(text) or 2 * is_number(amounts).sum() < len(text) or matches(text, _CODE).any():
        return None
    parsed = numbers.parse(amounts)
    return [
        word if not np.isfinite(value) else int(value) if value.is_integer() and abs(value) < 2**53 else value
        for word, value in zip(text.to_pylist(), parsed.tolist(), strict=True)
    ]


def category_reader(table: Table, index: int, whole: list[Column]) -> Convert:
    """Bars separate categories. So do commas and semicolons, under a plural name with no bar below."""
    separator = r"\|"
    plural = table.names[index].lower().endswith("s") and not table.typed
    if plural and not any(matches(as_text(column), r"^[^[].*\|").any() for column in whole):
        separator = "[,;]"

    def split(cell: str | None) -> list[str] | None:
        if cell is None or cell == NO_CATEGORIES:
            return None
        if (listed := _as_list(cell)) is not None:
            return listed
        return [name for part in re.split(separator, cell) if (name := part.strip())]

    return lambda column: [split(cell) for cell in texts(column, table)]


def _as_list(cell: str) -> list[str] | None:
    """A list as JSON, Python or PostgreSQL writes it."""
    if cell[0] + cell[-1] == "{}":
        return next(csv.reader([" ".join(cell[1:-1].splitlines())], escapechar="\\"), [])
    if cell[0] + cell[-1] != "[]":
        return None
    try:
        listed = ast.literal_eval(cell) if cell.startswith("['") else orjson.loads(cell)
    except (ValueError, SyntaxError, MemoryError):
        return None
    return [str(name) if isinstance(name, int) else name for name in listed]

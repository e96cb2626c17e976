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

from app.ingest.columns.ids import tidy_text
from app.ingest.columns.numbers import MISSING, Numbers, is_number, without_currency
from app.ingest.formats.tables import Column, Table, as_text, as_values, holds_only_text, matches
from app.ingest.known.headers import CODE_ATTRIBUTE
from app.ingest.options import ImportOptions
from app.items.attributes import BOOLEANS, LIST_ATTRIBUTE, listed_in

# Digits that are not an amount: a leading zero, more than a float holds, or a list.
_CODE = r"^(0\d+|\+?\d{16,}|\d+(,\d\d?){2,})$"
NO_CATEGORIES = "(no genres listed)"

Convert = Callable[[Column], list[Any]]


def texts(column: Column, table: Table) -> list[str | None]:
    return [cell or None for cell in tidy_text(as_text(column), table).to_pylist()]


def attribute_reader(
    table: Table, index: int, name: str, whole: list[Column], options: ImportOptions
) -> Convert:
    """How to read an attribute, judged from its `whole` column. None stands for an empty cell."""
    if table.typed and not all(map(holds_only_text, whole)):
        return _typed_reader(table, index, whole)
    if LIST_ATTRIBUTE.search(name):
        return lambda column: [cell and _listed(cell, listed_in) for cell in texts(column, table)]
    written = pa.chunked_array([as_text(column) for column in whole], pa.string()).unique()
    text = pc.utf8_trim_whitespace(written)
    missing = matches(text, MISSING)
    values = _booleans(text.filter(~missing))
    if values is None and not CODE_ATTRIBUTE.search(name):
        values = _numbers(text.filter(~missing), Numbers(table, index, options))
    if values is None:
        return lambda column: texts(column, table)
    if words := [value for value in values if isinstance(value, str)]:
        note = f"{table.label(index)} holds numbers, but values such as {words[0][:40]!r} were kept as text."
        table.notes.append(note)
    meanings = dict(zip(written.filter(~missing).to_pylist(), values, strict=True))
    return lambda column: [meanings.get(cell) for cell in as_text(column).to_pylist()]


def _typed_reader(table: Table, index: int, whole: list[Column]) -> Convert:
    """An attribute is a value or a list of texts, so objects have no place."""

    def plain(value: Any) -> Any:
        return None if _has_objects(value) else _flattened(value) if isinstance(value, list) else value

    nested = (column for column in whole if isinstance(column, list) or pa.types.is_nested(column.type))
    if any(_has_objects(value) for column in nested for value in as_values(column)):
        table.notes.append(f"The objects in {table.label(index)} were not read.")
    return lambda column: list(map(plain, as_values(column)))


def _has_objects(value: Any) -> bool:
    return type(value) is dict or (type(value) is list and any(map(_has_objects, value)))


def _flattened(values: list[Any]) -> list[str]:
    """Amazon gives categories as a list of paths, and others as objects with a name."""
    texts = []
    for value in values:
        named = value.get("name") if isinstance(value, dict) else value
        texts += _flattened(named) if isinstance(named, list) else [] if named in (None, "") else [str(named)]
    return list(dict.fromkeys(texts))


def prose(column: Column, table: Table) -> list[str | None]:
    """A title or a description. JSON may give it as a list of paragraphs."""
    if table.typed and (isinstance(column, list) or pa.types.is_nested(column.type)):
        column = [
            "\n".join(_flattened(cell)) if isinstance(cell, list) else cell for cell in as_values(column)
        ]
    return texts(column, table)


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
    amounts = without_currency(text)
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
    name = table.names[index].lower()

    def has(pattern: str) -> bool:
        return any(matches(as_text(column), pattern).any() for column in whole)

    if name.endswith(":token_seq"):
        separator = "['\"]?, ['\"]?|^['\"]|['\"]$" if has(", ") else " "
    elif name.endswith("s") and not table.typed and not has(r"^[^[].*\|"):
        separator = "[,;]"

    def split(cell: str | None) -> list[str] | None:
        if cell is None or cell == NO_CATEGORIES:
            return None
        return _listed(
            cell, lambda text: [each for part in re.split(separator, text) if (each := part.strip())]
        )

    return lambda column: [split(cell) for cell in texts(column, table)]


def _listed(cell: str, split: Callable[[str], list[str]]) -> list[str]:
    listed = _as_list(cell)
    return split(cell) if listed is None else listed


def _as_list(cell: str) -> list[str] | None:
    """A list as JSON, Python or PostgreSQL writes it."""
    if cell[0] + cell[-1] == "{}":
        return next(csv.reader([" ".join(cell[1:-1].splitlines())], escapechar="\\"), [])
    if cell[0] + cell[-1] != "[]":
        return None
    try:
        listed = ast.literal_eval(cell) if re.match(r"\[[\[{]?'", cell) else orjson.loads(cell)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    return _flattened(list(listed))

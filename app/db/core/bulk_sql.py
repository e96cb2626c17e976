"""The text and the parameters of the statements that `bulk` runs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import orjson
from sqlalchemy import JSON, Dialect, Table

Columns = Mapping[str, Sequence[Any]]


@cache
def key_names(table: Table) -> tuple[str, ...]:
    return tuple(table.primary_key.columns.keys())


@cache
def look_up_query(
    dialect: Dialect, table: Table, keys: tuple[str, ...], wanted: tuple[str, ...], unique: bool
) -> str:
    fields = "".join(f", stored.{name}" for name in wanted)
    if dialect.name == "sqlite":
        cells = [f"json_extract(given.value, '$[{n}]')" for n in range(len(keys))]
        pairs = zip(keys, cells if len(keys) > 1 else ["given.value"], strict=True)
        match = " AND ".join(f"stored.{name} = {cell}" for name, cell in pairs)
        return f"SELECT given.key{fields} FROM json_each(?) given CROSS JOIN {table.name} stored ON {match}"
    match = " AND ".join(f"{name} = given.{name}" for name in keys)
    # Either ending keeps the planner on the index, however stale its statistics are during an import.
    return (
        f"SELECT given.ordinal - 1{fields} FROM {unnest(dialect, table, keys)} "
        f"WITH ORDINALITY given({', '.join(keys)}, ordinal), LATERAL (SELECT {', '.join(wanted)} "
        f"FROM {table.name} WHERE {match} {'LIMIT 1' if unique else 'OFFSET 0'}) stored"
    )


@cache
def on_conflict_clause(table: Table, names: tuple[str, ...], add: bool) -> str:
    changes = ", ".join(
        f"{name} = excluded.{name}" + (f" + {table.name}.{name}" if add else "")
        for name in names
        if name not in key_names(table)
    )
    return f"ON CONFLICT ({', '.join(key_names(table))}) DO UPDATE SET {changes}"


@cache
def placeholders(rows: int, width: int) -> str:
    return ",".join([f"({','.join('?' * width)})"] * rows)


@cache
def unnest(dialect: Dialect, table: Table, names: tuple[str, ...]) -> str:
    # A cast takes the type without its collation.
    types = (table.c[name].type.compile(dialect).partition(" COLLATE")[0] for name in names)
    return f"unnest({', '.join(f'%s::{name}[]' for name in types)})"


def as_arrays(table: Table, columns: Columns) -> list[Any]:
    return [_array(values) for values in encoded(table, columns)]


def _array(values: Sequence[Any]) -> Any:
    """A PostgreSQL array. Its literal is JSON in braces, and far quicker to make than the driver's."""
    with suppress(TypeError):  # JSON has no bytes
        if "\\" not in (text := as_json(values)):  # and has other escapes
            return f"{{{text[1:-1]}}}"
    return list(values)


def encoded(table: Table, columns: Columns) -> list[Sequence[Any]]:
    nested = _json_columns(table)
    return [
        [None if value is None else as_json(value) for value in values] if name in nested else values
        for name, values in columns.items()
    ]


@cache
def _json_columns(table: Table) -> set[str]:
    return {each.name for each in table.c if isinstance(each.type, JSON)}


def as_json(value: object) -> str:
    return orjson.dumps(value).decode()

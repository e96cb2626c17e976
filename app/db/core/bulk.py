"""Many rows in one call, by the quickest way that each database has. Rows are given column by column."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import orjson
from sqlalchemy import JSON, ColumnElement, Connection, Dialect, Table, any_, column, func, literal, select
from sqlalchemy.types import ARRAY

Columns = Mapping[str, Sequence[Any]]

# SQLite takes rows about twice as fast in statements of this many as one by one.
_ROWS_PER_STATEMENT = 100
# Below this, COPY's extra round trip costs more than it saves.
_COPY_FROM = 100
_HELD = "statements held back"


def among(connection: Connection, field: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
    """`field IN values` with one parameter, so that there is no limit to their number."""
    if _is_sqlite(connection):
        return field.in_(select(column("value")).select_from(func.json_each(_json(list(values)))))
    return field == any_(literal(list(values), ARRAY(field.type)))


def look_up(
    connection: Connection, table: Table, keys: Columns, *wanted: str, unique: bool = True
) -> list[tuple[Any, ...]]:
    """For each given row that `table` holds: its position, then the `wanted` columns. Unless `keys` are
    `unique` in the table, a position may come several times."""
    if not _length(keys):
        return []
    query = _look_up_query(connection.dialect, table, tuple(keys), wanted, unique)
    return list(_cursor(connection).execute(query, _given(connection, table, keys)).fetchall())


def look_up_each(
    connection: Connection, key: str, wanted: str, values: Mapping[Table, Sequence[Any]]
) -> list[tuple[int, int, Any]]:
    """`look_up` in several tables with one query. Each result starts with the number of its table."""
    queries = (_look_up_query(connection.dialect, table, (key,), (wanted,), True) for table in values)
    query = " UNION ALL ".join(
        f"SELECT {number}, * FROM ({each}) found" for number, each in enumerate(queries)
    )
    given = [_given(connection, table, {key: each})[0] for table, each in values.items()]
    return list(_cursor(connection).execute(query, given).fetchall())


@contextmanager
def one_statement(connection: Connection) -> Iterator[None]:
    """On PostgreSQL, sends this module's writes in one round trip when the block ends.

    They must not touch a row twice, and nothing in the block may depend on them.
    """
    if _is_sqlite(connection):
        yield
        return
    held = connection.info[_HELD] = list[tuple[str, list[Any]]]()
    try:
        yield
    finally:
        connection.info.pop(_HELD, None)
    if held:
        steps = ", ".join(f"step{number} AS ({statement})" for number, (statement, _) in enumerate(held))
        _cursor(connection).execute(f"WITH {steps} SELECT", [each for _, given in held for each in given])


def insert_rows(connection: Connection, table: Table, columns: Columns) -> None:
    """Add rows that are known to be new."""
    if _is_sqlite(connection) or _length(columns) < _COPY_FROM:
        _insert(connection, table, columns, "")
        return
    with _cursor(connection).copy(f"COPY {table.name} ({', '.join(columns)}) FROM STDIN") as copy:
        for row in zip(*_encoded(table, columns), strict=True):
            copy.write_row(row)


def upsert_rows(connection: Connection, table: Table, columns: Columns, add: bool = False) -> None:
    """Add rows; where the primary key is taken, overwrite the other columns, or `add` to them. No key may
    come twice."""
    _insert(connection, table, columns, _on_conflict(table, tuple(columns), add))


def delete_rows(connection: Connection, table: Table, keys: Columns) -> None:
    """Delete the rows with these primary keys."""
    if _is_sqlite(connection):
        statement = f"DELETE FROM {table.name} WHERE {' AND '.join(f'{name} = ?' for name in keys)}"
        _cursor(connection).executemany(statement, zip(*keys.values(), strict=True))
        return
    found = _look_up_query(connection.dialect, table, tuple(keys), ("ctid",), True)
    statement = f"DELETE FROM {table.name} WHERE ctid = ANY(ARRAY(SELECT ctid FROM ({found}) found))"
    _write(connection, statement, _arrays(table, keys))


def increment(connection: Connection, table: Table, name: str, keys: Sequence[int], by: int = 1) -> None:
    """Add to a column in the rows with these primary keys."""
    if not keys or not by:
        return
    [key] = key_names(table)
    if _is_sqlite(connection):
        rest = f"? WHERE {key} IN (SELECT value FROM json_each(?))"
    else:
        rest = f"%s::bigint WHERE {key} = ANY(%s::bigint[])"
    statement = f"UPDATE {table.name} SET {name} = {name} + {rest}"
    _write(connection, statement, [by, *_given(connection, table, {key: keys})])


@cache
def key_names(table: Table) -> tuple[str, ...]:
    return tuple(table.primary_key.columns.keys())


@cache
def _look_up_query(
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
        f"SELECT given.ordinal - 1{fields} FROM {_unnest(dialect, table, keys)} "
        f"WITH ORDINALITY given({', '.join(keys)}, ordinal), LATERAL (SELECT {', '.join(wanted)} "
        f"FROM {table.name} WHERE {match} {'LIMIT 1' if unique else 'OFFSET 0'}) stored"
    )


@cache
def _on_conflict(table: Table, names: tuple[str, ...], add: bool) -> str:
    changes = ", ".join(
        f"{name} = excluded.{name}" + (f" + {table.name}.{name}" if add else "")
        for name in names
        if name not in key_names(table)
    )
    return f"ON CONFLICT ({', '.join(key_names(table))}) DO UPDATE SET {changes}"


def _insert(connection: Connection, table: Table, columns: Columns, on_conflict: str) -> None:
    length, width = _length(columns), len(columns)
    if not length:
        return
    head = f"INSERT INTO {table.name} ({', '.join(columns)})"
    if not _is_sqlite(connection):
        source = _unnest(connection.dialect, table, tuple(columns))
        _write(connection, f"{head} SELECT * FROM {source} {on_conflict}", _arrays(table, columns))
        return
    cells: list[Any] = [None] * (length * width)
    for place, values in enumerate(_encoded(table, columns)):
        cells[place::width] = values
    step, cursor = _ROWS_PER_STATEMENT * width, _cursor(connection)
    whole = len(cells) - len(cells) % step
    if whole:
        blocks = (cells[start : start + step] for start in range(0, whole, step))
        cursor.executemany(f"{head} VALUES {_placeholders(_ROWS_PER_STATEMENT, width)} {on_conflict}", blocks)
    # The rest goes in one statement, since each gives up the interpreter lock and must wait for it again.
    if rest := cells[whole:]:
        cursor.execute(f"{head} VALUES {_placeholders(len(rest) // width, width)} {on_conflict}", rest)


def _write(connection: Connection, statement: str, parameters: list[Any]) -> None:
    if not _is_sqlite(connection) and _HELD in connection.info:
        connection.info[_HELD].append((statement, parameters))
    else:
        _cursor(connection).execute(statement, parameters)


@cache
def _placeholders(rows: int, width: int) -> str:
    return ",".join([f"({','.join('?' * width)})"] * rows)


@cache
def _unnest(dialect: Dialect, table: Table, names: tuple[str, ...]) -> str:
    # A cast takes the type without its collation.
    types = (table.c[name].type.compile(dialect).partition(" COLLATE")[0] for name in names)
    return f"unnest({', '.join(f'%s::{name}[]' for name in types)})"


def _given(connection: Connection, table: Table, keys: Columns) -> list[Any]:
    """The parameters that stand for rows: one JSON list on SQLite, and an array a column on PostgreSQL."""
    if not _is_sqlite(connection):
        return _arrays(table, keys)
    return [_json(list(zip(*keys.values(), strict=True)) if len(keys) > 1 else next(iter(keys.values())))]


def _arrays(table: Table, columns: Columns) -> list[Any]:
    return [_array(values) for values in _encoded(table, columns)]


def _array(values: Sequence[Any]) -> Any:
    """A PostgreSQL array. Its literal is JSON in braces, and far quicker to make than the driver's."""
    with suppress(TypeError):  # JSON has no bytes
        if "\\" not in (text := _json(values)):  # and has other escapes
            return f"{{{text[1:-1]}}}"
    return list(values)


def _encoded(table: Table, columns: Columns) -> list[Sequence[Any]]:
    as_json = _json_columns(table)
    return [
        [None if value is None else _json(value) for value in values] if name in as_json else values
        for name, values in columns.items()
    ]


@cache
def _json_columns(table: Table) -> set[str]:
    return {each.name for each in table.c if isinstance(each.type, JSON)}


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


def _length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _cursor(connection: Connection) -> Any:
    return connection.connection.cursor()


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"

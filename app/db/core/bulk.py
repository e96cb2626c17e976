"""Many rows in one call, by the quickest way that each database has. Rows are given column by column."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import orjson
from sqlalchemy import JSON, ColumnElement, Connection, String, Table, any_, column, func, literal, select
from sqlalchemy.types import ARRAY

Columns = Mapping[str, Sequence[Any]]

# SQLite takes rows about twice as fast in statements of this many as one by one.
_ROWS_PER_STATEMENT = 100
# Below this, COPY's extra round trip costs more than it saves.
_COPY_FROM = 100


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
    fields = "".join(f", stored.{name}" for name in wanted)
    if not _is_sqlite(connection):
        match = " AND ".join(f"{name} = given.{name}" for name in keys)
        # Either ending keeps the planner on the index, however stale its statistics are during an import.
        statement = (
            f"SELECT given.ordinal - 1{fields} FROM {_unnest(connection, table, keys)} "
            f"WITH ORDINALITY given({', '.join(keys)}, ordinal), "
            f"LATERAL (SELECT * FROM {table.name} WHERE {match} {'LIMIT 1' if unique else 'OFFSET 0'}) stored"
        )
        return list(_cursor(connection).execute(statement, _arrays(table, keys)).fetchall())
    if len(keys) == 1:
        [(name, rows)] = keys.items()
        match = f"stored.{name} = given.value"
    else:
        rows = list(zip(*keys.values(), strict=True))
        match = " AND ".join(
            f"stored.{name} = json_extract(given.value, '$[{n}]')" for n, name in enumerate(keys)
        )
    statement = f"SELECT given.key{fields} FROM json_each(?) given CROSS JOIN {table.name} stored ON {match}"
    return list(_cursor(connection).execute(statement, [_json(rows)]).fetchall())


def delete_rows(connection: Connection, table: Table, keys: Columns) -> None:
    """Delete the rows with these primary keys."""
    if not _length(keys):
        return
    if _is_sqlite(connection):
        statement = f"DELETE FROM {table.name} WHERE {' AND '.join(f'{name} = ?' for name in keys)}"
        _cursor(connection).executemany(statement, zip(*keys.values(), strict=True))
        return
    match = " AND ".join(f"{name} = given.{name}" for name in keys)
    found = (
        f"SELECT (SELECT ctid FROM {table.name} WHERE {match}) "
        f"FROM {_unnest(connection, table, keys)} given({', '.join(keys)})"
    )
    statement = f"DELETE FROM {table.name} WHERE ctid = ANY(ARRAY({found}))"
    _cursor(connection).execute(statement, _arrays(table, keys))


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
    key = table.primary_key.columns.keys()
    changes = ", ".join(
        f"{name} = excluded.{name}" + (f" + {table.name}.{name}" if add else "")
        for name in columns
        if name not in key
    )
    _insert(connection, table, columns, f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}")


def increment(connection: Connection, table: Table, name: str, keys: Sequence[int]) -> None:
    """Add 1 to a column in the rows with these keys."""
    head, cursor = f"UPDATE {table.name} SET {name} = {name} + 1 WHERE key", _cursor(connection)
    if _is_sqlite(connection):
        cursor.execute(f"{head} IN (SELECT value FROM json_each(?))", [_json(keys)])
    else:
        cursor.execute(f"{head} = ANY(%s::bigint[])", _arrays(table, {"key": keys}))


def _insert(connection: Connection, table: Table, columns: Columns, on_conflict: str) -> None:
    length, width = _length(columns), len(columns)
    if not length:
        return
    head, cursor = f"INSERT INTO {table.name} ({', '.join(columns)})", _cursor(connection)
    if not _is_sqlite(connection):
        source = _unnest(connection, table, columns)
        cursor.execute(f"{head} SELECT * FROM {source} {on_conflict}", _arrays(table, columns))
        return
    cells: list[Any] = [None] * (length * width)
    for place, values in enumerate(_encoded(table, columns)):
        cells[place::width] = values
    # Two sizes of statement, so that both stay in the driver's cache.
    rest = length % _ROWS_PER_STATEMENT * width
    for rows, first, last in (
        (_ROWS_PER_STATEMENT, 0, len(cells) - rest),
        (1, len(cells) - rest, len(cells)),
    ):
        if first < last:
            step = rows * width
            blocks = (cells[start : start + step] for start in range(first, last, step))
            cursor.executemany(f"{head} VALUES {_placeholders(rows, width)} {on_conflict}", blocks)


@cache
def _placeholders(rows: int, width: int) -> str:
    return ",".join([f"({','.join('?' * width)})"] * rows)


def _unnest(connection: Connection, table: Table, names: Iterable[str]) -> str:
    # A cast takes the type without its collation.
    types = (table.c[name].type.compile(connection.dialect).partition(" COLLATE")[0] for name in names)
    return f"unnest({', '.join(f'%s::{name}[]' for name in types)})"


def _arrays(table: Table, columns: Columns) -> list[Any]:
    """PostgreSQL arrays. For numbers the literal is JSON in braces, and far quicker than the driver's."""
    return [
        list(values) if isinstance(table.c[name].type, String | JSON) else f"{{{_json(values)[1:-1]}}}"
        for name, values in zip(columns, _encoded(table, columns), strict=True)
    ]


def _encoded(table: Table, columns: Columns) -> list[Sequence[Any]]:
    return [
        [None if value is None else _json(value) for value in values]
        if isinstance(table.c[name].type, JSON)
        else values
        for name, values in columns.items()
    ]


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


def _length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _cursor(connection: Connection) -> Any:
    return connection.connection.cursor()


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"

"""Many rows in one call, by the quickest way that each database has. Rows are given column by column."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, any_, column, func, literal, select
from sqlalchemy.types import ARRAY

from app.db.core.bulk_sql import (
    Columns,
    as_arrays,
    as_json,
    encoded,
    key_names,
    look_up_query,
    on_conflict_clause,
    placeholders,
    unnest,
)

# SQLite takes rows about twice as fast in statements of this many as one by one.
_ROWS_PER_STATEMENT = 100
# Below this, COPY's extra round trip costs more than it saves.
_COPY_FROM = 100
_HELD = "statements held back"


def among(connection: Connection, field: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
    """`field IN values` with one parameter, so that there is no limit to their number."""
    if _is_sqlite(connection):
        return field.in_(select(column("value")).select_from(func.json_each(as_json(list(values)))))
    return field == any_(literal(list(values), ARRAY(field.type)))


def look_up(
    connection: Connection, table: Table, keys: Columns, *wanted: str, unique: bool = True
) -> list[tuple[Any, ...]]:
    """For each given row that `table` holds: its position, then the `wanted` columns. Unless `keys` are
    `unique` in the table, a position may come several times."""
    if not _length(keys):
        return []
    query = look_up_query(connection.dialect, table, tuple(keys), wanted, unique)
    return list(_cursor(connection).execute(query, _given(connection, table, keys)).fetchall())


def look_up_each(
    connection: Connection, key: str, wanted: str, values: Mapping[Table, Sequence[Any]]
) -> list[tuple[int, int, Any]]:
    """`look_up` in several tables with one query. Each result starts with the number of its table."""
    queries = (look_up_query(connection.dialect, table, (key,), (wanted,), True) for table in values)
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
        for row in zip(*encoded(table, columns), strict=True):
            copy.write_row(row)


def upsert_rows(connection: Connection, table: Table, columns: Columns, add: bool = False) -> None:
    """Add rows; where the primary key is taken, overwrite the other columns, or `add` to them. No key may
    come twice."""
    _insert(connection, table, columns, on_conflict_clause(table, tuple(columns), add))


def delete_rows(connection: Connection, table: Table, keys: Columns) -> None:
    """Delete the rows with these primary keys."""
    if _is_sqlite(connection):
        statement = f"DELETE FROM {table.name} WHERE {' AND '.join(f'{name} = ?' for name in keys)}"
        _cursor(connection).executemany(statement, zip(*keys.values(), strict=True))
        return
    found = look_up_query(connection.dialect, table, tuple(keys), ("ctid",), True)
    statement = f"DELETE FROM {table.name} WHERE ctid = ANY(ARRAY(SELECT ctid FROM ({found}) found))"
    _write(connection, statement, as_arrays(table, keys))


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


def _insert(connection: Connection, table: Table, columns: Columns, on_conflict: str) -> None:
    length, width = _length(columns), len(columns)
    if not length:
        return
    head = f"INSERT INTO {table.name} ({', '.join(columns)})"
    if not _is_sqlite(connection):
        source = unnest(connection.dialect, table, tuple(columns))
        _write(connection, f"{head} SELECT * FROM {source} {on_conflict}", as_arrays(table, columns))
        return
    cells: list[Any] = [None] * (length * width)
    for place, values in enumerate(encoded(table, columns)):
        cells[place::width] = values
    step, cursor = _ROWS_PER_STATEMENT * width, _cursor(connection)
    whole = len(cells) - len(cells) % step
    if whole:
        blocks = (cells[start : start + step] for start in range(0, whole, step))
        cursor.executemany(f"{head} VALUES {placeholders(_ROWS_PER_STATEMENT, width)} {on_conflict}", blocks)
    # The rest goes in one statement, since each gives up the interpreter lock and must wait for it again.
    if rest := cells[whole:]:
        cursor.execute(f"{head} VALUES {placeholders(len(rest) // width, width)} {on_conflict}", rest)


def _write(connection: Connection, statement: str, parameters: list[Any]) -> None:
    if not _is_sqlite(connection) and _HELD in connection.info:
        connection.info[_HELD].append((statement, parameters))
    else:
        _cursor(connection).execute(statement, parameters)


def _given(connection: Connection, table: Table, keys: Columns) -> list[Any]:
    """The parameters that stand for rows: one JSON list on SQLite, and an array a column on PostgreSQL."""
    if not _is_sqlite(connection):
        return as_arrays(table, keys)
    return [as_json(list(zip(*keys.values(), strict=True)) if len(keys) > 1 else next(iter(keys.values())))]


def _length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _cursor(connection: Connection) -> Any:
    return connection.connection.cursor()


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"

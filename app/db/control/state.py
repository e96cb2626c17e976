"""The one row that tells every process what is live. Changes need a `Database.write` connection."""

from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Text, cast, select, update

from app.configuration import Configuration
from app.db.core.bulk import increment
from app.db.tables import state

Pins = dict[str, dict[str, float]]  # "rating" or "ranking", then the member, then its weight


@dataclass(frozen=True)
class State:
    database_id: str
    active_version: str | None
    pins: Pins
    # Rises with the version, pins, configuration, catalogue and erasures: a request compares this alone.
    revision: int
    # What `revision` was at the last change of an item.
    catalogue_revision: int
    # Rows of any kind ever added, changed or deleted. The retrain rule goes by its growth.
    changed_rows: int
    configuration: Configuration


_CONFIGURATION = cast(state.c.configuration, Text)
_READ_CONFIGURATION = select(_CONFIGURATION)
_READ = select(*(state.c[field.name] for field in fields(State)[:-1]), _CONFIGURATION)
_ID = 1
_parse = lru_cache(maxsize=4)(Configuration.model_validate_json)


def read_state(connection: Connection) -> State:
    row = connection.execute(_READ).one()
    return State(*row[:-1], configuration=_parse(row[-1]))  # type: ignore[misc]


def read_configuration(connection: Connection) -> Configuration:
    return _parse(connection.execute(_READ_CONFIGURATION).scalar_one())


def advance(connection: Connection, **changes: Any) -> int:
    """Set columns of the state, and raise and return its revision."""
    connection.execute(update(state).values(revision=state.c.revision + 1, **changes))
    return int(connection.execute(select(state.c.revision)).scalar_one())


def advance_catalogue(connection: Connection) -> int:
    """The revision to stamp on the items that are about to change."""
    return advance(connection, catalogue_revision=state.c.revision + 1)


def set_active_version(connection: Connection, version: str | None) -> None:
    advance(connection, active_version=version)


def set_pins(connection: Connection, pins: Pins) -> None:
    advance(connection, pins=pins)


def count_changes(connection: Connection, rows: int) -> None:
    increment(connection, state, "changed_rows", [_ID], rows)

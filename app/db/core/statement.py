"""A read that goes straight to the driver, as SQLAlchemy would triple the cost of a request's queries."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import Connection

T = TypeVar("T")


class Statement(NamedTuple, Generic[T]):
    """It names no connection, so that a thread and the event loop can both run it."""

    text: str
    parameters: Any
    parse: Callable[[list[Any]], T]

    def run(self, connection: Connection) -> T:
        cursor: Any = connection.connection.cursor()
        options = {} if connection.dialect.name == "sqlite" else {"binary": True}
        return self.parse(cursor.execute(self.text, self.parameters, **options).fetchall())

"""The bookkeeping that goes with every change to feedback."""

from sqlalchemy import Connection

from app.db.control.state import count_changes
from app.db.core.bulk import increment
from app.db.counters import Tally
from app.db.tables import users


def record_changes(connection: Connection, tally: Tally) -> None:
    """Raise the users' revisions, and keep the running counts."""
    if tally.rows:
        increment(connection, users, "revision", sorted(tally.users))
        tally.store(connection)
        count_changes(connection, tally.rows)

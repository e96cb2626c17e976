"""The right to stage and merge imports, which one process has at a time.

Losing it costs no row: an import is accepted only if all its parts are there, and each is merged once.
"""

import fcntl
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from sqlalchemy import func, select, update

from app.db.core.database import Database
from app.db.tables import import_lease
from app.errors import Unavailable

_LEASE_SECONDS = 5.0
_BEAT_SECONDS = 0.25

_SERVER_TIME = func.extract("epoch", func.clock_timestamp())


def import_turn(database: Database, wait: bool) -> AbstractContextManager[bool]:
    """Gives False if another process is importing, unless it is to `wait`."""
    return _file_lock(database.path, wait) if database.path else _lease(database, wait)


@contextmanager
def _file_lock(path: Path, wait: bool) -> Iterator[bool]:
    with path.with_name(f"{path.name}.import").open("ab") as marker:
        try:
            fcntl.flock(marker, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            mine = False
        else:
            mine = True
        yield mine


@contextmanager
def _lease(database: Database, wait: bool) -> Iterator[bool]:
    """PostgreSQL's own locks need a session, which a pooler shares out, or a transaction that stays idle."""
    holder, done = secrets.token_hex(16), threading.Event()
    if not _acquire(database, holder, wait):
        yield False
        return
    held = update(import_lease).where(import_lease.c.holder == holder)

    def renew() -> None:
        while not done.wait(_BEAT_SECONDS):
            with suppress(Unavailable), database.read() as connection:
                connection.execute(held.values(until=_SERVER_TIME + _LEASE_SECONDS))

    heart = threading.Thread(target=renew, name="import-lease", daemon=True)
    heart.start()
    try:
        yield True
    finally:
        done.set()
        heart.join()
        with suppress(Unavailable), database.read() as connection:
            connection.execute(held.values(until=0))


def _acquire(database: Database, holder: str, wait: bool) -> bool:
    """Watches a lease until it ends or is renewed, since only that tells a dead holder from a live one."""
    lapsed = update(import_lease).where(import_lease.c.until < _SERVER_TIME)
    seen = set[float]()
    while wait or len(seen) < 2:
        with database.read() as connection:
            if connection.execute(lapsed.values(holder=holder, until=_SERVER_TIME + _LEASE_SECONDS)).rowcount:
                return True
            if not wait:
                seen.add(connection.execute(select(import_lease.c.until)).scalar_one())
        time.sleep(_BEAT_SECONDS / 2)
    return False

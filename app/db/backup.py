"""Copies of the embedded database. Versions are left out: they are retrained from what is in it."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import delete

from app.db.control.state import advance
from app.db.core.database import Database, claim
from app.db.core.engines import SQLITE_FILE, database_url
from app.db.core.schema import VERSION_TABLE
from app.db.later_erasures import repeat_erasures
from app.db.tables import jobs, versions
from app.errors import Conflict, Invalid, NotFound
from app.settings import Settings

_PARTS = ("", "-wal", "-shm")  # of an open SQLite database


def back_up(settings: Settings, target: Path, overwrite: bool = False) -> None:
    """Write one consistent file while writers carry on. It appears whole or not at all."""
    live = _sqlite_file(settings, "pg_dump")
    if not live.exists():
        raise NotFound(f"There is no database at {live}. Set MEDLEY_DATA_DIR to the folder that Medley uses.")
    if target.is_dir() or not target.parent.is_dir():
        raise Invalid(f"Cannot write {target}. Name a file in a folder that exists.")
    refuse_live_file(live, target)
    if target.exists() and not overwrite:
        raise Conflict(f"{target} exists. Name another file, or pass --overwrite.")
    # Not migrated first: the backup before an upgrade must suit the old release.
    with closing(Database(settings)) as database, draft_in(target.parent) as draft:
        with database.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))
        _publish(draft, target)


class Restored(NamedTuple):
    replaced: Path | None  # where the previous database now lies
    erasures: int | None  # how many were repeated, or None if the previous database could not tell


def restore(settings: Settings, source: Path) -> Restored:
    """Make a backup the live database. Whoever has been erased since stays erased."""
    live = _sqlite_file(settings, "pg_restore")
    with claim(live, alone=True), draft_in(live.parent) as draft:
        copy_checked(source, draft)
        with closing(Database(settings_of(draft, settings))) as database:
            database.migrate()
            with database.write() as connection:
                erasures = repeat_erasures(connection, live)
        renew(settings_of(draft, settings))
        replaced = _set_aside(live)
        _publish(draft, live)
    return Restored(replaced, erasures)


def refuse_live_file(live: Path, target: Path) -> None:
    if str(target.resolve()) in (f"{live.resolve()}{suffix}" for suffix in (*_PARTS, ".lock")):
        raise Invalid(f"{target} belongs to the live database. Name another file.")


def settings_of(draft: Path, settings: Settings) -> Settings:
    return settings.model_copy(update={"data_dir": draft.parent, "database_url": None})


def _sqlite_file(settings: Settings, instead: str) -> Path:
    url = database_url(settings)
    if url.get_backend_name() != "sqlite":
        raise Invalid(f"This command is for the embedded SQLite database. With PostgreSQL, use {instead}.")
    return Path(str(url.database))


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """An empty file that only its owner can read, on the file system of `folder`."""
    with TemporaryDirectory(prefix=".medley-", dir=folder) as scratch:
        draft = Path(scratch).absolute() / SQLITE_FILE
        draft.touch(mode=0o600)
        yield draft


def copy_checked(source: Path, draft: Path) -> None:
    """Through SQLite, so that rows in a log beside the source come along."""
    try:
        with (
            closing(sqlite3.connect(f"{source.resolve(strict=True).as_uri()}?mode=ro", uri=True)) as original,
            closing(sqlite3.connect(draft)) as copy,
        ):
            original.execute(f"SELECT version_num FROM {VERSION_TABLE}").fetchall()
            original.backup(copy)
            [verdict] = copy.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        cause = verdict.splitlines()[-1]
        raise Invalid(
            f"Cannot restore {source}: {cause}. Is it a whole backup or export? Nothing was changed."
        )


def renew(settings: Settings) -> None:
    """The keys counted out since the backup will be counted out again, to other people. A new identity keeps
    this database from every version that knew them."""
    with closing(Database(settings)) as database:
        database.migrate()
        with database.write() as connection:
            connection.execute(delete(versions))
            connection.execute(delete(jobs))
            advance(connection, database_id=secrets.token_hex(16), active_version=None)
        database.flush_log()


def _set_aside(live: Path) -> Path | None:
    """Keeps the present database, with its log, in case the wrong backup or folder was named."""
    aside = live.with_stem(f"{live.stem}-before-restore") if live.exists() else None
    for suffix in _PARTS:
        part = Path(f"{live}{suffix}")
        if aside:
            Path(f"{aside}{suffix}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                part.rename(f"{aside}{suffix}")
        # A log that was left behind would be replayed into the restored file.
        part.unlink(missing_ok=True)
    return aside


def _publish(draft: Path, target: Path) -> None:
    _sync(draft)
    draft.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

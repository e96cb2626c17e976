"""An import from start to end: check, stage, accept, merge. The command and the API both come here."""

import gc
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import IO

from app.db.control import imports
from app.db.control.import_turn import import_turn
from app.db.control.jobs import Cancelled
from app.db.control.state import read_configuration
from app.db.core.database import Database
from app.db.reads.exports import item_labels
from app.db.writes.counts import ADDED, CONFLICTING, ERASED, OUTDATED, OVERTAKEN, REPLACED
from app.errors import Unavailable
from app.ingest.known.headers import SKU_ATTRIBUTES
from app.ingest.load.merging import clear_backlog, merge
from app.ingest.load.staging import encode, parts_of
from app.ingest.options import ImportOptions, Kind
from app.ingest.reading import Reader
from app.ingest.summary import ImportSummary, SkippedRows
from app.records import now

Progress = Callable[[float, str], None]

# Roughly the share of an import's time that has passed when each stage starts.
_STAGING, _STORING = 0.3, 0.4
_OVERTAKEN = "it was deleted or changed, or no longer fitted, while the import ran"


def open_reader(
    database: Database, kind: Kind, options: ImportOptions, rejects: IO[bytes] | None = None
) -> Reader:
    stored_items = cache(partial(_ids_by_name, database))
    with database.read() as connection:
        return Reader(kind, options, read_configuration(connection), rejects, stored_items)


def _ids_by_name(database: Database) -> dict[str, str]:
    """A stored id always means its item. So does a SKU or a title that only one item has."""
    ids, others = {}, defaultdict[str, set[str]](set)
    with database.read() as connection:
        for id_, title, attributes in item_labels(connection):
            ids[id_] = id_
            for given in (title, *map((attributes or {}).get, SKU_ATTRIBUTES)):
                for name in filter(None, given if isinstance(given, list) else [given]):
                    others[str(name)].add(id_)
    return {name: found.pop() for name, found in others.items() if len(found) == 1} | ids


@contextmanager
def _quick_collections() -> Iterator[None]:
    """Rows come and go by the million. Without this, the collector keeps walking every loaded module."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@_quick_collections()
def import_files(
    database: Database,
    reader: Reader,
    paths: Sequence[Path],
    progress: Progress = lambda share, stage: None,
    name: str | None = None,
    started: int | None = None,
) -> ImportSummary:
    """Store all of the files or none. Messages call a file by `name`, or else by its path.

    What is deleted from `started` on stays deleted. That is the present, or when an upload arrived.
    """
    accepted = imports.Accepted(secrets.token_hex(16), started or now(), reader.options.restore_erased)
    share = 1.0 if reader.options.dry_run else _STAGING
    for number, path in enumerate(paths):
        for done in reader.read(path, name):
            progress(share * (number + done) / len(paths), "checking")
    reader.finish()
    if reader.summary.rows and not reader.options.dry_run:
        progress(_STAGING, "waiting for other imports")
        with import_turn(database, wait=True):
            clear_backlog(database)
            _store(database, reader, accepted, progress)
    return reader.summary


def _store(database: Database, reader: Reader, accepted: imports.Accepted, progress: Progress) -> None:
    summary = reader.summary
    good = summary.rows - summary.skipped
    parts = staged = 0
    try:
        for content, rows in parts_of(reader, database):
            imports.stage_part(database, accepted.name, parts, content, encode(rows))
            parts, staged = parts + 1, staged + (0 if content in ("user", "item") else len(rows))
            progress(_STAGING + (_STORING - _STAGING) * staged / good, "staging")
    except BaseException:
        with suppress(Unavailable):
            imports.drop_staged(database)
        raise
    imports.accept_import(database, accepted, parts)

    def report(merged: int) -> None:
        with suppress(Cancelled):  # it is too late for that
            progress(_STORING + (1 - _STORING) * merged / parts, "storing")

    try:
        outcomes = merge(database, accepted, report)
    except Unavailable as error:
        raise Unavailable(
            f"{error}. The import was accepted, and finishes when Medley next starts."
        ) from error
    if overtaken := outcomes.pop(OVERTAKEN, 0):
        summary.skipped += overtaken
        summary.reasons.append(SkippedRows(reason=_OVERTAKEN, rows=overtaken, first=summary.files[0].file))
    summary.added, summary.replaced = outcomes[ADDED], outcomes[REPLACED]
    summary.outdated, summary.erased = outcomes[OUTDATED], outcomes[ERASED]
    summary.conflicting += outcomes[CONFLICTING]
    left_out = summary.conflicting + summary.outdated + summary.erased + summary.skipped
    summary.unchanged = summary.rows - summary.added - summary.replaced - summary.merged - left_out

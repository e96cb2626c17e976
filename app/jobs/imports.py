"""Imports as jobs, and the files that imports leave behind.

An upload waits in the database, where a trainer on any machine can reach it.
"""

import secrets
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from app.db.control import uploads
from app.db.control.jobs import Job, enqueue
from app.errors import Invalid, MedleyError, TooLarge
from app.ingest.options import ImportOptions, Kind, as_parameters, naming_parameters
from app.ingest.recognition import recognise
from app.ingest.summary import ImportPreview, ImportSummary
from app.records import now
from app.service import Service

_REJECTS_FOLDER = "rejects"  # of the command, in the data folder
_PREVIEW_ROWS = 10_000
_NAME = "the upload"


def queue_import(service: Service, kind: Kind, options: ImportOptions, upload: IO[bytes]) -> Job:
    name, started = secrets.token_hex(16), now()
    uploads.save_file(service.database, f"uploads/{name}", upload)
    parameters = {"kind": kind, "upload": name, "options": options.model_dump(exclude_defaults=True)}
    with service.database.write() as connection:
        return enqueue(connection, "import", parameters | {"started": started})


@naming_parameters()
def run_import(
    service: Service, parameters: dict[str, Any], progress: Callable[[float, str], None]
) -> dict[str, Any]:
    """The upload stays until the job has ended, so that a job that was killed can run again."""
    from app.ingest.importing import import_files, open_reader

    database, name = service.database, parameters["upload"]
    with tempfile.NamedTemporaryFile() as upload, tempfile.TemporaryFile() as rejects:
        upload.writelines(uploads.read_file(database, f"uploads/{name}"))
        upload.flush()
        reader = open_reader(database, parameters["kind"], ImportOptions(**parameters["options"]), rejects)
        try:
            summary = import_files(
                database, reader, [Path(upload.name)], progress, _NAME, parameters.get("started")
            )
        except (Invalid, TooLarge):
            uploads.delete_file(database, f"uploads/{name}")
            raise
        if uploads.save_file(database, f"rejects/{name}", rejects):
            summary.rejects = f"/import/rejects/{name}"
    uploads.delete_file(database, f"uploads/{name}")
    return _for_requests(summary).model_dump(mode="json")


def preview(
    service: Service, kind: Kind | Literal["auto"], options: ImportOptions, path: Path
) -> ImportPreview:
    """How the start of a file is read, or how far the reading got."""
    from app.ingest.importing import open_reader

    if kind == "auto":
        return recognise(lambda tried: preview(service, tried, options, path))
    with naming_parameters():
        reader = open_reader(service.database, kind, options)
    problem = option = None
    try:
        for _ in reader.read(path, _NAME):
            if reader.summary.rows > _PREVIEW_ROWS:
                break
    except MedleyError as error:
        problem, option = as_parameters(str(error)), error.field
    reading = _for_requests(reader.summary).files[0]
    return ImportPreview(kind=kind, reading=reading, problem=problem, option=option)


def _for_requests(summary: ImportSummary) -> ImportSummary:
    for file in summary.files:
        file.notes = list(map(as_parameters, file.notes))
    for each in summary.reasons:
        each.reason = as_parameters(each.reason)
    return summary


@contextmanager
def kept_rejects(service: Service) -> Iterator[IO[bytes]]:
    """A new file in the data folder, where erasure finds it. It stays if the block fills it and ends well."""
    folder = service.settings.data_dir / _REJECTS_FOLDER
    folder.mkdir(exist_ok=True)
    prefix = time.strftime("%Y%m%d-%H%M%S-", time.gmtime())
    with tempfile.NamedTemporaryFile(prefix=prefix, suffix=".csv", dir=folder, delete=False) as file:
        keep = False
        try:
            yield file
            keep = file.tell() > 0
        finally:
            if not keep:
                Path(file.name).unlink(missing_ok=True)


def read_rejects(service: Service, name: str) -> Generator[bytes, None, None]:
    yield from uploads.read_file(service.database, f"rejects/{name}")


def discard_files(service: Service, before: float) -> None:
    """Delete the uploads and the reject files that were made before a time, in Unix seconds."""
    uploads.delete_files_before(service.database, before)
    for path in (service.settings.data_dir / _REJECTS_FOLDER).glob("*.csv"):
        if path.stat().st_mtime < before:
            path.unlink(missing_ok=True)

"""Routes that take and give whole files."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, Annotated, Any, Literal

from fastapi import Query, Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from app.api.http.downloads import Download
from app.api.http.routing import create_router
from app.api.routes.admin.jobs import JobReply
from app.api.routes.dependencies import ServiceDep
from app.errors import Invalid
from app.ingest.limits import not_a_table
from app.ingest.options import ExportFormat, ImportOptions, Kind
from app.ingest.summary import ImportPreview
from app.jobs import imports
from app.records import Id

router = create_router("files")

Options = Annotated[ImportOptions, Query()]

_MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}
_BINARY = {"schema": {"type": "string", "format": "binary"}}
_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _BINARY}}}


def _downloads(*formats: str) -> dict[str, Any]:
    content = {_MEDIA_TYPES[name]: _BINARY for name in formats}
    return {"response_class": StreamingResponse, "responses": {200: {"content": content}}}


@router.post("/import/{kind}", status_code=202, openapi_extra=_FILE_BODY)
async def import_file(service: ServiceDep, request: Request, kind: Kind, options: Options) -> JobReply:
    """Queue the import of the body: CSV, Excel, Parquet, JSON or JSON Lines, plain, gzip or zip.

    The job's `result` says how the file was read, and how many rows were added, replaced and skipped.
    """
    async with _spooled(request) as upload:
        return JobReply.of(await run_in_threadpool(imports.queue_import, service, kind, options, upload))


@router.post("/import/{kind}/preview", openapi_extra=_FILE_BODY)
async def preview_import(
    service: ServiceDep, request: Request, kind: Literal[Kind, "auto"], options: Options
) -> ImportPreview:
    """Show at once how the start of the body is read, also when it would be refused. Nothing is stored.

    With the kind `auto`, the reply says which kind the file seems to be.
    """
    async with _spooled(request) as upload:
        return await run_in_threadpool(imports.preview, service, kind, options, Path(upload.name))


@router.get("/import/rejects/{name}", **_downloads("csv"))
def download_rejects(service: ServiceDep, name: Id) -> StreamingResponse:
    """The rows that an import skipped, each with its line and the reason. The job's result has this path."""
    return Download(imports.read_rejects(service, name), "rejects.csv", _MEDIA_TYPES["csv"])


@router.get("/export/{kind}", **_downloads(*_MEDIA_TYPES))
def export_file(
    service: ServiceDep,
    kind: Kind,
    file_format: Annotated[ExportFormat, Query(alias="format")] = "csv",
    user: Annotated[Id | None, Query(description="Only this user's rows.")] = None,
) -> StreamingResponse:
    """Stream everything of one kind, in a form that imports back unchanged."""
    from app.ingest.exporting import export

    pieces = export(service.database, kind, file_format, user)
    return Download(pieces, f"{kind}.{file_format}", _MEDIA_TYPES[file_format])


@asynccontextmanager
async def _spooled(request: Request) -> AsyncIterator[IO[bytes]]:
    content_type = request.headers.get("content-type", "")
    if content_type.startswith("multipart/"):
        raise Invalid(
            "The body is a form. Send the file itself as the body, as curl's --data-binary @FILE does."
        )
    with tempfile.NamedTemporaryFile() as upload:
        async for piece in request.stream():
            await run_in_threadpool(upload.write, piece)
        if not upload.tell():
            # JSON Lines has no header, so only its type tells an export of nothing from a failed upload.
            if not content_type.startswith(_MEDIA_TYPES["jsonl"]):
                raise not_a_table("the body is empty")
            upload.write(b"[]")
        upload.flush()
        yield upload

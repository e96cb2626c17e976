"""Every failure as an RFC 9457 problem document. No input is echoed, so none can break the reply."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from app.errors import MedleyError, field_path

MEDIA_TYPE = "application/problem+json"
# One slip in a batch is usually repeated in every row, and the first few say it all.
MAX_ERRORS = 20
_RETRY_SOON = {"Retry-After": "1"}

log = structlog.get_logger()


class FieldError(BaseModel):
    field: str = Field(examples=["ratings[3].rating"])
    message: str


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(description="What is wrong, and how to fix it.")
    field: str | None = Field(None, description="The input at fault, or the first of them.")
    errors: list[FieldError] | None = Field(None, description=f"The first {MAX_ERRORS} invalid inputs.")


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **members: Any) -> Response:
    document = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    document |= {name: value for name, value in members.items() if value is not None}
    # A message may quote a name with a lone surrogate, which strict JSON readers refuse even when escaped.
    body = json.dumps(document, ensure_ascii=False).encode(errors="replace")
    return Response(body, status, headers, MEDIA_TYPE)


def handle_problems(app: FastAPI) -> None:
    @app.exception_handler(MedleyError)
    async def known(request: Request, error: MedleyError) -> Response:
        if error.status >= HTTPStatus.INTERNAL_SERVER_ERROR and error.__cause__:
            cause = error.__cause__ if isinstance(error.__cause__, MedleyError) else error
            log.warning("request not served", reason=str(cause))
        headers = _RETRY_SOON if error.status == HTTPStatus.SERVICE_UNAVAILABLE else None
        return problem(error.status, str(error), headers, field=error.field)

    @app.exception_handler(OSError)
    async def disk_failed(request: Request, error: OSError) -> Response:
        log.error("request not served", exc_info=error)
        return problem(503, f"The server cannot use its disk: {error.strerror}.", _RETRY_SOON)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        errors = [_field_error(entry) for entry in error.errors()[:MAX_ERRORS]]
        detail = "{field}: {message}".format_map(errors[0])
        return problem(422, detail, field=errors[0]["field"], errors=errors)

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            allowed = _allowed_methods(request)
            return problem(405, f"This path takes {allowed}.", {"Allow": allowed})
        if error.status_code == HTTPStatus.NOT_FOUND:
            return problem(404, "There is nothing at this path. /docs lists the routes.")
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(request: Request, error: ClientDisconnect) -> Response:
        return problem(400, "The connection closed before the whole body had arrived.")


def _allowed_methods(request: Request) -> str:
    # The router names only the methods of the first route that has the path.
    routes = [route for route in request.app.routes if route.matches(request.scope)[0] is not Match.NONE]
    return ", ".join(sorted({method for route in routes for method in getattr(route, "methods", ["GET"])}))


def _field_error(entry: Mapping[str, Any]) -> dict[str, str]:
    # The location starts with where the input came from: body, query or path.
    field = field_path(entry["loc"][1:]) or field_path(entry["loc"])
    return {"field": field, "message": entry["msg"].removeprefix("Value error, ")}

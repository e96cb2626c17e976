"""Reads JSON bodies. One full of errors costs no more than a valid one, and neither holds others up."""

import asyncio
import gc
import json
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError
from starlette.exceptions import HTTPException

from app.api.http.access import header
from app.api.http.problems import MAX_ERRORS
from app.errors import Invalid
from app.records import MAX_BATCH

# Checking this much takes a few milliseconds at most.
_QUICK_BYTES = 2**14
_JSON_TYPE = re.compile(rb"application/([^;]*\+)?json\s*(;|$)", re.IGNORECASE)

# With more threads, the event loop would get an ever smaller share of the interpreter lock.
_large_bodies = ThreadPoolExecutor(1, "bodies")


class CheckedRequest(Request):
    """Hands FastAPI a body that has been read and validated."""

    def __init__(self, request: Request, checked: object) -> None:
        super().__init__(request.scope, request.receive)
        self._request, self._checked = request, checked

    async def body(self) -> bytes:
        return await self._request.body()

    async def json(self) -> Any:
        return self._checked


async def read_body(request: Request, schema: TypeAdapter[Any], required: bool) -> Any:
    """The validated body, or None if there is none."""
    checked = None
    if text := await request.body():
        if not _JSON_TYPE.match(header(request.scope, b"content-type") or b""):
            raise HTTPException(
                415, "Send the body as JSON, with the header 'Content-Type: application/json'."
            )
        if len(text) <= _QUICK_BYTES:
            checked = _check(text, schema)
        else:
            checked = await asyncio.wrap_future(_large_bodies.submit(_check, text, schema))
    if checked is None and required:
        raise RequestValidationError([{"loc": ("body",), "msg": "Field required"}])
    return checked


def _check(text: bytes, schema: TypeAdapter[Any]) -> Any:
    try:
        given = json.loads(text) if len(text) <= _QUICK_BYTES else _parse_large(text)
    except json.JSONDecodeError as error:
        message = f"This is not valid JSON: {error.msg} at character {error.pos}"
        raise RequestValidationError([{"loc": ("body",), "msg": message}]) from None
    except (ValueError, RecursionError):
        raise HTTPException(
            400, "The body is not UTF-8, is nested too deeply, or has a huge number."
        ) from None
    checked, errors = _validate(given, schema) if given is not None else (None, [])
    if errors:
        errors += _in_later_rows(given, schema, errors)
        raise RequestValidationError([{"loc": ("body", *at), "msg": message} for at, message in errors])
    return checked


def _parse_large(text: bytes) -> Any:
    """The collector would scan millions of new lists again and again, with the interpreter lock held."""
    gc.disable()
    try:
        return json.loads(text, object_hook=_within_limit)
    finally:
        gc.enable()


def _within_limit(members: dict[str, Any]) -> dict[str, Any]:
    """Each unknown key is an error of its own, and pydantic cannot be told to stop at the first."""
    if len(members) > MAX_BATCH:
        raise Invalid(f"body: an object in it has over {MAX_BATCH:,} keys.", "body")
    return members


_Error = tuple[tuple[Any, ...], str]  # where, and what


def _validate(given: object, schema: TypeAdapter[Any]) -> tuple[Any, list[_Error]]:
    try:
        return schema.validate_python(given, from_attributes=True), []
    except ValidationError as error:
        return None, [(each["loc"], each["msg"]) for each in error.errors(include_url=False)]


def _in_later_rows(given: Any, schema: TypeAdapter[Any], errors: list[_Error]) -> list[_Error]:
    """A schema stops at a list's first bad row. This carries on until it has enough for a reply."""
    later: list[_Error] = []
    for name, row in dict.fromkeys(at[:2] for at, _ in errors if len(at) > 1 and isinstance(at[1], int)):
        rows = given.get(name)
        while isinstance(rows, list) and len(errors) + len(later) < MAX_ERRORS:
            found = [
                ((name, row + 1 + at[1], *at[2:]), message)
                for at, message in _validate({name: rows[row + 1 : MAX_BATCH]}, schema)[1]
                if len(at) > 1 and at[0] == name and isinstance(at[1], int)
            ]
            if not found:
                break
            later += found
            row = found[-1][0][1]
    return later

"""Gives each request an id, times it and logs it. This runs for every request, so it is plain ASGI."""

import re
import secrets
from collections.abc import Awaitable
from itertools import count
from time import perf_counter

import structlog
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.http.access import header
from app.api.http.metrics import time_request
from app.api.http.problems import problem
from app.logs import log_request, request_id

_USABLE_ID = re.compile(rb"[\w.:=-]{1,128}")
# Labels come from fixed sets, or a caller could fill the memory with series.
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_OTHER = "other"
_FAULT = "Medley failed unexpectedly. Its log has the cause, under this reply's X-Request-ID."

log = structlog.get_logger()


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        prefix = secrets.token_hex(6)
        self._ids = (f"{prefix}-{number}" for number in count(1))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = perf_counter()
        given = header(scope, b"x-request-id")
        own_id = given.decode() if given and _USABLE_ID.fullmatch(given) else next(self._ids)
        request_id.set(own_id)
        status = 0

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", own_id.encode())]
            return send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception:
            log.exception("request failed")
            if status:
                raise  # The server then drops the connection, so that half a reply cannot pass for a whole.
            await problem(500, _FAULT)(scope, receive, send_with_id)
        finally:
            _record(scope, own_id, status, perf_counter() - started)


def _record(scope: Scope, own_id: str, status: int, seconds: float) -> None:
    # The route's pattern stands for the path, so neither logs nor metrics hold anyone's id.
    route = scope["route"].path_format if "route" in scope else _OTHER
    method = scope["method"] if scope["method"] in _METHODS else _OTHER
    time_request(method, route, status, seconds)
    milliseconds = int(seconds * 1e6) / 1e3
    log_request(
        {"method": method, "route": route, "status": status, "ms": milliseconds, "request_id": own_id}
    )

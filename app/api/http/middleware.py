"""The layers that a request passes on its way to a route. A page view skips most of them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.middleware.cors import CORSMiddleware
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.http.fast_route import DirectRoute
from app.api.http.observer import Observer


def build_middleware(app: FastAPI, cors_origins: Sequence[str]) -> ASGIApp:
    """In place of FastAPI's own stack, whose handling of faults and of large bodies Medley does itself."""
    stack = Observer(_Dispatcher(app))
    if not cors_origins:
        return stack
    return CORSMiddleware(
        stack,
        allow_origins=cors_origins,
        allow_methods=["*"],
        allow_headers=["Authorization", "X-Request-ID"],
        expose_headers=["X-Request-ID"],
    )


class _Dispatcher:
    """Calls a direct route itself, and hands every other request to FastAPI's router."""

    def __init__(self, app: FastAPI) -> None:
        self._handlers: dict[Any, Any] = app.exception_handlers
        self._others = ExceptionMiddleware(AsyncExitStackMiddleware(app.router), self._handlers)
        self._direct: dict[str | None, list[DirectRoute]] = defaultdict(list)
        for route in app.routes:
            if isinstance(route, DirectRoute) and route.is_direct:
                self._direct[route.method].append(route)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._direct.get(scope.get("method"), ()):
            if match := route.path_regex.match(scope["path"]):
                scope["route"], scope["path_params"] = route, match.groupdict()
                break
        else:
            return await self._others(scope, receive, send)
        try:
            response = await route.respond(scope, route.admit(scope, receive))
        except Exception as error:
            handlers = [self._handlers[kind] for kind in type(error).__mro__ if kind in self._handlers]
            if not handlers:
                raise
            response = await handlers[0](Request(scope), error)
        return await response(scope, receive, send)

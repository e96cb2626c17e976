"""The router that every resource uses, and the checks that a request passes before its route runs."""

from collections.abc import Callable, Coroutine
from functools import cached_property, lru_cache
from typing import Any, get_args, get_origin
from urllib.parse import unquote_plus

from fastapi import APIRouter, Request, Response
from fastapi.dependencies.utils import get_flat_params, get_validation_alias
from fastapi.params import Header, Path
from fastapi.routing import APIRoute
from pydantic import ByteSize, TypeAdapter
from starlette.types import Message, Receive, Scope, Send

from app.api.http.access import Access, access_to, header
from app.api.http.bodies import CheckedRequest, read_body
from app.errors import Invalid, TooLarge
from app.settings import ENV_PREFIX

# A shop sends the same few queries again and again.
QUERIES_KEPT = 256

_METHODS_WITH_BODY = frozenset({"POST", "PUT", "PATCH"})
_UPLOADS = "/import/"


class Route(APIRoute):
    """Checks the key, then the names in the query, then the size of the body, all before the body is read."""

    @cached_property
    def method(self) -> str:
        (method,) = list(self.methods or ())
        return method

    @cached_property
    def access(self) -> Access:
        return access_to(self.method, self.path_format)

    @cached_property
    def may_repeat(self) -> dict[str, bool]:
        """For each name that the query can have."""
        # The fields of a query model carry no marker of their own, so the other kinds are ruled out instead.
        return {
            get_validation_alias(field): _is_list(field.field_info.annotation)
            for field in get_flat_params(self.dependant)
            if not isinstance(field.field_info, Path | Header)
        }

    @cached_property
    def _body_schema(self) -> tuple[TypeAdapter[Any], bool]:
        """The schema, and whether a body is required."""
        [body] = self.dependant.body_params
        annotation: Any = body.field_info.annotation
        return TypeAdapter(annotation), body.field_info.is_required()

    async def read_body(self, request: Request) -> Any:
        return await read_body(request, *self._body_schema)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def with_body(request: Request) -> Response:
            return await handler(CheckedRequest(request, await self.read_body(request)))

        return with_body if self.body_field else handler

    def handle(self, scope: Scope, receive: Receive, send: Send) -> Coroutine[Any, Any, None]:
        # The router also hands over a request that matched in path alone, for the 405.
        if scope["method"] == self.method or (scope["method"], self.method) == ("HEAD", "GET"):
            receive = self.admit(scope, receive)
        return super().handle(scope, receive, send)

    def admit(self, scope: Scope, receive: Receive) -> Receive:
        """Raises if a check fails, and else gives the way to read the body."""
        state = scope["app"].state
        state["authenticator"].admit(scope, self.access)
        if scope["query_string"]:
            self._check_names_once(scope["query_string"])
        if self.method not in _METHODS_WITH_BODY:
            return receive
        setting = "max_upload_size" if self.path.startswith(_UPLOADS) else "max_body_size"
        return _limit_body(scope, receive, getattr(state["settings"], setting), setting)

    @cached_property
    def _check_names_once(self) -> Callable[[bytes], None]:
        return lru_cache(QUERIES_KEPT)(self._check_names)

    def _check_names(self, query: bytes) -> None:
        # FastAPI would ignore an unknown name, and keep the last of a repeated one. A misspelt filter would
        # then match everything.
        values: dict[str, str] = {}
        for pair in filter(None, query.decode("latin-1").split("&")):
            name, _, value = pair.partition("=")
            if name not in self.may_repeat and (name := unquote_plus(name)) not in self.may_repeat:
                known = ", ".join(sorted(self.may_repeat)) or "none"
                raise Invalid(f"Unknown parameter {name!r}. This route takes {known}.", name)
            if values.setdefault(name, value) != value and not self.may_repeat[name]:
                raise Invalid(f"{name}: it is given twice, and takes one value.", name)


def create_router(tag: str) -> APIRouter:
    """A route has one method. Its operation id is its function's name, which is unique in the whole API."""
    return APIRouter(tags=[tag], route_class=Route, generate_unique_id_function=lambda route: route.name)


def _is_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def _limit_body(scope: Scope, receive: Receive, limit: ByteSize, setting: str) -> Receive:
    """Refuse a declared length at once, and a chunked body as soon as it passes the limit."""
    received = 0

    def check(size: int) -> None:
        if size > limit:
            most = limit.human_readable(separator=" ")
            fix = f"Send it in parts, or raise {ENV_PREFIX}{setting.upper()}."
            raise TooLarge(f"The body is over the limit of {most}. {fix}")

    async def receive_within_limit() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(header(scope, b"content-length") or 0))
    return receive_within_limit

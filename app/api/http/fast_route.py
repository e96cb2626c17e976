"""Routes for every page view, where FastAPI's work per parameter would cost more than the answer does."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, get_origin
from urllib.parse import parse_qsl

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, TypeAdapter, ValidationError
from starlette.types import Receive, Scope, Send

from app.api.http.metrics import count_answers
from app.api.http.routing import QUERIES_KEPT, Route, create_router


class DirectRoute(Route):
    """Validates a query in one pydantic call. OpenAPI still comes from the signature, as for any route.

    It takes over for an endpoint `async def f(request, <path parameters>, query: Annotated[Model, Query()])`,
    or one with a body in place of the query, that returns a `Response`. One with dependencies is FastAPI's.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.is_direct = not self.dependant.dependencies
        if not self.is_direct:
            return
        self._in_query = {
            field.name: lru_cache(QUERIES_KEPT)(_query_reader(field.field_info.annotation))
            for field in self.dependant.query_params
        }
        self._in_body = [field.name for field in self.dependant.body_params]
        self._in_path = {
            field.name: TypeAdapter(field.field_info.rebuild_annotation()).validator.validate_python
            for field in self.dependant.path_params
        }
        self.app = self._answer

    async def respond(self, scope: Scope, receive: Receive) -> Response:
        request, given = Request(scope, receive), {}
        for name, read in self._in_query.items():
            given[name] = _validated(read, scope["query_string"], "query")
        for name in self._in_body:
            given[name] = await self.read_body(request)
        for name, validate in self._in_path.items():
            given[name] = _validated(validate, scope["path_params"][name], "path", name)
        response: Response = await self.endpoint(request=request, **given)
        return response

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self.respond(scope, receive))(scope, receive, send)


class JsonText(Response):
    """JSON that is already written. Starlette would work its two headers out anew."""

    status_code, background = 200, None

    def __init__(self, body: bytes) -> None:
        self.body = body
        self.raw_headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]


def create_direct_router(tag: str) -> APIRouter:
    router = create_router(tag)
    router.route_class = DirectRoute
    return router


def answered(answer: Mapping[str, Any]) -> Response:
    """Serving builds its replies as the typed dictionaries that the routes declare, so they need no check."""
    count_answers(answer["source"])
    return JsonText(orjson.dumps(answer))


async def all_answered(name: str, slices: AsyncIterator[Sequence[Mapping[str, Any]]]) -> Response:
    """Each slice is written as it comes, since writing all at once would hold up the event loop."""
    written = []
    async for answers in slices:
        for source, count in Counter(answer["source"] for answer in answers).items():
            count_answers(source, count)
        written += [orjson.Fragment(orjson.dumps(answer)) for answer in answers]
    return JsonText(orjson.dumps({name: written}))


def _query_reader(model: Any) -> Callable[[bytes], BaseModel]:
    repeatable = {name for name, field in model.model_fields.items() if get_origin(field.annotation) is list}

    def read(query: bytes) -> BaseModel:
        values: dict[str, Any] = {}
        for name, value in parse_qsl(query.decode(errors="replace"), keep_blank_values=True):
            if name in repeatable:
                values.setdefault(name, []).append(value)
            else:
                values[name] = value
        validated: BaseModel = model.model_validate(values)
        return validated

    return read


def _validated(validate: Callable[[Any], object], given: object, *location: str) -> object:
    try:
        return validate(given)
    except ValidationError as error:
        errors = [{"loc": (*location, *each["loc"]), "msg": each["msg"]} for each in error.errors()]
        raise RequestValidationError(errors) from None

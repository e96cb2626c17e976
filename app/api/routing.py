"""The router that every resource uses, and the checks that all its routes share."""

from functools import cached_property
from urllib.parse import parse_qsl

from fastapi import APIRouter
from fastapi.dependencies.utils import get_flat_params, get_validation_alias
from fastapi.params import Query
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from app.errors import Invalid


class Route(APIRoute):
    @cached_property
    def query_names(self) -> frozenset[str]:
        """Those in the signature, and those that a route reads itself and declares in `openapi_extra`."""
        fields = get_flat_params(self.dependant)
        declared = (self.openapi_extra or {}).get("parameters", [])
        return frozenset(
            [get_validation_alias(field) for field in fields if isinstance(field.field_info, Query)]
            + [parameter["name"] for parameter in declared if parameter["in"] == "query"]
        )

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["query_string"]:
            for name, _ in parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True):
                if name not in self.query_names:
                    raise Invalid(f"Unknown parameter {name!r}.", name)
        await super().handle(scope, receive, send)


def create_router(tag: str) -> APIRouter:
    """A route's operation id is its function's name, which must be unique in the whole API."""
    return APIRouter(tags=[tag], route_class=Route, generate_unique_id_function=lambda route: route.name)

"""What the OpenAPI document says of every route: the key that it needs, and the problems that it can give."""

from collections.abc import Iterable
from typing import Any

from app.api.http.problems import MEDIA_TYPE, Problem
from app.api.http.routing import Route
from app.list_options import ListOptions

DESCRIPTION = """Personal lists, predicted ratings and similar items, from your ratings and events.

If the server has keys, press **Authorize** and enter one. Failures are RFC 9457 problem documents."""

_SCHEMAS = "#/components/schemas/"
_KEYS = {
    "apiKey": "MEDLEY_API_KEY reads recommendations and writes ratings.",
    "adminKey": "MEDLEY_ADMIN_KEY does everything.",
}
_KEYS_FOR = {"open": [], "api": ["apiKey", "adminKey"], "admin": ["adminKey"]}
_PROBLEMS = {
    "401": "The key is missing or wrong.",
    "403": "The key does not open this route or, with no key set, the request is not local.",
    "422": "An input is unknown or invalid. Nothing was changed.",
    "4XX": "Not found (404), not possible at present (409), too large (413), or not JSON (400, 415).",
    "503": "Storage is out of reach or full. The same request may work later.",
}


def complete(document: dict[str, Any], routes: Iterable[Route]) -> dict[str, Any]:
    components = document["components"]
    components["securitySchemes"] = {
        name: {"type": "http", "scheme": "bearer", "description": text} for name, text in _KEYS.items()
    }
    # FastAPI's own 422 is replaced by the problem document.
    schemas = components["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    problem = Problem.model_json_schema(ref_template=_SCHEMAS + "{model}")
    schemas |= {**problem.pop("$defs"), "Problem": problem}
    for schema in schemas.values():
        _drop_list_defaults(schema.get("properties", {}))

    content = {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + "Problem"}}}
    for route in routes:
        if route.include_in_schema:
            operation = document["paths"][route.path_format][route.method.lower()]
            operation["security"] = [{name: []} for name in _KEYS_FOR[route.access]]
            _drop_null_body(operation)
            _drop_list_defaults({each["name"]: each for each in operation.get("parameters", ())})
            for status, description in _PROBLEMS.items():
                if status != "401" or route.access != "open":
                    operation["responses"][status] = {"description": description, "content": content}
    return document


def _drop_list_defaults(options: dict[str, dict[str, Any]]) -> None:
    """Generated clients send every default, and an option that is sent overrules the scenario's.

    `options` are a schema's properties or an operation's parameters, by name.
    """
    for name in options.keys() & ListOptions.model_fields if "pin" in options else ():
        option = options[name]
        if default := option.get("schema", option).pop("default", None):
            option["description"] += f" The default is `{default}`."


def _drop_null_body(operation: dict[str, Any]) -> None:
    """FastAPI writes an optional body as "this or null", and generated clients then cannot leave it out."""
    content = operation.get("requestBody", {}).get("content", {}).get("application/json")
    match content:
        case {"schema": {"anyOf": [schema, {"type": "null"}]}}:
            content["schema"] = schema

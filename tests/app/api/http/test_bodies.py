"""A body that is full of errors costs no more than a valid one."""

import threading

import pytest
from pydantic import TypeAdapter, ValidationError

from app.api.application import create_app
from app.api.http import bodies
from app.api.http.routing import Route
from tests.support.api import open_client

SCHEMAS = {
    f"{route.method} {route.path}": route.body_field.field_info.annotation
    for route in create_app().routes
    if isinstance(route, Route) and route.body_field
}


@pytest.fixture
def client(sqlite_settings):
    with open_client(sqlite_settings) as opened:
        yield opened


def bad_bodies(schema, definitions, depth=0):
    """For each list or mapping in the schema, at any depth: a value that has 200 bad entries there."""
    if depth > 8:
        return
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from bad_bodies(choice, definitions, depth + 1)
    properties = schema.get("properties", {})
    tags = {name: each["const"] for name, each in properties.items() if "const" in each}
    for name, each in properties.items():
        yield from (tags | {name: bad} for bad in bad_bodies(each, definitions, depth + 1))
    if isinstance(entry := schema.get("items"), dict):
        yield from ([bad] * 200 for bad in ([[]], *bad_bodies(entry, definitions, depth + 1)))
    for entry in (schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()):
        if isinstance(entry, dict):
            for bad in ([[]], *bad_bodies(entry, definitions, depth + 1)):
                yield {f"key{number}": bad for number in range(200)}


@pytest.mark.parametrize("route", SCHEMAS)
def test_no_list_or_mapping_of_any_body_collects_an_error_for_each_entry(route):
    adapter = TypeAdapter(SCHEMAS[route])
    schema = adapter.json_schema()
    for body in bad_bodies(schema, schema.get("$defs", {})):
        try:
            adapter.validate_python(body)
        except ValidationError as error:
            assert error.error_count() < 100, error.errors(include_input=False)[0]


def test_the_first_twenty_bad_rows_of_a_large_batch_are_named(client):
    attributes = [{"a": 1}, {"a": 1}, {f"a{number}": {} for number in range(100)}]
    items = [{"item": number, "attributes": attributes[number % 3]} for number in range(900)]
    reply = client.post("/items", json={"items": items})
    assert reply.status_code == 422
    fields = [error["field"] for error in reply.json()["errors"]]
    assert fields == [f"items[{number}].attributes.a0" for number in range(2, 60, 3)]
    assert client.get("/items").json()["items"] == []


def test_an_object_with_a_host_of_unknown_keys_is_refused_whole(client):
    reply = client.post("/ratings", json={"ratings": [dict.fromkeys(range(10_001), 0)]})
    assert (reply.status_code, reply.json()["field"]) == (422, "body")
    assert "10,000 keys" in reply.json()["detail"]


def test_others_are_answered_while_a_large_body_is_checked(client, monkeypatch):
    check, statuses = bodies._check, []

    def check_after_another_request(*given):
        other = threading.Thread(target=lambda: statuses.append(client.get("/health").status_code))
        other.start()
        other.join(10)
        return check(*given) if statuses else None

    monkeypatch.setattr(bodies, "_check", check_after_another_request)
    assert client.post("/items", json={"items": [{"item": number} for number in range(2000)]}).is_success
    assert statuses == [200]


@pytest.mark.parametrize("path", ["/ratings", "/items"])
@pytest.mark.parametrize(
    ("body", "status"), [(b"null", 422), (b"[]", 422), (b"\xff{}", 400), (b"[" * 9999, 400)], ids=range(4)
)
def test_what_is_no_object_is_refused(client, path, body, status):
    reply = client.post(path, content=body, headers={"Content-Type": "application/json; charset=utf-8"})
    assert reply.status_code == status

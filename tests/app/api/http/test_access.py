import re
from types import SimpleNamespace

import pytest
from fastapi import APIRouter
from starlette.exceptions import HTTPException

from app.api import application
from app.api.http.access import Authenticator
from app.api.http.routing import Route, create_router
from tests.support.api import bearer, open_client

ADMIN, API = "the-admin-key", "the-api-key"
DOCUMENTATION = {"/openapi.json", "/static-offline-docs"}
OPEN = {"GET /health", "GET /ready", "GET /", "GET /dashboard/{name}", "GET /docs", "GET /docs/openapi.json"}
FOR_THE_API_KEY = {
    *("GET /recommend", "GET /recommend/{user}", "POST /recommend", "POST /recommend/batch"),
    *(
        "GET /predict",
        "POST /predict",
        "GET /similar/items/{item}",
        "GET /together/{item}",
        "POST /ratings",
        "DELETE /ratings",
    ),
    "POST /users/merge",
}
SHOP = "https://shop.example"


def statuses(client, headers):
    """Each route's answer to a request that stops right after the key check, at its unknown parameter."""
    answers = {}
    for route in client.app.routes:
        if isinstance(route, Route):
            path = re.sub(r"{\w+}", "1", route.path_format)
            reply = client.request(route.method, f"{path}?unknown=1", headers=headers)
            answers[f"{route.method} {route.path_format}"] = reply.status_code
    return answers


def admitted(answers):
    return {route for route, status in answers.items() if status == 422}


def test_every_route_needs_its_key(sqlite_settings):
    with open_client(sqlite_settings, admin_key=ADMIN, api_key=API) as client:
        assert {route.path for route in client.app.routes if not isinstance(route, Route)} == DOCUMENTATION
        assert set(statuses(client, bearer(ADMIN)).values()) == {422}

        with_api_key = statuses(client, bearer(API))
        assert admitted(with_api_key) == OPEN | FOR_THE_API_KEY
        assert set(with_api_key.values()) == {422, 403}

        for headers in ({}, bearer("wrong"), bearer(ADMIN[:-1]), {"Authorization": f"Basic {ADMIN}"}):
            answers = statuses(client, headers)
            assert admitted(answers) == OPEN
            assert set(answers.values()) == {422, 401}


def test_with_only_the_api_key_the_admin_routes_are_closed(sqlite_settings):
    with open_client(sqlite_settings, admin_key="", api_key=API) as client:
        assert admitted(statuses(client, bearer(API))) == OPEN | FOR_THE_API_KEY
        assert admitted(statuses(client, {"Authorization": "Bearer "})) == OPEN
        assert "MEDLEY_ADMIN_KEY" in client.get("/config", headers=bearer(API)).json()["detail"]


def test_with_only_the_admin_key_every_route_needs_it(sqlite_settings):
    with open_client(sqlite_settings, admin_key=f"{ADMIN}\n") as client:
        assert admitted(statuses(client, {})) == OPEN
        assert client.head("/config").status_code == 401
        assert client.get("/config").headers["WWW-Authenticate"] == "Bearer"
        headers = {"Authorization": f"bearer {ADMIN}", "Host": "medley.example"}
        assert client.get("/config", headers=headers).status_code == 200


def test_a_new_route_starts_closed(sqlite_settings, monkeypatch):
    checked, plain = create_router("new"), APIRouter()
    for router in (checked, plain):
        router.add_api_route("/new", lambda: None)
    assert checked.routes[0].access == "admin"
    monkeypatch.setattr(application, "_RESOURCES", [SimpleNamespace(router=plain)])
    with pytest.raises(TypeError, match="would need no key"):
        application.create_app(sqlite_settings)


def test_with_no_key_only_local_requests_pass(sqlite_settings):
    local = [{"Host": host} for host in ("localhost:8000", "LOCALHOST", "127.0.0.1:1", "[::1]:8000")]
    foreign = [{"Host": host} for host in ("shop.example", "localhost.shop.example", "127.0.0.1.example", "")]
    foreign += [{"Origin": origin} for origin in (SHOP, "null", "http://localhost:3000")]
    foreign += [{"Forwarded": "for=192.0.2.1"}, {"X-Forwarded-For": "127.0.0.1"}, {"X-Real-IP": "192.0.2.1"}]
    with open_client(sqlite_settings) as client:
        for headers in [*local, {"Origin": "http://localhost"}]:
            assert client.get("/config", headers=headers).status_code == 200, headers
        for headers in foreign:
            assert set(statuses(client, headers).values()) == {403}, headers


def test_with_no_key_a_request_that_came_to_another_address_is_refused(sqlite_settings):
    scope = {"headers": [(b"host", b"localhost")], "server": ("192.0.2.1", 8000)}
    with pytest.raises(HTTPException, match="MEDLEY_ADMIN_KEY"):
        Authenticator(sqlite_settings).admit(scope, "api")


@pytest.mark.parametrize("key", [None, ADMIN])
def test_cors_is_off_until_an_origin_is_named(sqlite_settings, key):
    def allowed(client, origin):
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        preflight = client.options("/ratings", headers={"Origin": origin, **asking})
        reply = client.get("/config", headers={"Origin": origin, **bearer(ADMIN)})
        return [
            r.is_success and r.headers.get("Access-Control-Allow-Origin") == origin
            for r in (preflight, reply)
        ]

    with open_client(sqlite_settings, admin_key=key) as client:
        assert allowed(client, SHOP) == [False, False]
    with open_client(sqlite_settings, admin_key=key, cors_origins=f"{SHOP}/") as client:
        assert allowed(client, SHOP) == [True, True]
        assert allowed(client, "https://other.example") == [False, False]

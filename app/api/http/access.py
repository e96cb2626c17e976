"""Who may call which route."""

import re
from hmac import compare_digest
from typing import Literal

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.types import Scope

from app.settings import Settings

Access = Literal["open", "api", "admin"]


# A route that is not listed needs the admin key, so a new one starts closed.
_ACCESS: dict[str, Access] = {
    "GET /health": "open",
    "GET /ready": "open",
    # The dashboard's page and files hold no data. The page asks for the admin key.
    "GET /": "open",
    "GET /dashboard/{name}": "open",
    "GET /docs": "open",
    "GET /docs/openapi.json": "open",
    "GET /recommend": "api",
    "GET /recommend/{user}": "api",
    "POST /recommend": "api",
    "POST /recommend/batch": "api",
    "GET /predict": "api",
    "POST /predict": "api",
    "GET /similar/items/{item}": "api",
    "GET /together/{item}": "api",
    "POST /ratings": "api",
    "DELETE /ratings": "api",
    "POST /users/merge": "api",
}

_LOOPBACK = r"(localhost|127(\.\d{1,3}){3}|::1|\[::1\])"
_LOOPBACK_ADDRESS = re.compile(_LOOPBACK, re.IGNORECASE)
_LOOPBACK_HOST = re.compile(rf"{_LOOPBACK}(:\d+)?".encode(), re.IGNORECASE)
_PROXY_HEADERS = frozenset(
    [b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip"]
)


def access_to(method: str, path: str) -> Access:
    return _ACCESS.get(f"{method} {path}", "admin")


def is_loopback(address: str) -> bool:
    return _LOOPBACK_ADDRESS.fullmatch(address) is not None


def header(scope: Scope, name: bytes) -> bytes | None:
    headers: list[tuple[bytes, bytes]] = scope["headers"]
    for key, value in headers:
        if key == name:
            return value
    return None


class Authenticator:
    """Admits a request by its key or, where no key is set, by its coming from this machine."""

    def __init__(self, settings: Settings) -> None:
        self._has_key = settings.has_key
        self._admin_key = _as_bytes(settings.admin_key)
        self._api_key = _as_bytes(settings.api_key)
        self._origins = {origin.encode() for origin in settings.cors_origins}

    def admit(self, scope: Scope, access: Access) -> None:
        if not self._has_key:
            self._require_local(scope)
        elif access != "open":
            self._require_key(scope, access)

    def _require_key(self, scope: Scope, access: Access) -> None:
        scheme, _, given = (header(scope, b"authorization") or b"").partition(b" ")
        key = given.strip() if scheme.lower() == b"bearer" else b""
        is_api = _matches(key, self._api_key)
        if (is_api and access == "api") or _matches(key, self._admin_key):
            return
        if not is_api:
            detail = "Send a valid key in the header 'Authorization: Bearer KEY'."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if self._admin_key is None:
            raise HTTPException(403, "This route is closed until MEDLEY_ADMIN_KEY is set on the server.")
        raise HTTPException(403, "This route needs the admin key, and this is the API key.")

    def _require_local(self, scope: Scope) -> None:
        # A web page can reach loopback in two ways: by pointing its own name at it, which shows in Host, or
        # by a request across origins, which shows in Origin. The socket's own address covers an application
        # that some other ASGI server was told to expose.
        host = header(scope, b"host") or b""
        server = scope.get("server")
        if not _LOOPBACK_HOST.fullmatch(host) or (server and not is_loopback(server[0])):
            raise HTTPException(
                403, "With no key set, Medley answers only at localhost. Set MEDLEY_ADMIN_KEY."
            )
        if not _PROXY_HEADERS.isdisjoint(dict(scope["headers"])):
            raise HTTPException(
                403, "With no key set, Medley refuses what a proxy passes on. Set MEDLEY_ADMIN_KEY."
            )
        origin = header(scope, b"origin")
        if origin is not None and origin != b"http://" + host and origin not in self._origins:
            raise HTTPException(403, "Pages of this origin are refused. Add it to MEDLEY_CORS_ORIGINS.")


def _as_bytes(key: SecretStr | None) -> bytes | None:
    return key.get_secret_value().encode() if key else None


def _matches(given: bytes, key: bytes | None) -> bool:
    return key is not None and compare_digest(given, key)

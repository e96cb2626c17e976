"""The dashboard's page and files. They hold no data: the page calls the public API."""

import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from fastapi.responses import FileResponse

from app.api.http.routing import create_router
from app.errors import NotFound

router = create_router("dashboard")

_STATIC = Path(__file__).parents[3] / "dashboard" / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".svg": "image/svg+xml"}
_TYPES |= dict.fromkeys((".js", ".mjs"), "text/javascript")
# A request can only pick from this list, so no path reaches another file.
_FILES = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.suffix in _TYPES}
_INLINE_SCRIPTS = " ".join(
    f"'sha256-{b64encode(sha256(script).digest()).decode()}'"
    for script in re.findall(rb"<script[^>]*>(.+)</script>", _FILES["index.html"].read_bytes())
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    f"script-src 'self' {_INLINE_SCRIPTS}; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    # Modules of two releases must never meet.
    "Cache-Control": "no-cache",
}


@router.get("/", include_in_schema=False)
def dashboard_page() -> FileResponse:
    return dashboard_file("index.html")


@router.get("/dashboard/{name:path}", include_in_schema=False)
def dashboard_file(name: str) -> FileResponse:
    if name not in _FILES:
        raise NotFound("The dashboard has no such file.")
    return FileResponse(_FILES[name], media_type=_TYPES[_FILES[name].suffix], headers=_HEADERS)

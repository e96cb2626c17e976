"""The API's reference. Its addresses are all relative, so it works under whatever prefix a proxy adds."""

from typing import Any

from fastapi import Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse

from app.api.http.routing import create_router

router = create_router("reference")

ASSETS = "static-offline-docs"


@router.get("/docs", include_in_schema=False)
async def reference_page() -> HTMLResponse:
    return get_swagger_ui_html(
        openapi_url="docs/openapi.json",
        title="Medley's API",
        swagger_js_url=f"{ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f"{ASSETS}/swagger-ui.css",
        swagger_favicon_url=f"{ASSETS}/favicon.png",
    )


@router.get("/docs/openapi.json", include_in_schema=False, response_model=None)
def reference_document(request: Request) -> dict[str, Any]:
    """/openapi.json names no server, because generated clients would take a relative one literally."""
    return {**request.app.openapi(), "servers": [{"url": ".."}]}

"""Routes for versions."""

from app.api.routing import create_router

router = create_router("versions")

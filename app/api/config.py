"""Routes for config."""

from app.api.routing import create_router

router = create_router("config")

"""Routes for similar."""

from app.api.routing import create_router

router = create_router("similar")

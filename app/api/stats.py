"""Routes for stats."""

from app.api.routing import create_router

router = create_router("stats")

"""Routes for graphs."""

from app.api.routing import create_router

router = create_router("graphs")

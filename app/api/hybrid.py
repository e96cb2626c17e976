"""Routes for hybrid."""

from app.api.routing import create_router

router = create_router("hybrid")

"""Routes for items."""

from app.api.routing import create_router

router = create_router("items")

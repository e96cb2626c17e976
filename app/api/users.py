"""Routes for users."""

from app.api.routing import create_router

router = create_router("users")

"""Routes for evaluate."""

from app.api.routing import create_router

router = create_router("evaluate")

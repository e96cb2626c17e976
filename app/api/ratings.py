"""Routes for ratings."""

from app.api.routing import create_router

router = create_router("ratings")

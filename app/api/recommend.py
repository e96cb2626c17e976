"""Routes for recommend."""

from app.api.routing import create_router

router = create_router("recommend")

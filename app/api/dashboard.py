"""Routes for dashboard."""

from app.api.routing import create_router

router = create_router("dashboard")

"""Routes for jobs."""

from app.api.routing import create_router

router = create_router("jobs")

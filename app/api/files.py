"""Routes for files."""

from app.api.routing import create_router

router = create_router("files")

"""Routes for predict."""

from app.api.routing import create_router

router = create_router("predict")

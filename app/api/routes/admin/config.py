"""Routes for the configuration."""

from typing import Annotated

from fastapi import Body, Query

from app.api.http.routing import create_router
from app.api.routes.dependencies import ServiceDep
from app.configuration import Configuration
from app.db.control.config import patch_configuration, show_configuration

router = create_router("configuration")

_EXAMPLE = {"rating_scale": [1, 5], "default_filter": {"in_stock": True}}


@router.get("/config")
def get_config(
    service: ServiceDep,
    resolved: Annotated[bool, Query(description="Fill in what the live version chose.")] = False,
) -> Configuration:
    """The whole configuration, ready to edit and send back."""
    with service.database.snapshot() as connection:
        return show_configuration(connection, resolved)


@router.patch("/config")
def update_config(
    changes: Annotated[Configuration, Body(examples=[_EXAMPLE])], service: ServiceDep
) -> Configuration:
    """Replace the top-level keys given. A change to what is trained starts a new version."""
    with service.database.write() as connection:
        return patch_configuration(connection, changes.chosen)

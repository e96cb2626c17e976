"""The processes of `medley serve`."""

import os

import uvicorn

from app.service import Service
from app.settings import Settings


def run_server(
    settings: Settings, *, host: str = "127.0.0.1", port: int = 8000, workers: int = 1, trainer: bool = True
) -> None:
    """Serve until interrupted."""
    Service.open(settings).close()
    os.environ.update(settings.environment())
    uvicorn.run("app.api.application:create_app", factory=True, host=host, port=port, workers=workers)

"""The API in this process, with settings of a test's choice."""

from contextlib import contextmanager

from fastapi.testclient import TestClient

from app.api.application import create_app
from app.settings import Settings
from tests.support.servers import wait_for


def changed(settings, **changes):
    return Settings(**dict(settings) | changes)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@contextmanager
def open_client(settings, **changes):
    with TestClient(create_app(changed(settings, **changes)), base_url="http://localhost") as client:
        wait_for(lambda: client.get("/ready").is_success)
        yield client

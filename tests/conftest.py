import pytest
from fastapi.testclient import TestClient

from app.api.application import create_app
from app.service import Service
from tests.support.servers import wait_for

pytest_plugins = ["tests.support.databases", "tests.support.browser", "tests.support.passed"]


@pytest.fixture
def service(settings):
    """An open service, on each database."""
    with Service.open(settings) as opened:
        yield opened


@pytest.fixture
def client(settings):
    """The API in this process, with no trainer, on each database."""
    with TestClient(create_app(settings), base_url="http://localhost") as opened:
        wait_for(lambda: opened.get("/ready").is_success)
        yield opened

import pytest

from app.service import Service
from tests.support.training import plant, train


@pytest.fixture
def embedded(sqlite_settings):
    """A service on SQLite alone, for rules that have no SQL of their own."""
    with Service.open(sqlite_settings) as service:
        yield service


@pytest.fixture
def trained(embedded):
    plant(embedded)
    train(embedded)
    return embedded

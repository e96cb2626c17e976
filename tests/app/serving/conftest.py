import shutil
from contextlib import contextmanager

import pytest

from app.db.control.state import set_pins
from app.service import Service
from tests.support.databases import settings_for
from tests.support.shop import PINS, open_shop, stock
from tests.support.training import train


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def copy_of_shop(request, tmp_path_factory):
    """Trains once on each kind of database, and then opens copies."""
    postgres = request.getfixturevalue("postgres") if request.param == "postgresql" else None
    original = postgres and postgres.create_database(request.getfixturevalue("postgres_template"))
    folder = tmp_path_factory.mktemp("shop")
    with Service.open(settings_for(folder, postgres and postgres.url(original))) as service:
        stock(service)
        train(service)
        with service.database.write() as connection:
            set_pins(connection, PINS)

    @contextmanager
    def copy():
        own = shutil.copytree(folder, tmp_path_factory.mktemp("copy"), dirs_exist_ok=True)
        with open_shop(
            settings_for(own, postgres and postgres.url(postgres.create_database(original)))
        ) as shop:
            yield shop

    return copy


@pytest.fixture
def shop(copy_of_shop):
    """A trained shop that the test may change."""
    with copy_of_shop() as opened:
        yield opened


@pytest.fixture(scope="session")
def window(copy_of_shop):
    """A trained shop that tests only look at."""
    with copy_of_shop() as opened:
        yield opened


@pytest.fixture
def empty_shop(settings):
    with open_shop(settings) as opened:
        yield opened

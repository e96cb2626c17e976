"""The trainer meets a live version that a release stored."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

from app.db import tables
from app.service import Service
from app.versions.status import fingerprint
from tests.support.databases import settings_for
from tests.support.training import buy, configure, retrain, situation

ARCHIVE = Path(__file__).parent / "0.1.0" / "sqlite-events.tar.xz"


@pytest.fixture
def upgraded(tmp_path):
    with tarfile.open(ARCHIVE) as opened:
        opened.extractall(tmp_path, filter="data")
    with Service.open(settings_for(tmp_path / "data", None)) as service:
        configure(service, retrain={"enabled": True})
        yield service


def test_new_defaults_are_not_taken_for_a_change_of_configuration(upgraded):
    status = situation(upgraded)
    assert status.live.fingerprint == fingerprint(status.state.configuration)


@pytest.mark.parametrize(("each", "goes_live"), [(2, True), (15, False)])
def test_its_stored_gains_stop_noise_and_not_newcomers(upgraded, each, goes_live):
    # The archive has too few users for a gain of its own.
    with upgraded.database.write() as connection:
        connection.execute(
            tables.versions.update().values(gains={"impersonal": {"value": 0.2, "error": 0.01}})
        )
    rng, users = np.random.default_rng(0), np.repeat(np.arange(1500), each)
    buy(upgraded, users, rng.integers(0, 200, len(users)), rng.integers(1.71e9, 1.72e9, len(users)))
    job = retrain(upgraded, after=3600)
    assert (job.parameters["trigger"], job.result["active"]) == ("changes", goes_live)

import time

import pytest

from app.db.control import jobs
from app.db.writes.removal import erase_user
from app.jobs.maintenance import Maintenance
from app.versions.activation import activate
from app.versions.schedule import Scheduler
from tests.support.training import configure, plant, rate, retrain, situation, train

HOUR, PAST_THE_DEADLINE = 3600, 86_401


def erase(service, user="5"):
    with service.database.write() as connection:
        erase_user(connection, user)


def kept(service, after=0):
    """The versions that are left after tidying up, which must be the same in SQL and on disk."""
    Maintenance(service).step(time.time() + after)
    names = [row.name for row in situation(service).versions]
    assert {folder.name for folder in (service.settings.data_dir / "versions").iterdir()} == set(names)
    return names


def test_versions_are_limited_and_held_back_ones_do_not_crowd_out_good_ones(trained):
    configure(trained, retrain={"versions_kept": 3})
    good = [train(trained).result["version"] for _ in range(3)]
    assert kept(trained) == good[::-1]
    plant(trained, shuffled=True)
    for item in "ab":
        rate(trained, (1, item, 3))
        held = retrain(trained, after=48 * HOUR).result["version"]
    assert kept(trained) == [held, good[2], good[1]]


def test_an_erasure_retrains_and_the_old_version_goes_at_the_deadline(service):
    plant(service)
    old = train(service).result["version"]
    erase(service)
    job = retrain(service, after=HOUR)
    assert (job.parameters["trigger"], job.result["users"], job.result["active"]) == ("erasure", 299, True)
    assert retrain(service, after=48 * HOUR) is None
    assert kept(service, after=HOUR) == [job.result["version"], old]
    assert kept(service, after=PAST_THE_DEADLINE) == [job.result["version"]]


@pytest.mark.parametrize("obstacle", ["disabled", "held back", "rolled back"])
def test_nothing_keeps_an_erased_users_version_past_the_deadline(trained, obstacle):
    old = situation(trained).live.name
    if obstacle == "disabled":
        configure(trained, retrain={"enabled": False})
    elif obstacle == "held back":
        plant(trained, shuffled=True)
    else:
        train(trained)
        activate(trained, old)
    erase(trained)
    clean = retrain(trained, after=HOUR).result["version"]
    assert situation(trained).live.name == (clean if obstacle == "disabled" else old)
    assert kept(trained, after=PAST_THE_DEADLINE) == [clean] == [situation(trained).live.name]
    assert obstacle == "disabled" or "erased user" in situation(trained).live.reason


def test_an_overdue_version_serves_while_its_replacement_trains_but_not_if_that_is_cancelled(trained):
    old = situation(trained).live.name
    erase(trained)
    job = Scheduler(trained.database).step(time.time() + HOUR)
    assert kept(trained, after=PAST_THE_DEADLINE) == [old]
    with trained.database.write() as connection:
        jobs.cancel(connection, job.id)
    assert kept(trained, after=PAST_THE_DEADLINE) == []
    assert retrain(trained, after=HOUR).parameters["trigger"] == "no_model"


def test_erasing_the_only_user_leaves_no_version(embedded):
    rate(embedded, ("5", "x", 3))
    train(embedded)
    erase(embedded)
    assert kept(embedded, after=PAST_THE_DEADLINE) == []
    assert situation(embedded).state.active_version is None


def test_erasing_a_user_whom_no_version_saw_costs_no_version(trained):
    rate(trained, ("late", 1, 3))
    erase(trained, "late")
    assert retrain(trained, after=HOUR) is None
    assert len(kept(trained, after=PAST_THE_DEADLINE)) == 1

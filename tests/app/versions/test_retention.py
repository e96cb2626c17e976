import time

import pytest

from app.db.control import jobs, versions
from app.db.writes.removal import erase_user
from app.jobs.maintenance import Maintenance
from app.versions.activation import activate
from app.versions.schedule import Scheduler
from tests.support.training import configure, plant, rate, retrain, situation, train

HOUR, HALF_WAY, PAST_THE_DEADLINE = 3600, 43_201, 86_401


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


def test_erasures_share_one_retrain_and_the_rollback_target_stays_until_the_deadline(service):
    plant(service)
    configure(service, retrain={"versions_kept": 2})
    older, old = (train(service).result["version"] for _ in range(2))
    for user in "12345":
        erase(service, user)
        assert retrain(service, after=HOUR) is None
    job = retrain(service, after=HALF_WAY)
    assert (job.parameters["trigger"], job.result["users"], job.result["active"]) == ("erasure", 295, True)
    assert retrain(service, after=48 * HOUR) is None
    assert kept(service, after=HALF_WAY) == [job.result["version"], old, older]
    assert kept(service, after=PAST_THE_DEADLINE) == [job.result["version"]]


def test_an_erasure_retrains_also_with_retraining_off(trained):
    configure(trained, retrain={"enabled": False})
    erase(trained)
    clean = retrain(trained, after=HALF_WAY).result["version"]
    assert kept(trained, after=PAST_THE_DEADLINE) == [clean] == [situation(trained).live.name]


@pytest.mark.parametrize("obstacle", ["bad data", "rollback"])
def test_at_the_deadline_fallbacks_serve_rather_than_a_held_back_version(service, client, obstacle):
    plant(service)
    old = train(service).result["version"]
    if obstacle == "bad data":
        plant(service, shuffled=True)
    else:
        train(service)
        activate(service, old)
    erase(service)
    held = retrain(service, after=HALF_WAY).result["version"]
    assert situation(service).live.name == old
    assert kept(service, after=PAST_THE_DEADLINE) == [held]
    assert client.get("/recommend/1").json()["source"] == "fallback"
    assert client.post(f"/models/{old}/activate").status_code == 404
    assert "medley_model_live 0.0" in client.get("/metrics").text
    assert retrain(service, after=48 * HOUR) is None

    # Later runs are still judged against the version that was live.
    erase(service, "6")
    assert not retrain(service, after=48 * HOUR).result["active"]
    plant(service)
    assert (retrain(service, after=48 * HOUR) or train(service)).result["active"]
    with service.database.read() as connection:
        assert versions.withdrawn_version(connection) is None


def test_a_sound_version_from_before_the_erased_user_came_takes_over(trained):
    before = situation(trained).live.name
    rate(trained, ("late", 1, 3))
    train(trained)
    plant(trained, shuffled=True)
    erase(trained, "late")
    held = retrain(trained, after=HALF_WAY).result["version"]
    assert kept(trained, after=PAST_THE_DEADLINE) == [held, before]
    assert situation(trained).live.name == before


def test_an_overdue_version_serves_while_its_replacement_trains_but_not_if_that_is_cancelled(trained):
    old = situation(trained).live.name
    erase(trained)
    job = Scheduler(trained.database).step(time.time() + HALF_WAY)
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
    assert retrain(trained, after=HALF_WAY) is None
    assert len(kept(trained, after=PAST_THE_DEADLINE)) == 1


def test_erasing_users_without_feedback_costs_nothing(service, client):
    plant(service)
    client.post("/users", json={"users": [{"user": f"idle {n}"} for n in range(5)]}).raise_for_status()
    names = [train(service).result["version"] for _ in range(2)]
    for n in range(5):
        erase(service, f"idle {n}")
    assert retrain(service, after=48 * HOUR) is None
    assert kept(service, after=PAST_THE_DEADLINE) == names[::-1]


def test_a_merge_sets_no_deadline_and_erasing_its_target_covers_the_source(service, client):
    plant(service)
    old = train(service).result["version"]
    for source, target in (("5", "visit"), ("visit", "account")):
        client.post("/users/merge", json={"source": source, "target": target}).raise_for_status()
    assert retrain(service, after=HALF_WAY) is None
    assert kept(service, after=PAST_THE_DEADLINE) == [old]
    erase(service, "account")
    job = retrain(service, after=HALF_WAY)
    assert job.parameters["trigger"] == "erasure"
    assert kept(service, after=PAST_THE_DEADLINE) == [job.result["version"]]

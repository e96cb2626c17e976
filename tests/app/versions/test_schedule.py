import time

import pytest

from app.db.control import jobs, versions
from app.errors import Conflict
from app.training import run
from app.versions.activation import activate
from app.versions.schedule import Scheduler, due, request_training
from models.base import FitError
from tests.support.training import configure, plant, rate, retrain, run_jobs, situation, train

HOUR, YEAR = 3600, 365 * 86_400


def change(service, rows, item="new"):
    rate(service, *((user % 300, f"{item} {user // 300}", 3) for user in range(rows)))


def test_the_first_version_is_trained_once_there_is_feedback_and_then_never_for_nothing(service):
    assert retrain(service, after=YEAR) is None
    plant(service)
    assert retrain(service).parameters["trigger"] == "no_model"
    assert retrain(service, after=YEAR) is None


def test_a_small_change_waits_for_the_age_limit(trained):
    change(trained, 1)
    assert retrain(trained, after=HOUR) is None
    assert retrain(trained, after=25 * HOUR).result["active"]


def test_a_large_change_waits_only_for_the_least_interval(trained):
    change(trained, 400)
    assert retrain(trained, after=1) is None
    assert retrain(trained, after=HOUR).parameters["trigger"] == "changes"


def test_data_that_has_doubled_skips_the_least_interval(embedded):
    configure(embedded, retrain={"min_interval_seconds": YEAR})
    change(embedded, 5)
    train(embedded)
    plant(embedded)
    train(embedded)
    change(embedded, 8000)
    assert retrain(embedded, after=HOUR).parameters["trigger"] == "changes"


def test_only_keys_that_matter_to_training_retrain(trained):
    configure(trained, default_filter={"in_stock": True}, retrain={"versions_kept": 9})
    assert retrain(trained, after=YEAR) is None
    configure(trained, events={"view": {"weight": 0.5}})
    assert retrain(trained).parameters["trigger"] == "configuration"


def test_with_retraining_off_changes_do_not_retrain(trained):
    configure(trained, retrain={"enabled": False}, liked_from=5)
    change(trained, 400)
    assert retrain(trained, after=YEAR) is None


def test_a_burst_of_writes_gives_one_job_and_endless_writes_do_not_starve_it(trained):
    scheduler, start = Scheduler(trained.database), time.time() + HOUR
    scheduler.step(start)
    change(trained, 400)
    queued_at = []
    for second in range(1, 40):
        change(trained, 1, f"item {second}")
        if scheduler.step(start + second):
            queued_at.append(second)
    assert queued_at == [31]


def test_a_burst_of_requests_shares_a_job_until_the_data_changes(trained):
    first = request_training(trained.database)
    assert request_training(trained.database).id == first.id
    with trained.database.write() as connection:
        jobs.claim(connection, "fits")
    assert request_training(trained.database).id == first.id
    change(trained, 1)
    second = request_training(trained.database, tune_seconds=5)
    third = request_training(trained.database)
    assert (first.id + 1, 5) == (second.id, 5) == (third.id, third.parameters["tune_seconds"])


def test_a_run_that_always_fails_is_not_repeated_on_the_same_data(embedded, monkeypatch):
    def fail(*_):
        raise FitError("diverged")

    monkeypatch.setattr(run, "first_fit", fail)
    plant(embedded)
    assert retrain(embedded).error == "diverged"
    assert retrain(embedded, after=YEAR) is None
    for failures in range(1, 5):
        change(embedded, 1, f"item {failures}")
        assert (
            due(situation(embedded), situation(embedded).runs[0].finished_at + 4 * 2 ** (failures - 1))
            is None
        )
        assert retrain(embedded, after=HOUR).error == "diverged"
    configure(embedded, liked_from=5)
    assert retrain(embedded)


def test_poisoned_data_is_held_back_once_and_can_be_activated_by_hand(trained):
    good = situation(trained).live.name
    plant(trained, shuffled=True)
    result = retrain(trained, after=HOUR).result
    held = situation(trained).newest
    assert (result["active"], held.status, situation(trained).live.name) == (False, "held_back", good)
    assert "clearly under half" in held.reason
    assert retrain(trained, after=YEAR) is None
    activate(trained, held.name)
    assert (situation(trained).live.name, situation(trained).retraining) == (held.name, "automatic")


@pytest.mark.parametrize("by", ["request", "configuration"])
def test_a_request_or_a_new_configuration_passes_the_gate(trained, by):
    plant(trained, shuffled=True)
    assert Scheduler(trained.database).step(time.time() + HOUR)
    request_training(trained.database) if by == "request" else configure(trained, liked_from=5)
    [job] = run_jobs(trained)
    assert job.result["active"]


def test_a_rollback_pauses_retraining_until_a_person_moves_on(trained):
    old = situation(trained).live.name
    configure(trained, liked_from=5)
    new = retrain(trained).result["version"]
    change(trained, 400)
    assert Scheduler(trained.database).step(time.time() + HOUR)
    activate(trained, old)
    [under_way] = run_jobs(trained)
    assert "rollback" in under_way.result["reason"]
    change(trained, 400, "more")
    assert retrain(trained, after=YEAR) is None
    assert (situation(trained).live.name, situation(trained).retraining) == (old, "paused")
    activate(trained, new)
    assert retrain(trained, after=HOUR).result["active"]


@pytest.mark.parametrize("asked_again", [False, True])
def test_of_a_request_and_a_rollback_the_later_stands(service, asked_again):
    plant(service)
    old, _ = (train(service).result["version"] for _ in range(2))
    request_training(service.database)

    def roll_back(share, stage):
        if stage == "saving":
            activate(service, old)
            if asked_again:
                request_training(service.database)

    [job] = run_jobs(service, roll_back)
    assert situation(service).live.name == (job.result["version"] if asked_again else old)
    assert situation(service).retraining == ("automatic" if asked_again else "paused")


def test_a_repair_does_not_put_bad_data_live_and_is_not_repeated(trained):
    plant(trained, shuffled=True)
    with trained.database.write() as connection:
        versions.set_status(connection, situation(trained).live.name, "unreadable", "It is lost.")
    job = retrain(trained)
    assert (job.parameters["trigger"], job.result["active"]) == ("repair", False)
    assert retrain(trained, after=YEAR) is None


def test_a_damaged_version_cannot_be_activated(trained):
    old = situation(trained).live.name
    new = train(trained).result["version"]
    (trained.settings.data_dir / "versions" / old / "manifest.json").write_text("{")
    with pytest.raises(Conflict, match="cannot be read"):
        activate(trained, old)
    assert situation(trained).live.name == new

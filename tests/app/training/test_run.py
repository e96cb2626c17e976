import errno
import shutil

import numpy as np
import pytest

from app.db.control import jobs, versions
from app.db.core.engines import SQLITE_FILE
from app.jobs.maintenance import Maintenance
from app.service import Service
from app.versions.schedule import request_training
from app.versions.store import VersionUnreadable, open_store
from models.baselines.bias import Bias
from models.pipeline.scorers import RankingBlend, RatingBlend
from models.storage import folder as storage
from models.training.plan import Plan
from tests.support.training import configure, expire_leases, plant, rate, retrain, run_jobs, situation, train


def load_live(service):
    state = situation(service).state
    return open_store(service.settings, state.database_id).load(state.active_version)


def test_training_saves_lists_and_activates_a_version(service):
    plant(service)
    request_training(service.database)
    shares = []
    [job] = run_jobs(service, lambda share, stage: shares.append(share))
    version = load_live(service)
    assert (job.status, job.progress, job.result["version"]) == ("succeeded", 1, version.name)
    assert np.diff(shares).min() > -1e-9
    assert (len(version.profiles.items), len(version.user_keys), len(version.items.keys)) == (7500, 300, 80)
    with service.database.read() as connection:
        plan = Plan.model_validate(versions.read_plan(connection, version.name))
        report = versions.read_report(connection, version.name)
    assert (plan.rating_scale, plan.liked_from, plan.feedback) == ((1, 5), 4, "ratings")
    assert plan.models["cf"] == version.hybrid.members["cf"].config
    assert job.result["rmse"] == report["rating"]["hybrid"]["rmse"] < report["rating"]["bias"]["rmse"]


def test_no_feedback_fails_with_a_plain_message(embedded):
    request_training(embedded.database)
    [job] = run_jobs(embedded)
    assert job.status == "failed"
    assert job.error.startswith("There are no ratings or events")


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "x", 0)],
        [("a", "x", 1), ("b", "y", 5)],
        [("a", "x", 1), ("a", "y", 5)],
        [(user, item, 3.3) for user in range(30) for item in range(user % 7, 20, 2)],
    ],
    ids=["one", "two apart", "two of one user", "all equal"],
)
def test_next_to_no_data_gives_a_finite_model(embedded, rows):
    rate(embedded, *rows)
    train(embedded)
    version = load_live(embedded)
    assert np.isfinite(
        RankingBlend(version.hybrid, version.hybrid.learned.ranking).scores(version.profiles)
    ).all()
    assert np.isfinite(
        RatingBlend(version.hybrid, version.hybrid.learned.rating).scores(version.profiles)
    ).all()


def test_tuning_is_part_of_a_run(trained):
    request_training(trained.database, tune_seconds=0.2)
    stages = set()
    [job] = run_jobs(trained, lambda share, stage: stages.add(stage))
    assert job.status == "succeeded"
    assert "tuning" in stages


def test_a_broken_model_fails_and_leaves_the_old_version_live(trained, monkeypatch):
    live = situation(trained).live

    def break_the_second_fit(share, stage):
        if stage == "fitting on all rows":
            monkeypatch.setattr(Bias, "score", lambda *_: np.full((1, 1), np.nan))

    request_training(trained.database)
    [job] = run_jobs(trained, break_the_second_fit)
    assert "bias gives scores that are not finite" in job.error
    assert situation(trained).versions == [live]


@pytest.mark.parametrize("loss", ["cancelled", "passed on"])
def test_a_run_that_has_lost_its_job_activates_nothing(trained, loss):
    live, job = situation(trained).live, request_training(trained.database)

    def lose_it(share, stage):
        if stage == "saving":
            expire_leases(trained.database)
            with trained.database.write() as connection:
                jobs.cancel(connection, job.id) if loss == "cancelled" else jobs.claim(connection, "fits")

    run_jobs(trained, lose_it)
    assert situation(trained).versions == [live]


def test_a_full_disk_is_named_leaves_no_litter_and_is_tried_again(trained, monkeypatch):
    live = situation(trained).live

    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    configure(trained, liked_from=5)
    with monkeypatch.context() as patch:
        patch.setattr(storage.npy, "write_array_header_1_0", fill_the_disk)
        assert "No space left on device" in retrain(trained).error
    assert [folder.name for folder in (trained.settings.data_dir / "versions").iterdir()] == [live.name]
    assert retrain(trained) is None
    assert retrain(trained, after=600).result["active"]


@pytest.mark.parametrize("harm", ["lost", "damaged"])
def test_a_lost_or_damaged_version_is_retrained_even_with_retraining_off(trained, harm):
    configure(trained, retrain={"enabled": False})
    maintenance, old = Maintenance(trained), situation(trained).live.name
    maintenance.step()
    folder = trained.settings.data_dir / "versions" / old
    shutil.rmtree(folder) if harm == "lost" else (folder / "0.npy").write_bytes(b"junk")
    maintenance.step()
    live = situation(trained).live
    assert live.status == "unreadable"
    assert live.reason.endswith("is missing." if harm == "lost" else "0.npy is damaged.")
    assert retrain(trained).parameters["trigger"] == "repair"
    assert [row.name for row in situation(trained).versions] == [load_live(trained).name] != [old]


def test_a_reset_database_never_meets_the_old_folders(trained):
    old, folder = situation(trained).live.name, trained.settings.data_dir
    trained.close()
    for file in folder.glob(f"{SQLITE_FILE}*"):
        file.unlink()
    (folder / "versions" / "not ours").mkdir()
    with Service.open(trained.settings) as fresh:
        assert situation(fresh).live is None
        with pytest.raises(VersionUnreadable):
            open_store(fresh.settings, situation(fresh).state.database_id).load(old)
        Maintenance(fresh).step()
    assert [left.name for left in (folder / "versions").iterdir()] == ["not ours"]

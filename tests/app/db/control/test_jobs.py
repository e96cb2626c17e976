from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from app.db.control import jobs
from app.db.core.database import Database
from app.errors import Conflict
from tests.support.training import expire_leases


@pytest.fixture
def call(database):
    def in_a_transaction(function, *arguments, **options):
        with database.write() as connection:
            return function(connection, *arguments, **options)

    return in_a_transaction


def test_a_lane_runs_one_job_at_a_time_and_an_import_does_not_wait(call):
    train, study, upload = (call(jobs.enqueue, kind, {}) for kind in ("train", "evaluate", "import"))
    running = call(jobs.claim, "fits")
    assert running.id == train.id
    assert not call(jobs.is_claimable, "fits")
    assert call(jobs.claim, "fits") is None
    assert call(jobs.claim, "imports").id == upload.id
    assert call(jobs.finish, running, "succeeded", result={"rows": 1})
    assert call(jobs.claim, "fits", up_to=train.id) is None
    assert call(jobs.claim, "fits").id == study.id


def test_racing_trainers_never_share_a_job(settings, call):
    queued = [call(jobs.enqueue, "train", {}).id for _ in range(15)]

    def trainer(_):
        mine = []
        with closing(Database(settings)) as database:
            while call(jobs.list_jobs, 1, status="queued"):
                with database.write() as connection:
                    job = jobs.claim(connection, "fits")
                if job:
                    mine.append(job.id)
                    assert len(call(jobs.list_jobs, 9, status="running")) == 1
                    assert call(jobs.finish, job, "succeeded")
        return mine

    with ThreadPoolExecutor(4) as pool:
        assert sorted(job for mine in pool.map(trainer, range(4)) for job in mine) == queued


def test_a_lapsed_lease_passes_the_job_on_and_fences_the_old_holder(database, call):
    call(jobs.enqueue, "train", {})
    first = call(jobs.claim, "fits")
    expire_leases(database)
    assert call(jobs.is_claimable, "fits")
    second = call(jobs.claim, "fits")
    assert (second.id, second.attempt) == (first.id, 2)
    call(jobs.heartbeat, first, 0.9, "saving")
    call(jobs.release, first)
    assert not call(jobs.finish, first, "succeeded")
    assert call(jobs.read_job, first.id) == second


def test_a_heartbeat_keeps_the_lease(database, call):
    call(jobs.enqueue, "train", {})
    job = call(jobs.claim, "fits")
    expire_leases(database)
    call(jobs.heartbeat, job, 0.5, "reading")
    assert call(jobs.claim, "fits") is None
    assert call(jobs.read_job, job.id).progress == 0.5


def test_a_job_that_keeps_killing_its_process_fails_but_restarts_do_not_count(database, call):
    job = call(jobs.enqueue, "train", {})
    for _ in range(5):
        call(jobs.release, call(jobs.claim, "fits"))
    for _ in range(jobs.MAX_LAPSES):
        assert call(jobs.claim, "fits")
        expire_leases(database)
    assert call(jobs.claim, "fits") is None
    assert "died 3 times" in call(jobs.read_job, job.id).error


def test_a_cancelled_fit_keeps_its_lane_until_it_has_stopped(call):
    call(jobs.enqueue, "train", {})
    call(jobs.enqueue, "train", {})
    job = call(jobs.claim, "fits")
    assert call(jobs.cancel, job.id).status == "cancelled"
    assert not call(jobs.finish, job, "succeeded")
    assert call(jobs.claim, "fits") is None
    call(jobs.release, job)
    assert call(jobs.claim, "fits").id == job.id + 1


def test_a_running_import_decides_for_itself_whether_it_can_stop(call):
    call(jobs.enqueue, "import", {})
    job = call(jobs.claim, "imports")
    asked = call(jobs.cancel, job.id)
    assert (asked.status, asked.cancel_requested) == ("running", True)
    assert call(jobs.finish, job, "succeeded")
    with pytest.raises(Conflict, match="already succeeded"):
        call(jobs.cancel, job.id)


def test_pruning_keeps_the_newest_of_each_kind_and_all_unfinished(call):
    made = [call(jobs.enqueue, kind, {}).id for kind in ("import", "train", "train", "import", "import")]
    for job in made[1:]:
        call(jobs.cancel, job)
    call(jobs.prune, 1)
    assert [job.id for job in call(jobs.list_jobs, 9)] == [made[4], made[2], made[0]]

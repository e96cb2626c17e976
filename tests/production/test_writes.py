"""No acknowledged rating is lost, whatever happens to the server or its storage."""

import resource
from collections import Counter

import psutil
import pytest

from tests.support.load import under_load
from tests.support.servers import serve, wait_for

pytestmark = pytest.mark.slow

BATCH = 5


def write(client, user):
    rows = [{"user": user, "item": str(item), "rating": 3} for item in range(BATCH)]
    return client.post("/ratings", json={"ratings": rows})


def acknowledged(outcomes):
    return {user for user, status in outcomes if status == 200}


def statuses(outcomes):
    return {status for _, status in outcomes}


def assert_all_stored(server, outcomes):
    """Also that a batch which was not acknowledged is there whole or not at all."""
    lines = server.client.get("/export/ratings").raise_for_status().text.splitlines()[1:]
    stored = Counter(line.partition(",")[0] for line in lines)
    assert acknowledged(outcomes) <= set(stored)
    assert set(stored.values()) == {BATCH}


def test_sixteen_writers_all_succeed_and_kill_9_loses_nothing(settings):
    with serve(settings, workers=2, trainer=False) as server, under_load(server, write, 16) as outcomes:
        wait_for(lambda: len(outcomes) > 300)
        assert statuses(list(outcomes)) == {200}
        for process in [psutil.Process(server.process.pid), *server.descendants()]:
            process.kill()
        wait_for(lambda: None in statuses(list(outcomes)))
    with serve(settings, trainer=False) as server:
        assert_all_stored(server, outcomes)


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_while_the_database_restarts_requests_get_503_and_then_recover(postgres, postgresql_settings, mode):
    def read(client, user):
        return client.get(f"/recommend/{user}")

    def both_answer(status):
        marks = len(writes), len(reads)
        wait_for(
            lambda: all(
                statuses(o[m:][-20:]) == {status} for o, m in zip((writes, reads), marks, strict=True)
            )
        )

    with serve(postgresql_settings, trainer=False) as server:
        with under_load(server, write, 4) as writes, under_load(server, read, 4) as reads:
            both_answer(200)
            postgres.stop(mode)
            try:
                both_answer(503)
                assert server.client.get("/health").status_code == 200
                assert server.client.get("/ready").status_code == 503
                assert "medley_database_up 0.0" in server.client.get("/metrics").text
            finally:
                postgres.start()
            both_answer(200)
        assert statuses(writes) == statuses(reads) == {200, 503}
        assert server.is_ready()
        assert_all_stored(server, writes)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux to limit another process's files")
def test_on_a_full_disk_writes_get_503_reads_go_on_and_both_recover(sqlite_settings):
    with serve(sqlite_settings, trainer=False) as server:
        outcomes = [("before", write(server.client, "before").status_code)]
        # No file can be written past its first byte, the log included.
        usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        refused = write(server.client, "during")
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert "disk" in refused.json()["detail"]
        assert server.client.post("/import/ratings", content="user,item\na,b\n").status_code == 503
        assert len(server.client.get("/recommend/stranger").json()["items"]) == BATCH
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
        outcomes.append(("after", write(server.client, "after").status_code))
        assert statuses(outcomes) == {200}
        assert_all_stored(server, outcomes)

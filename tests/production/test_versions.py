"""Versions under a running server: damage and erasure."""

import subprocess

import pytest

from tests.support.load import under_load
from tests.support.servers import on_each_worker, running, serve, wait_for
from tests.support.training import plant, run_jobs, train

pytestmark = pytest.mark.slow

ERASED = "someone-who-left"


def recommend(client, _):
    return client.get("/recommend/1")


def test_a_damaged_version_gives_labelled_fallbacks_until_it_is_retrained(service):
    plant(service)
    folder = service.settings.data_dir / "versions" / train(service).result["version"]
    max(folder.iterdir(), key=lambda file: file.stat().st_size).write_bytes(b"damaged")
    with serve(service.settings, trainer=False) as server:
        assert server.client.get("/ready").json()["model"] == "unreadable"
        answer = server.client.get("/recommend/1").json()
        assert (answer["source"], len(answer["items"])) == ("fallback", 10)
        with under_load(server, recommend, 1) as outcomes, running(service.settings, "trainer"):
            wait_for(lambda: server.client.get("/recommend/1").json()["source"] == "personal")
        assert {status for _, status in outcomes} == {200}
        assert server.client.get("/ready").json()["model"] == "live"


def test_an_erased_user_is_gone_from_every_worker_and_version_and_then_from_the_disk(service):
    plant(service)
    data = service.settings.data_dir
    with serve(service.settings, workers=2, trainer=False) as server:
        client = server.client
        # A copy of user 1, and so their nearest neighbour, with a bad row for the reject file.
        rows = [
            f"{ERASED},{row['item']},{row['rating']}"
            for row in client.get("/ratings?user=1").json()["ratings"]
        ]
        file = "\n".join(["user,item,rating", *rows, f"{ERASED},1,many"])
        client.post("/import/ratings?skip_bad_rows=true", content=file).raise_for_status()
        run_jobs(service)
        older, newer = (train(service).result["version"] for _ in range(2))
        with on_each_worker(server) as workers:
            wait_for(lambda: mentions(workers, "/similar/users/1?model=cf") == [True, True])
            assert client.get("/ratings", params={"user": ERASED}).text.count(ERASED) == len(rows)

            client.delete(f"/users/{ERASED}").raise_for_status()
            assert_unmentioned(workers)
            client.post(f"/models/{older}/activate").raise_for_status()
            wait_for(lambda: {w.get("/recommend/1").json()["model_version"] for w in workers} == {older})
            assert_unmentioned(workers)

        client.patch("/config", json={"retrain": {"erasure_seconds": 0}}).raise_for_status()
        with running(service.settings, "trainer"):
            wait_for(lambda: not any((data / "versions" / name).exists() for name in (older, newer)))
            # The rollback still stands, so the version that was trained for the erasure waits for a person.
            waiting = client.get("/models").json()
            assert (waiting["active"], waiting["versions"][0]["status"]) == (None, "held_back")
            client.post(f"/models/{waiting['versions'][0]['version']}/activate").raise_for_status()
        assert client.get("/recommend/1").json()["source"] == "personal"
        assert ERASED not in client.get("/jobs").text + server.log()
        assert not [
            path for path in data.rglob("*") if path.is_file() and ERASED.encode() in read_apart(path)
        ]


def mentions(workers, path):
    return [ERASED in worker.get(path).raise_for_status().text for worker in workers]


def assert_unmentioned(workers):
    for path in (
        *("/similar/users/1?model=cf", "/similar/users/1", "/recommend/1?explain=true"),
        *("/predict?user=1&item=2&explain=true", "/users?limit=1000", "/export/ratings", "/export/users"),
    ):
        assert mentions(workers, path) == [False, False], path
    for worker in workers:
        assert worker.get(f"/recommend/{ERASED}").json()["source"] == "fallback"
        assert worker.get(f"/users/{ERASED}").status_code == 404


def read_apart(path):
    """Closing a SQLite file in this process would drop the locks that its open connections hold."""
    return subprocess.run(["cat", path], capture_output=True, check=True).stdout

import pytest

from app.training import run
from tests.support.servers import wait_for
from tests.support.training import plant, rate, retrain, run_jobs, train


def answers(client, version):
    wait_for(lambda: client.get("/recommend/1").json()["model_version"] == version)
    paths = [f"/recommend/{user}?explain=true" for user in range(5)] + ["/predict?user=1&item=2"]
    return [client.get(path).json() for path in paths]


def test_a_job_can_be_followed_listed_and_cancelled(client, service):
    plant(service)
    queued = client.post("/train")
    assert (queued.status_code, queued.json()["status"], queued.json()["progress"]) == (202, "queued", 0)
    first = queued.json()["id"]
    assert client.delete(f"/jobs/{first}").json()["status"] == "cancelled"
    second = client.post("/train", json={}).json()["id"]
    run_jobs(service)
    job = client.get(f"/jobs/{second}").json()
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert job["result"]["version"] == client.get("/models").json()["active"]
    assert client.delete(f"/jobs/{second}").status_code == 409
    for query, expected in (
        ("", [second, first]),
        ("status=cancelled", [first]),
        (f"before={second}", [first]),
    ):
        assert [job["id"] for job in client.get(f"/jobs?{query}").json()["jobs"]] == expected


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_bad_requests_are_refused(client):
    for body in ({"tune_seconds": -1}, {"tune_seconds": 1e9}, {"tune_seconds": "5"}, {"tune": 5}):
        assert client.post("/train", json=body).status_code == 422
    assert client.get("/jobs").json() == {"jobs": []}
    assert [client.get(f"/jobs/{id}").status_code for id in (9, "x", 2**63)] == [404, 422, 422]
    assert client.post("/models/nothing/activate").status_code == 404


def test_poison_is_held_back_and_a_rollback_restores_the_answers_exactly(client, service):
    plant(service)
    good = train(service).result["version"]
    plant(service, shuffled=True)
    before = answers(client, good)
    bad = retrain(service, after=3600).result["version"]
    listed = client.get("/models").json()["versions"]
    assert [(each["version"], each["status"], each["active"]) for each in listed] == [
        (bad, "held_back", False),
        (good, "ready", True),
    ]
    assert client.post(f"/models/{bad}/activate").json()["active"] == bad
    assert answers(client, bad) != before
    assert client.post(f"/models/{good}/activate").json()["retraining"] == "paused"
    assert answers(client, good) == before


def test_a_held_back_run_shows_in_its_job_in_the_metrics_and_to_whoever_asks_for_another(client, service):
    plant(service)
    train(service)
    assert "medley_model_held_back 0.0" in client.get("/metrics").text
    plant(service, shuffled=True)
    held = retrain(service, after=3600)
    reason = client.get(f"/jobs/{held.id}").json()["warning"]
    assert "clearly under half" in reason
    assert "medley_model_held_back 1.0" in client.get("/metrics").text
    refused = client.post("/train", json={"unless_held_back": True})
    assert (refused.status_code, run_jobs(service)) == (409, [])
    assert reason in refused.json()["detail"]
    assert reason in client.post("/train").json()["warning"]
    assert run_jobs(service)[0].result["active"]
    assert "medley_model_held_back 0.0" in client.get("/metrics").text
    assert client.post("/train", json={"unless_held_back": True}).json()["warning"] is None


def test_a_rating_written_while_the_trainer_reads_shows_in_the_next_answer(client, service, monkeypatch):
    plant(service)
    top = answers(client, train(service).result["version"])[1]["items"][0]["item"]
    read = run.read_snapshot
    monkeypatch.setattr(
        run,
        "read_snapshot",
        lambda database, _: read(database, lambda share: rate(service, (1, top, 1))),
    )
    job = train(service)
    assert job.result["rows"] == 7500
    assert top not in [entry["item"] for entry in answers(client, job.result["version"])[1]["items"]]


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_version_shows_when_an_erasure_will_delete_it(client, service):
    plant(service)
    train(service)
    assert client.get("/models").json()["versions"][0]["delete_by"] is None
    client.delete("/users/5").raise_for_status()
    [version] = client.get("/models").json()["versions"]
    assert version["delete_by"] > version["created_at"]
    assert "medley_versions_undeleted 0.0" in client.get("/metrics").text
    client.patch("/config", json={"retrain": {"erasure_seconds": 0}})
    assert "medley_versions_undeleted 1.0" in client.get("/metrics").text

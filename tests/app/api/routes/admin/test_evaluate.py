from itertools import count

import numpy as np
import pytest

from app.service import Service
from benchmarks.datasets import Rows
from benchmarks.evaluation import allowed, outside_ndcg, outside_rmse
from tests.support.api import open_client
from tests.support.planted import planted
from tests.support.servers import wait_for
from tests.support.training import run_jobs, train

MODELS = {"cf": {"kind": "item_knn"}, "bias": {"kind": "bias"}}


def rows_of(observations):
    users = np.array([f"person-{user}" for user in range(observations.n_users)])
    return Rows(*observations.interactions[:4], users, np.arange(observations.n_items).astype(str))


def post(client, rows):
    columns = rows.user_ids[rows.users], rows.item_ids[rows.items], rows.values, rows.times
    fields = ("user", "item", "rating", "timestamp")
    ratings = [
        dict(zip(fields, row, strict=True)) for row in zip(*(c.tolist() for c in columns), strict=True)
    ]
    for start in range(0, len(ratings), 10_000):
        client.post("/ratings", json={"ratings": ratings[start : start + 10_000]}).raise_for_status()


@pytest.fixture
def trained(client, service):
    post(client, rows_of(planted(120)))
    client.patch("/config", json={"models": MODELS}).raise_for_status()
    return train(service).result["version"]


def test_without_a_model_it_says_how_to_get_one(client):
    reply = client.get("/evaluate")
    assert reply.status_code == 409 and "POST /train" in reply.json()["detail"]


def test_the_report_has_the_promised_shape_and_no_user_id(client, trained):
    reply = client.get("/evaluate")
    report = reply.json()
    assert report["model_version"] == trained
    assert report["protocol"]["rating"]["split"] == "random"
    assert set(report["rating"]) == {"hybrid", "cf", "bias", "item_mean"}
    assert set(report["ranking"]) >= {"hybrid", "cf", "bias", "item_mean", "popular"}
    assert set(report["rating"]["cf"]) == {"mse", "rmse", "mae", "mape", "smape", "accuracy"}
    assert set(report["ranking"]["cf"]) == {
        "ndcg",
        "precision",
        "recall",
        "map",
        "mrr",
        "coverage",
        "novelty",
    }
    assert report["weight_curve"]["between"] == ["cf", "bias"]
    assert "person-" not in reply.text
    for form, media_type in (("markdown", "text/markdown"), ("html", "text/html")):
        reply = client.get("/evaluate", params={"format": form})
        assert reply.headers["content-type"].startswith(media_type)
        assert f"{report['rating']['cf']['rmse']:.4f}" in reply.text
    assert client.get("/evaluate?format=pdf").status_code == 422


def test_the_report_follows_titles_deletions_and_pins(client, trained):
    first, second = (item["item"] for item in client.get("/evaluate").json()["item_map"]["items"][:2])
    client.patch(f"/items/{first}", json={"title": "Renamed"}).raise_for_status()
    client.delete(f"/items/{second}").raise_for_status()
    client.put("/hybrid/weights", json={"rating": {"bias": 1}}).raise_for_status()
    report = client.get("/evaluate").json()
    assert [(item["item"], item["title"]) for item in report["item_map"]["items"][:2]] == [
        (first, "Renamed"),
        (None, None),
    ]
    assert "rating weights are pinned" in report["notes"][0]


def test_a_study_is_a_job_that_leaves_the_live_version_alone(client, service, trained):
    before = client.get("/evaluate").json()
    reply = client.post(
        "/evaluate", json={"grid": {"item_knn": {"neighbors": [2, 20]}}, "folds": 2, "seed": 3}
    )
    assert reply.status_code == 202
    run_jobs(service)
    result = client.get(f"/jobs/{reply.json()['id']}").json()["result"]
    assert (result["protocol"]["seed"], result["protocol"]["rating"]["test"]) == (3, 3000)
    assert "item_knn(neighbors=2)" in result["rating"]
    assert all(item["item"] for item in result["item_map"]["items"])
    assert client.get("/evaluate").json() == before


def test_a_study_of_nothing_fails_with_a_plain_message(client, service):
    client.post("/evaluate").raise_for_status()
    (job,) = run_jobs(service)
    assert job.status == "failed" and "no ratings" in job.error


@pytest.mark.parametrize("body", [{"train": "ratings.csv"}, {"folds": 1000}, {"grid": {"mf": {"size": [1]}}}])
def test_paths_and_faulty_studies_are_refused(sqlite_settings, body):
    with open_client(sqlite_settings) as client:
        assert client.post("/evaluate", json=body).status_code == 422
        assert client.get("/jobs").json()["jobs"] == []


def test_the_report_agrees_with_a_script_that_holds_out_rows_of_its_own(sqlite_settings):
    rows = rows_of(planted(900, 300, 30))
    known, unseen = rows.cut(rows.times > np.quantile(rows.times, 0.9))
    with open_client(sqlite_settings) as client, Service.open(sqlite_settings) as service:
        post(client, known)
        version = train(service).result["version"]
        wait_for(lambda: client.get("/recommend/person-0").json()["model_version"] == version)
        report = client.get("/evaluate").json()
        low, high = allowed(report, "rating", "rmse")
        assert low <= outside_rmse(client, unseen) <= high
        low, high = allowed(report, "ranking", "ndcg")
        assert low <= outside_ndcg(client, known, unseen, liked_from=4) <= high


def test_tuning_changes_only_what_the_configuration_left_open(sqlite_settings, monkeypatch):
    ticks = count()
    monkeypatch.setattr("models.training.tuning.monotonic", lambda: next(ticks))
    with open_client(sqlite_settings) as client, Service.open(sqlite_settings) as service:
        post(client, rows_of(planted()))
        client.patch("/config", json={"models": {"cf": {"kind": "item_knn", "neighbors": 3}}})
        reports = []
        for seconds in (0, 150):
            train(service, seconds)
            reports.append(client.get("/evaluate").json())
    untuned, tuned = (report["members"]["cf"]["parameters"] for report in reports)
    assert tuned["neighbors"] == 3 and tuned["damping"] != untuned["damping"]

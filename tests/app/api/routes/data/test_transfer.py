"""Importing and exporting over HTTP."""

import gzip
import time

from app.jobs.imports import discard_files
from app.service import Service
from tests.support.api import changed
from tests.support.training import run_jobs

FILE = "user,item,rating\nann,=pen,4\nbob,ink,lots\n"


def imported(client, service, content, **options):
    reply = client.post("/import/ratings", content=content, params=options)
    assert reply.status_code == 202, reply.text
    run_jobs(service)
    return client.get(f"/jobs/{reply.json()['id']}").json()


def test_a_trainer_elsewhere_imports_the_upload_and_its_rejects_can_be_mended(
    client, service, tmp_path, monkeypatch
):
    monkeypatch.setattr("app.db.control.uploads._PIECE_BYTES", 16)
    url = service.settings.database_url or f"sqlite:///{service.database.path}"
    with Service.open(changed(service.settings, data_dir=tmp_path / "other", database_url=url)) as elsewhere:
        result = imported(client, elsewhere, gzip.compress(FILE.encode()), skip_bad_rows=True)["result"]
    assert (result["added"], result["skipped"]) == (1, 1)
    rejects = client.get(result["rejects"]).text
    assert rejects.splitlines()[1] == '"the upload, line 3",the rating is not a number,bob,ink,lots'

    assert imported(client, service, rejects.replace("lots", "5"))["result"]["added"] == 1
    export = client.get("/export/ratings")
    assert export.headers["content-type"].startswith("text/csv")
    assert export.text.splitlines()[1:] == ["ann,'=pen,4,,,,,,", "bob,ink,5,,,,,,"]
    assert client.get("/export/ratings?format=jsonl&user=bob").json() == {
        "user": "bob",
        "item": "ink",
        "rating": 5,
    }

    discard_files(service, time.time() - 60)
    assert client.get(result["rejects"]).status_code == 200
    discard_files(service, time.time())
    assert client.get(result["rejects"]).status_code == 404


def test_a_bad_row_fails_the_job_and_a_dry_run_stores_nothing(client, service):
    job = imported(client, service, FILE)
    assert job["status"] == "failed"
    assert "line 3" in job["error"]
    assert "pass skip_bad_rows=true" in job["error"]
    assert imported(client, service, FILE, dry_run=True, skip_bad_rows=True)["result"]["ratings"] == 1
    assert client.get("/export/ratings?format=jsonl").text == ""


def test_an_export_of_nothing_is_nothing_to_do_and_an_empty_body_no_table(client, service):
    export = client.get("/export/items?format=jsonl")
    headers = {"content-type": export.headers["content-type"]}
    job = client.post("/import/items", content=export.content, headers=headers).json()
    run_jobs(service)
    assert client.get(f"/jobs/{job['id']}").json()["result"]["rows"] == 0
    assert "not a table" in client.post("/import/items", content=b"").text


def test_a_preview_shows_enough_to_settle_a_doubt(client):
    content = "customer,sku,product_id\nann,A-1,7\n"
    preview = client.post("/import/ratings/preview", content=content).json()
    assert preview["option"] == "item_column"
    assert preview["problem"].endswith("Choose with item_column.")
    assert [(each["field"], each["examples"]) for each in preview["reading"]["columns"]] == [
        ("user", ["ann"]),
        (None, ["A-1"]),
        (None, ["7"]),
    ]
    preview = client.post("/import/ratings/preview?item_column=2", content=content).json()
    assert preview["problem"] is None
    assert preview["reading"]["first_rows"] == [{"user": "ann", "item": "A-1", "event": "interaction"}]


def test_bad_requests_are_refused_at_once(client):
    assert client.post("/import/ratings").status_code == 422
    assert client.post("/import/ratings", files={"file": FILE}).status_code == 422
    for query in ("encoding=rot13", "encoding=%00", "separator=ab", "date_format=soon", "user_colum=1"):
        assert client.post(f"/import/ratings?{query}", content=FILE).status_code == 422
    assert client.get("/export/ratings?user=nobody").status_code == 404
    assert client.get("/export/items?user=ann").status_code == 422
    assert client.get("/jobs").json()["jobs"] == []

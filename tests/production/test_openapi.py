"""The committed OpenAPI document: it is current, clients come of it, and it tells the truth."""

import importlib
import io
import json
import re
import shutil
import sys

import pytest

from app.api.application import create_app
from app.service import Service
from tests.support.api import changed
from tests.support.servers import serve, wait_for
from tests.support.tools import ROOT, TOOLS, node_tool, output_of
from tests.support.training import plant, run_jobs, train

DOCUMENT = ROOT / "openapi.json"
KEY = "the-admin-key"


def test_the_committed_document_is_current(sqlite_settings):
    is_current = json.loads(DOCUMENT.read_text()) == create_app(sqlite_settings).openapi()
    assert is_current, "Run `medley openapi > openapi.json`"


def test_operation_ids_are_unique_plain_names():
    paths = json.loads(DOCUMENT.read_text())["paths"]
    ids = [operation["operationId"] for methods in paths.values() for operation in methods.values()]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+){0,2}", name) for name in ids)


def test_each_schema_has_one_form_and_no_list_option_a_default_that_clients_would_send():
    document = json.loads(DOCUMENT.read_text())
    schemas = document["components"]["schemas"]
    assert not [name for name in schemas if name.endswith("-Output")]
    parameters = [each["schema"] for each in document["paths"]["/recommend"]["get"]["parameters"]]
    assert not any("default" in each for each in [*parameters, schemas["ListRequest"]["properties"]["n"]])


def test_the_docs_page_needs_no_other_host_and_offers_the_keys(client):
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", client.get("/docs").text)
    assert len(links) >= 3
    assert all(re.fullmatch(r"\w[\w/.-]+", link) and client.get(link).is_success for link in links)
    assert set(client.get("/openapi.json").json()["components"]["securitySchemes"]) == {"apiKey", "adminKey"}


@pytest.mark.slow
def test_a_generated_python_client_does_the_main_job(sqlite_settings, tmp_path, monkeypatch):
    (tmp_path / "options.json").write_text('{"post_hooks": []}')
    output_of(
        *(sys.executable, "-m", "openapi_python_client", "generate", "--meta=none", "--fail-on-warning"),
        *(f"--path={DOCUMENT}", "--output-path=medley_client", "--config=options.json"),
        cwd=tmp_path,
    )
    monkeypatch.syspath_prepend(tmp_path)
    from medley_client import AuthenticatedClient, models
    from medley_client.types import File

    def call(operation, *arguments, **options):
        return importlib.import_module(f"medley_client.api.{operation}").sync(
            *arguments, client=client, **options
        )

    def finish(job):
        run_jobs(service)
        assert call("jobs.get_job", job.id).status == "succeeded"

    settings = changed(sqlite_settings, admin_key=KEY)
    with Service.open(settings) as service, serve(settings, trainer=False) as server:
        plant(service)
        client = AuthenticatedClient(server.url, KEY, httpx_args={"trust_env": False})
        titles = "\n".join(["item,title", *(f"{item},Title {item}" for item in range(80))])
        finish(call("files.import_file", models.ImportFileKind.ITEMS, body=File(io.BytesIO(titles.encode()))))
        finish(call("jobs.train"))
        rows = [models.FeedbackRow(user="a/b", item=item, rating=5) for item in (0, 3, 6)]
        assert call("ratings.add_ratings", body=models.FeedbackBatch(rows)).ratings.added == 3

        def personal_list():
            answer = call("recommend.recommend_for_user", "a/b", n=5)
            return answer.items if answer.source == "personal" else None

        entries = wait_for(personal_list)
        assert [entry.title for entry in entries] == [f"Title {entry.item}" for entry in entries]
        assert 1 <= call("predict.predict", user="a/b", item=entries[0].item).rating <= 5
        assert call("evaluate.get_report").rating["hybrid"].rmse > 0
        assert call("recommend.recommend_for_user", "a/b", n=-1).field == "n"

        server.client.patch("/config", json={"scenarios": {"home": {"n": 3}}}).raise_for_status()
        assert call("configuration.get_config").scenarios["home"] == {"n": 3}
        experiment = {"name": "e", "scenario": "home", "arms": {"control": {}, "b": {"pin": ["7"]}}}
        call("results.start_experiment", body=models.ExperimentRequest.from_dict(experiment))
        assert len(call("recommend.recommend_for_user", "a/b", scenario="home").items) == 3
        assert len(call("recommend.recommend", body=models.ListRequest(candidates=[*range(20)])).items) == 20
        assert call("results.stop_experiment", "e").status == "stopped"
        assert call("results.get_results", scenario="home").total.lists == 1


@pytest.mark.slow
def test_a_typescript_client_generates_and_type_checks(tmp_path):
    generate, check = node_tool("openapi-typescript"), node_tool("tsc")
    (tmp_path / "node_modules").symlink_to(TOOLS / "node_modules")
    shutil.copy(TOOLS / "shop.ts", tmp_path)
    output_of(generate, DOCUMENT, "--default-non-nullable=false", "--output=medley.d.ts", cwd=tmp_path)
    output_of(
        check, "--strict", "--noEmit", "--module", "preserve", "--target", "es2022", "shop.ts", cwd=tmp_path
    )


@pytest.mark.slow
def test_schemathesis_finds_no_fault_and_no_reply_outside_the_schema(service, tmp_path):
    plant(service)
    train(service)
    schemathesis = [sys.executable, "-m", "schemathesis.cli", f"--config-file={TOOLS}/schemathesis.toml"]
    with serve(service.settings, trainer=False) as server:
        output_of(*schemathesis, "run", f"{server.url}/openapi.json", cwd=tmp_path)

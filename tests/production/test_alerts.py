"""The docs' alert rules, run by Prometheus's own tool on what `/metrics` gives."""

import json
import re
import shutil

import pytest

from app.db.writes.removal import erase_user
from app.jobs.maintenance import Maintenance
from tests.support.tools import ROOT, missing, output_of
from tests.support.training import configure, plant, retrain, train

[RULES] = re.findall(r"```yaml\n(groups:.*?)```", (ROOT / "docs" / "operations.md").read_text(), re.S)


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_the_alerts_fire_when_they_should(client, service, tmp_path, monkeypatch):
    promtool = shutil.which("promtool") or missing("promtool is not installed; it comes with Prometheus")
    (tmp_path / "rules.yml").write_text(RULES)

    def assert_firing(*names):
        lines = [line for line in client.get("/metrics").text.splitlines() if line.startswith("medley_")]
        series = [line.rsplit(" ", 1) for line in lines if "request_duration" not in line]
        question = {
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": "59m",
            "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in names],
        }
        hour = [{"series": name, "values": f"{float(value):f}+0x60"} for name, value in series]
        test = {"interval": "1m", "input_series": hour, "promql_expr_test": [question]}
        (tmp_path / "test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [test]}))
        output_of(promtool, "test", "rules", tmp_path / "test.yml")

    assert_firing()
    plant(service)
    with monkeypatch.context() as patch:
        patch.setattr("app.training.run.first_fit", None)
        assert retrain(service).status == "failed"
    assert_firing("MedleyTrainingFailed", "MedleyHasNoModel")
    train(service)
    assert_firing()
    plant(service, shuffled=True)
    configure(service, retrain={"erasure_seconds": 0})
    with service.database.write() as connection:
        erase_user(connection, "5")
    assert_firing("MedleyDeleteOverdue")
    retrain(service, after=3600)
    Maintenance(service).step()
    assert_firing("MedleyVersionHeldBack", "MedleyHasNoModel")

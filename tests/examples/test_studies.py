"""Each study, as its one command, on a file of the user's own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.support.planted import planted

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def study(tmp_path):
    interactions = planted().interactions
    rows = pd.DataFrame(
        {
            "customer": interactions.users,
            "category": interactions.items,
            "score": interactions.values,
            "date": interactions.times,
        }
    )
    rows.drop(columns="date").to_csv(tmp_path / "scores.csv", index=False)
    rows.drop(columns="score").to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "edges.csv").write_text("source,target\n1,2\n3,2\n")
    (tmp_path / "items.csv").write_text("item,title\n" + "".join(f"{i},kind{i % 3}\n" for i in range(80)))

    def run(script, *arguments):
        command = [sys.executable, EXAMPLES / script, *arguments, "--output", "out"]
        environment = os.environ | {"MEDLEY_DATASETS": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        if done.returncode:
            return done.stderr, None
        assert (tmp_path / "out/study.png").read_bytes().startswith(b"\x89PNG")
        return done.stdout, json.loads((tmp_path / "out/report.json").read_text())

    return run


def test_similarities(study):
    printed, report = study("similarities.py", "scores.csv")
    points = [name for name, member in report["members"].items() if member["role"] == "grid"]
    assert len(points) == 32
    assert all(f"{report['rating'][name]['smape']:.4f}" in printed for name in points)


def test_item_item_has_a_variant_for_each_file(study):
    files = ("--trust", "edges.csv", "--links", "edges.csv", "--items", "items.csv")
    printed, report = study("item_item.py", "scores.csv", *files)
    for name in ("plain", "trust", "pagerank", "hits", "content", "learned"):
        assert f"{report['ranking'][name]['ndcg']:.4f}" in printed


@pytest.mark.parametrize(("file", "feedback"), [("log.csv", "recency"), ("scores.csv", "ratings")])
def test_recency_takes_a_log_or_ready_scores(study, file, feedback):
    printed, report = study("recency.py", file)
    assert report["data"]["feedback"] == feedback
    assert f"{report['rating']['top5_cosine']['rmse']:.4f}" in printed


@pytest.mark.parametrize(
    ("data", "named"), [("absent.csv", "absent.csv"), ("birmingham-cards", "MEDLEY_DATASETS")]
)
def test_missing_data_gets_a_plain_message(study, data, named):
    message, report = study("recency.py", data)
    assert report is None
    assert named in message
    assert "Traceback" not in message

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.datasets import FOLDER

pytestmark = pytest.mark.slow


def classic(*arguments, **environment):
    command = [sys.executable, Path(__file__).parents[2] / "examples/classic.py", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.skipif(not (FOLDER / "ml-100k/classic.base").exists(), reason="MovieLens 100K is absent")
def test_the_classic_figures_reproduce_and_the_callers_own_data_is_left_alone(tmp_path):
    done = classic("--output", tmp_path, MEDLEY_DATA_DIR=str(tmp_path / "own"))
    assert done.returncode == 0, done.stderr
    rmse = {name: float(value) for name, value in re.findall(r"(\w+) +│ [\d.]+ +│ ([\d.]+)", done.stdout)}
    assert rmse["cf"] == pytest.approx(0.947, abs=0.003)
    assert rmse["mf"] == pytest.approx(0.909, abs=0.003)
    assert rmse["pinned"] <= 0.910
    assert rmse["pinned"] < rmse["mf"]
    assert [path.name for path in tmp_path.iterdir()] == ["weights.png"]


def test_missing_data_gets_a_plain_message(tmp_path):
    done = classic(MEDLEY_DATASETS=str(tmp_path))
    assert done.returncode
    assert "MEDLEY_DATASETS" in done.stderr
    assert "Traceback" not in done.stderr

"""What a release stored opens whole, and its version answers as it did. `record.py` makes the archives."""

import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.support.databases import settings_for
from tests.support.shop import open_shop

ARCHIVES = sorted(Path(__file__).parent.glob("*/*.tar.xz"))


def assert_holds(answer, recorded, where):
    """A later release may add fields to a reply, and round a number differently."""
    if isinstance(recorded, dict):
        for name, value in recorded.items():
            assert_holds(answer[name], value, f"{where} {name}")
    elif isinstance(recorded, list):
        assert len(answer) == len(recorded), where
        for place, pair in enumerate(zip(answer, recorded, strict=True)):
            assert_holds(*pair, f"{where} {place}")
    elif isinstance(recorded, float):
        assert answer == pytest.approx(recorded, rel=1e-4, abs=1e-4), where
    else:
        assert answer == recorded, where


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_released_data_gives_the_same_answers_with_no_retraining(archive, tmp_path, request):
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path, filter="data")
    url = None
    if (dump := tmp_path / "dump.sql").exists():
        postgres = request.getfixturevalue("postgres")
        url = postgres.url(postgres.create_database())
        # pg_dump's guard against a hostile server is a command that older clients do not know.
        script = "".join(line for line in dump.open() if "restrict " not in line)
        restore = [postgres.binaries / "psql", "--quiet", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(restore, input=script, text=True, check=True, capture_output=True)
    with open_shop(settings_for(tmp_path / "data", url)) as shop:
        for method, path, body, recorded in json.loads((tmp_path / "answers.json").read_text()):
            answer = shop.client.request(method, path, json=body).json()
            assert_holds(answer, recorded, f"{method} {path} {body}:")

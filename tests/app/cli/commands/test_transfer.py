"""The commands `import` and `export`."""

import gzip
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.cli.commands.transfer import commands
from app.db.control.imports import merge_pending
from app.db.counters import feedback_totals
from app.errors import Invalid
from app.jobs.imports import discard_files
from app.service import Service
from tests.support.servers import MEDLEY, running, wait_for

FILE = "customer;product;stars;amount\nann;pen;4,5;20\nbob;ink;lots;30\n"


def medley(settings, *arguments, text=None):
    return CliRunner().invoke(commands, list(map(str, arguments)), text, settings.environment())


def test_an_import_says_what_it_did_and_where_the_rejects_are(sqlite_settings):
    refused = medley(sqlite_settings, "import", "ratings", "-", text=FILE)
    assert isinstance(refused.exception, Invalid)
    assert str(refused.exception).startswith("standard input: line 3")

    output = medley(sqlite_settings, "import", "ratings", "-", "--skip-bad-rows", text=FILE).output
    for part in ("rating: stars", "Not read: 'amount'", "Added 1, replaced 0", "1 because the rating is not"):
        assert part in output
    [rejects] = (sqlite_settings.data_dir / "rejects").iterdir()
    assert Path(output.split()[-1]) == rejects
    assert rejects.read_text().endswith("bob,ink,lots,30\n")
    with Service.open(sqlite_settings) as service:
        discard_files(service, time.time() + 1)
    assert not rejects.exists()


def test_a_dry_run_shows_the_reading_also_when_the_file_is_refused(sqlite_settings):
    result = medley(sqlite_settings, "import", "ratings", "-", "--dry-run", text=FILE)
    assert result.exit_code == 1
    assert '{"user":"ann","item":"pen","rating":4.5}' in result.output
    assert "(not read)" in result.output


def test_an_exports_name_gives_its_format(sqlite_settings, tmp_path):
    summary = medley(sqlite_settings, "import", "trust", "-", "--json", text="1 2\n").output
    assert json.loads(summary)["added"] == 1
    assert medley(sqlite_settings, "export", "trust").output == "source,target,weight\n1,2,1\n"
    medley(sqlite_settings, "export", "trust", "--output", path := tmp_path / "trust.jsonl.gz")
    assert json.loads(gzip.decompress(path.read_bytes())) == {"source": "1", "target": "2", "weight": 1}


@pytest.mark.slow
def test_an_import_that_is_killed_while_merging_finishes_at_the_next_start(settings, database, tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("".join(f"{n % 5000},{n // 5000},3\n" for n in range(600_000)))
    with running(settings, "import", "ratings", path) as importer:
        wait_for(lambda: merge_pending(database))
        importer.process.kill()
    assert merge_pending(database)
    environment = os.environ | settings.environment()
    subprocess.run([*MEDLEY, "import", "ratings", "-"], input=b"1,a,3\n", env=environment, check=True)
    with database.read() as connection:
        assert feedback_totals(connection) == (600_001, 0)

"""The docs' `sh` blocks run, in order, against the demo's data. One marked `# refused` must fail."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from app.sample import store_sample
from app.service import Service
from tests.support.servers import serve
from tests.support.training import train

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

PRELUDE = """
set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; }
refused() { if "$@"; then echo "Expected a refusal: $*"; return 1; fi; }
"""


def script(page):
    blocks = "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
    return re.sub(r"^(.*?)\s+# refused.*$", r"refused \1", blocks.replace("\\\n", " "), flags=re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if script(page)], ids=lambda page: page.name)
def test_the_examples_run(page, sqlite_settings, tmp_path):
    with Service.open(sqlite_settings) as service:
        store_sample(service.database)
        train(service)
    with serve(sqlite_settings) as server:
        commands = re.sub(r"(http://)?(127\.0\.0\.1|localhost):8000", server.url, script(page))
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | sqlite_settings.environment() | {"PATH": path}
        done = subprocess.run(
            ["bash", "-xc", PRELUDE + commands], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-2000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]

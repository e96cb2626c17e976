"""Each page's `sh` and `python` blocks run in order, and then its `ts` blocks.

The guides start with an empty service, and other pages with the demo's. A line marked `# refused` must fail.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from app.sample import store_sample
from app.service import Service
from benchmarks.charts import CHART, leads
from tests.support.databases import settings_for
from tests.support.servers import serve
from tests.support.tools import ROOT, TOOLS, node_tool, output_of, program
from tests.support.training import train

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SHOP_GUIDE, RATINGS_GUIDE = ROOT / "docs" / "shop-guide.md", ROOT / "docs" / "ratings-guide.md"
ADDRESS = re.compile(r"(http://)?(127\.0\.0\.1|localhost):8000")

PRELUDE = """
set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body "$@"; }
refused() { if "$@"; then echo "Expected a refusal: $*"; return 1; fi; }
"""


def blocks(page, *languages):
    return re.findall(rf"^```({'|'.join(languages)})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def script(page):
    commands = "".join(
        f"python - <<'PYTHON'\n{code}PYTHON\n" if language == "python" else code.replace("\\\n", " ")
        for language, code in blocks(page, "sh", "python")
    )
    return re.sub(r"^(.*?)\s+# refused.*$", r"refused \1", commands, flags=re.MULTILINE)


def follow(page, settings, folder, server=None):
    (folder / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | settings.environment() | {"PATH": path, "no_proxy": "*"}
    commands = ADDRESS.sub(server.url, script(page)) if server else script(page)
    return output_of("bash", "-xc", PRELUDE + commands, cwd=folder, env=environment)


def follow_typescript(page, server, folder):
    generate, compile_, node = node_tool("openapi-typescript"), node_tool("tsc"), program("node")
    (folder / "node_modules").symlink_to(TOOLS / "node_modules")
    (folder / "page.mts").write_text(ADDRESS.sub(server.url, "".join(code for _, code in blocks(page, "ts"))))
    output_of(generate, ROOT / "openapi.json", "--default-non-nullable=false", "-o=medley.d.ts", cwd=folder)
    options = "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"
    output_of(compile_, *options, "page.mts", cwd=folder)
    output_of(node, "page.mjs", cwd=folder)


@pytest.fixture(scope="module")
def trained_demo(tmp_path_factory):
    settings = settings_for(tmp_path_factory.mktemp("demo"))
    with Service.open(settings) as service:
        store_sample(service.database)
        train(service)
    return settings.data_dir


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if script(page) and page not in (SHOP_GUIDE, RATINGS_GUIDE)],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, trained_demo, tmp_path):
    settings = settings_for(shutil.copytree(trained_demo, tmp_path / "data"))
    with serve(settings, trainer=False) as server:
        follow(page, settings, tmp_path, server)


@pytest.mark.slow
def test_the_shop_guide_does_what_it_says(tmp_path):
    settings = settings_for(tmp_path / "data")
    with serve(settings) as server:
        follow(SHOP_GUIDE, settings, tmp_path, server)

        def titles(path):
            return [entry["title"] for entry in server.client.get(path).json()["items"]]

        assert "gas cartridge" in titles("/together/3")[0]
        assert "camp stove" in titles("/similar/items/3")[0]
        assert "Postage" not in titles("/recommend")
        assert titles("/recommend/1?only_seen=true")

        follow_typescript(SHOP_GUIDE, server, tmp_path)
        days = server.client.get("/results?scenario=home").json()["results"]
        assert {name for day in days for name in day["events"]} == {"purchase", "click"}


@pytest.mark.slow
def test_the_ratings_guide_does_what_it_says(tmp_path):
    output = follow(RATINGS_GUIDE, settings_for(tmp_path / "data"), tmp_path)
    assert re.search(r"^item_mean +\+\S+ to \+\S+ clear$", output, re.MULTILINE)
    assert re.search(r"^1,2,.*,personal$", output, re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_chart_shows_the_table():
    drawn = re.findall(r">([+-]\d+)%<", CHART.read_text())
    assert drawn, "The chart has no bars"
    assert drawn == [f"{lead:+.0f}" for lead in leads().values()], "Run `python -m benchmarks charts`"

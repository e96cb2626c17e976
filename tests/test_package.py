"""Medley as users install it."""

import os
import re
import subprocess
import sys

import httpx
import pytest

from app.settings import Settings
from tests.support.servers import Server, free_port, running, wait_for
from tests.support.tools import ROOT, output_of

UV = sys.executable, "-m", "uv"


@pytest.mark.slow
@pytest.mark.parametrize(
    "platform", ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin"]
)
def test_the_lock_file_has_wheels_wherever_the_readme_says(platform):
    for python in re.search(r"With Python (\S+) to (\S+)", (ROOT / "README.md").read_text()).groups():
        target = "--python-version", python, "--python-platform", platform, "--only-binary", ":all:"
        environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
        output_of(*UV, "pip", "compile", *target, ROOT / "requirements.lock", env=environment)


@pytest.mark.slow
def test_the_wheel_installs_as_an_application_and_serves_beside_a_users_own_packages(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT], check=True)
    programs, wheel = tmp_path / "bin", next((tmp_path / "dist").glob("*.whl"))
    folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(programs)}
    install = "tool", "install", "--python", sys.executable, "-c", ROOT / "requirements.lock", wheel
    output_of(*UV, *install, env=os.environ | folders)
    for package in ("app", "models"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit('This package is the wrong one.')")

    real = Settings(data_dir=tmp_path / "real", admin_key="a-key-for-the-real-service")
    port = free_port()
    url, environment = f"http://127.0.0.1:{port}", os.environ | {"PYTHONPATH": ""}
    with (
        running(
            real, "demo", "--port", str(port), command=[programs / "medley"], cwd=tmp_path, env=environment
        ) as demo,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
    ):
        wait_for(Server(demo.process, demo.log_path, url, client).is_ready, seconds=400)
        answer = client.get("/recommend/1").json()
        assert (answer["source"], len(answer["items"])) == ("personal", 10)
        assert client.get("/").is_success
        assert client.get("/evaluate", params={"format": "html"}).is_success
        assert f"curl '{url}/recommend/1" in demo.log()
    assert not real.data_dir.exists()

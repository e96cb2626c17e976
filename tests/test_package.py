"""Medley as users install it."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from app.settings import Settings
from tests.support.servers import Server, free_port, running, wait_for

ROOT = Path(__file__).parent.parent


@pytest.mark.slow
def test_the_wheel_serves_the_demo_from_a_new_environment(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    programs, wheel = tmp_path / "venv" / "bin", next((tmp_path / "dist").glob("*.whl"))
    install = [programs / "pip", "install", "-q", "--no-compile", "-c", ROOT / "requirements.lock", wheel]
    subprocess.run(install, check=True)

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

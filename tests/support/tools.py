"""Programs that some tests need beyond Python."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / "tests" / "tools"


def missing(reason):
    """Skip the test, except in CI, where everything must run."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    """Debian keeps servers in /usr/sbin, which an ordinary user's PATH lacks."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or missing(f"{name} is not installed")


def node_package(*parts):
    path = TOOLS.joinpath("node_modules", *parts)
    return (
        path if path.exists() else missing(f"{path.name} is not installed: run `npm ci --prefix tests/tools`")
    )


def node_tool(name):
    return node_package(".bin", name)


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout

"""The Dockerfile and the compose file, checked without a Docker engine."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from pydantic import SecretStr

from app.settings import Settings
from tests.support.api import bearer
from tests.support.planted import planted
from tests.support.servers import connect, free_port, running, wait_for
from tests.support.tools import ROOT, missing, node_tool, output_of

SECRETS = {"MEDLEY_ADMIN_KEY": "the-admin-key", "POSTGRES_PASSWORD": "p@ss/word"}


def instructions():
    """Those of the last stage, as (name, arguments)."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", " ").rpartition("FROM ")[2]
    return re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE)


def compose_config(secrets):
    command = [found] if (found := shutil.which("docker-compose")) else [shutil.which("docker"), "compose"]
    if command[0] is None or subprocess.run([*command, "version"], capture_output=True).returncode:
        missing("Docker Compose is not installed")
    environment = {name: os.environ[name] for name in ("PATH", "HOME")} | secrets
    arguments = [*command, "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(arguments, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_the_dockerfile_passes_the_linter():
    assert json.loads(output_of(node_tool("dockerfile-utils"), "lint", "--json", ROOT / "Dockerfile")) == []


def test_compose_publishes_only_the_api_and_only_on_loopback():
    done = compose_config(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    ports = [
        (name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])
    ]
    assert ports == [("api", "127.0.0.1")]
    variables = {name for name in services["api"]["environment"] if name.startswith("MEDLEY_")}
    assert variables <= set(Settings().environment())


def test_every_service_has_a_health_check():
    """Before Compose 5.0.2, `up --wait` fails on one that is disabled. The API's is the image's."""
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert "healthcheck" not in services["api"]
    for name in ("trainer", "postgres"):
        assert services[name]["healthcheck"]["test"][0] == "CMD"


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_has_no_default_secret(secret):
    done = compose_config(SECRETS | {secret: ""})
    assert done.returncode != 0
    assert secret in done.stderr


@pytest.fixture
def image():
    """A folder laid out like the image, and the options that start a process in it as an ordinary user."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        user = {"user": int(dict(instructions())["USER"]), "group": 65534, "extra_groups": []}
        options = user if os.geteuid() == 0 else {}
        for package in re.findall(r"^!(\w+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
            shutil.copytree(
                ROOT / package, root / "site" / package, ignore=shutil.ignore_patterns("__pycache__")
            )

        variables = dict(pair.split("=") for pair in shlex.split(dict(instructions())["ENV"]))
        for variable in ("MEDLEY_DATA_DIR", "NUMBA_CACHE_DIR"):
            variables[variable] = f"{root}{variables[variable]}"
            Path(variables[variable]).mkdir(parents=True)
            os.chown(variables[variable], options.get("user", -1), -1)
        libraries = os.pathsep.join([str(root / "site"), sysconfig.get_path("purelib")])
        variables |= {"PATH": f"{root}/bin", "PYTHONPATH": libraries, "HOME": "/nonexistent"}
        options |= {"env": variables, "cwd": variables["MEDLEY_DATA_DIR"]}

        (root / "bin").mkdir()
        python = usable_python(options)
        for program, command in (("python", python), ("medley", f"{python} -P -m app.cli")):
            (root / "bin" / program).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (root / "bin" / program).chmod(0o755)
        yield options


def usable_python(options):
    """This interpreter may lie in root's home, and then the system's one of the same version stands in."""
    for python in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
        with suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([python, "-c", "import numba"], capture_output=True, check=True, **options)
            return python
    pytest.skip("an ordinary user cannot read this Python environment")


def test_kernels_are_cached_elsewhere_if_no_usual_folder_is_writable(image):
    cache = Path(image["env"]["NUMBA_CACHE_DIR"])
    site, data = Path(image["env"]["PYTHONPATH"].partition(os.pathsep)[0]), Path(image["cwd"])
    source = "from models.kernels.parallel import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    (site / "models" / "probe.py").write_text(source)
    image["env"]["TMPDIR"] = str(data)

    def loaded_from_cache():
        program = "from models.probe import double as f; assert f(2) == 4; print(len(f.stats.cache_hits))"
        return output_of("python", "-c", program, **image) == "1\n"

    assert not loaded_from_cache()
    frozen = [path for root in (site, cache) for path in (root, *root.rglob("*")) if path.is_dir()]
    for folder in frozen:
        folder.chmod(0o555)
    assert loaded_from_cache()
    [spare] = data.iterdir()
    # Others could have planted code there, so it is not used.
    spare.chmod(0o777)
    assert not loaded_from_cache()


@pytest.mark.slow
def test_the_images_commands_serve_as_an_ordinary_user_with_nothing_left_to_compile(image):
    steps, port = dict(instructions()), free_port()

    def here(arguments):
        """The same command, on loopback and a free port."""
        return json.loads(arguments.replace("0.0.0.0", "127.0.0.1").replace("8000", str(port)))

    def is_healthy():
        return (
            subprocess.run(
                here(steps["HEALTHCHECK"].partition("CMD")[2]), capture_output=True, **image
            ).returncode
            == 0
        )

    def kernels():
        return set(Path(image["env"]["NUMBA_CACHE_DIR"]).rglob("*.nbc"))

    output_of(*shlex.split(steps["RUN"]), **image)
    compiled = kernels()
    assert compiled
    assert not list(Path(image["cwd"]).iterdir())

    interactions = planted().interactions
    rows = zip(
        interactions.users,
        interactions.items,
        interactions.values,
        interactions.times.astype(int),
        strict=True,
    )
    file = "\n".join(["user,item,rating,timestamp", *(",".join(map(str, row)) for row in rows)])
    settings = Settings.model_construct(data_dir=Path(image["cwd"]), admin_key=SecretStr("key"))
    with (
        running(settings, *here(steps["CMD"]), command=here(steps["ENTRYPOINT"]), **image) as started,
        connect(f"http://127.0.0.1:{port}", bearer("key")) as client,
    ):
        wait_for(is_healthy)
        assert psutil.Process(started.process.pid).uids().effective != 0
        client.post("/import/ratings", content=file).raise_for_status()
        wait_for(lambda: client.get("/recommend/1").json()["source"] == "personal")
        client.post(
            "/ratings", json={"ratings": [{"user": "1", "item": "2", "rating": 5}]}
        ).raise_for_status()
        for path in ("/recommend/1?explain=true", "/predict?user=1&item=3", "/similar/items/1", "/", "/docs"):
            client.get(path).raise_for_status()
    assert started.process.returncode == 0
    assert kernels() == compiled

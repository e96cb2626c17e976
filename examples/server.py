"""A Medley of the example's own, and calls to it."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

import httpx


@contextmanager
def own_server():
    """A client of a new, empty Medley. MEDLEY_* settings may name real data, so they are left out."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MEDLEY_")}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [sys.executable, "-m", "app.cli", "serve", "--port", str(port)],
            cwd=folder,
            env=environment | {"MEDLEY_LOG_LEVEL": "warning"},
        ) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False) as client,
    ):
        try:
            while not is_ready(client):
                if server.poll() is not None:
                    sys.exit("The server did not start.")
                time.sleep(0.1)
            yield client
        finally:
            server.terminate()
            server.wait()


def is_ready(medley):
    with suppress(httpx.TransportError):
        return medley.get("/ready").is_success
    return False


def call(medley, method, path, **body):
    reply = medley.request(method, path, **body)
    if reply.is_error:
        sys.exit(f"{method} {path}: {reply.json()['detail']}")
    return reply.json()


def finish(medley, job):
    while job["status"] in ("queued", "running"):
        time.sleep(0.1)
        job = call(medley, "GET", f"/jobs/{job['id']}")
    if job["status"] != "succeeded":
        sys.exit(job["error"])

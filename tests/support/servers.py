"""Real `medley` processes for tests, on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

MEDLEY = [sys.executable, "-m", "app.cli"]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, seconds=120, what="the condition"):
    """The first true value that `condition()` returns."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}"
        time.sleep(0.05)
    return value


def connect(url, headers=None):
    # Loading certificates takes longer than most tests' requests, and plain HTTP needs none.
    limits = httpx.Limits(keepalive_expiry=60)
    return httpx.Client(
        base_url=url, headers=headers, timeout=60, limits=limits, trust_env=False, verify=False
    )


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@dataclass
class Running:
    process: subprocess.Popen
    log_path: Path

    def log(self):
        """Standard output and standard error so far."""
        return self.log_path.read_text()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self):
        if self.process.poll() is not None:
            return
        family = [psutil.Process(self.process.pid), *self.descendants()]
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        self.process.wait()


@dataclass
class Server(Running):
    url: str
    client: httpx.Client

    def is_ready(self):
        assert self.process.poll() is None, f"The server ended:\n{self.log()}"
        with suppress(httpx.TransportError):
            return self.client.get("/ready").status_code == 200
        return False


@contextmanager
def running(settings, *arguments, command=MEDLEY, **popen):
    """`medley ARGUMENTS` in the background. It and its children are gone after the block."""
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        popen["env"] = popen.get("env", os.environ) | settings.environment()
        process = subprocess.Popen([*command, *arguments], stdout=log, stderr=log, **popen)
        started = Running(process, Path(log.name))
        try:
            yield started
        finally:
            started.stop()
            # pytest shows this only for a test that fails.
            print(started.log()[-20_000:])


@contextmanager
def serve(settings, *, workers=1, trainer=True, port=None, **popen):
    """A ready `medley serve`. Its `client` has the base URL, and the admin key if there is one."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    options = ["--port", str(port), "--workers", str(workers), "--trainer" if trainer else "--no-trainer"]
    headers = (
        {"Authorization": f"Bearer {settings.admin_key.get_secret_value()}".encode()}
        if settings.admin_key
        else {}
    )
    with (
        running(settings, "serve", *options, **popen) as started,
        connect(url, headers) as client,
    ):
        server = Server(started.process, started.log_path, url, client)
        wait_for(server.is_ready, what="/ready")
        yield server


@contextmanager
def on_each_worker(server, workers=2):
    """A client for each worker. A connection stays with its worker, whose request ids share a prefix."""
    clients = {}
    with ExitStack() as stack:

        def meet_another():
            client = stack.enter_context(connect(server.url, server.client.headers))
            reply = client.get("/ready")
            if reply.is_success:
                clients.setdefault(reply.headers["X-Request-ID"].partition("-")[0], client)
            return len(clients) == workers

        wait_for(meet_another, what="every worker")
        yield list(clients.values())

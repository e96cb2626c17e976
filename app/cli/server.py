"""The processes of `medley serve`: one or more workers on one socket, and the trainer beside them."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory

import structlog
import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from app.api.http.access import is_loopback
from app.cli.children import follow_parent, keep_running
from app.errors import Conflict, Invalid, MedleyError
from app.logs import configure_logs
from app.service import Service
from app.settings import Settings

# With the trainer's time to stop, this fits the 30 s that Kubernetes allows between SIGTERM and SIGKILL.
_DRAIN_SECONDS = 20
# Longer than the minute for which load balancers reuse a connection, so that it is they who close it.
_KEEP_ALIVE_SECONDS = 75
# A worker that compiles kernels on a busy machine can be slow to answer its supervisor.
_WORKER_SILENCE_SECONDS = 60
_SHARED_MEMORY = "/dev/shm"

log = structlog.get_logger()


def run_server(
    settings: Settings, *, host: str = "127.0.0.1", port: int = 8000, workers: int = 1, trainer: bool = True
) -> None:
    """Serve until SIGTERM or Ctrl-C, then finish the requests in hand."""
    if not settings.has_key and not is_loopback(host):
        raise Invalid(f"Listening on {host!r} needs a key. Set MEDLEY_ADMIN_KEY, or leave out --host.")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(_bind(host, port))
        # Migrating first also turns a wrong database URL into one plain message.
        Service.open(settings).close()
        configure_logs(settings)
        os.environ.update(settings.environment())
        # uvicorn raises the signal again once it has drained, and by default that would skip the clean-up.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        if trainer:
            stack.enter_context(keep_running("trainer"))
        log.info("serving", url=_url(listener), workers=workers, trainer=trainer)
        if workers == 1:
            uvicorn.Server(uvicorn_config(workers)).run([listener])
        else:
            _run_workers(uvicorn_config(workers), listener)


def create_worker() -> ASGIApp:
    from app.api.application import create_app

    if parent := multiprocessing.parent_process():
        configure_logs()
        follow_parent(parent.pid or os.getppid())
    app = create_app()
    # What is loaded by now stays for good, and scanning it again and again would show as slow requests.
    gc.freeze()
    return app


def uvicorn_config(workers: int) -> uvicorn.Config:
    return uvicorn.Config(
        f"{__name__}:{create_worker.__name__}",
        factory=True,
        workers=workers,
        http="app.api.http.protocol:Protocol",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
        timeout_worker_healthcheck=_WORKER_SILENCE_SECONDS,
    )


def _bind(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise Conflict(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port."
        ) from None
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _run_workers(config: uvicorn.Config, listener: socket.socket) -> None:
    # Workers count in mapped files. In memory, a full disk cannot fault a write to one.
    in_memory = _SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else None
    with TemporaryDirectory(prefix="medley-metrics-", dir=in_memory) as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        supervisor = Multiprocess(config, [listener])
        supervisor.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        raise MedleyError("A worker failed to start. The log above has the cause.")

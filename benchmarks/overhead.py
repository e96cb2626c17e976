"""What the key check, the query check, the request id, metrics and the log line add to one request."""

import asyncio
import os
import tempfile
import time

from benchmarks.harness import in_turn, show

REQUESTS = 500
HEADERS = [(b"host", b"localhost"), (b"accept", b"*/*"), (b"authorization", b"Bearer " + b"k" * 48)]


def overhead():
    """One empty route, bare and as Medley wraps it, with the metrics of several workers and a log file."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        terminal = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            bare, wrapped = applications()
            ours, theirs, _ = in_turn(lambda: seconds_each(wrapped), lambda: seconds_each(bare), rounds=101)
        finally:
            os.dup2(terminal, 2)
            del os.environ["PROMETHEUS_MULTIPROC_DIR"]
    show("an empty FastAPI route", theirs * 1e6, unit=" µs")
    show("added by keys, checks, metrics and the log", (ours - theirs) * 1e6, at_most=15, unit=" µs")


def applications():
    from fastapi import APIRouter, FastAPI, Response

    from app.api.http.access import Authenticator
    from app.api.http.observer import Observer
    from app.api.http.routing import create_router
    from app.logs import configure_logs
    from app.settings import Settings

    async def empty(n: int):
        return Response()

    def application(router):
        router.add_api_route("/recommend/{user:path}", empty)
        return FastAPI(routes=router.routes, telemetry={"tracing": False, "metrics": False, "logs": False})

    settings = Settings(admin_key="a" * 48, api_key="k" * 48, log_level="info")
    configure_logs(settings)
    wrapped = application(create_router("benchmark"))
    wrapped.state.authenticator = Authenticator(settings)
    wrapped.add_middleware(Observer)
    return application(APIRouter()), wrapped


def seconds_each(app):
    scope = {
        "type": "http",
        "method": "GET",
        "path": "/recommend/7",
        "query_string": b"n=10",
        "headers": HEADERS,
    }

    async def discard(message):
        pass

    async def requests():
        started = time.perf_counter()
        for _ in range(REQUESTS):
            await app(dict(scope), None, discard)
        return (time.perf_counter() - started) / REQUESTS

    return asyncio.run(requests())


PARTS = [overhead]

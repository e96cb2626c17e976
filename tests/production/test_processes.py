"""`medley serve` as processes: its metrics and log, its children, and how it stops."""

import json
import signal
import socket
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.service import Service
from tests.support.api import bearer, changed
from tests.support.servers import is_gone, on_each_worker, serve, wait_for
from tests.support.training import plant, train

pytestmark = pytest.mark.slow


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def address_of(server):
    return "127.0.0.1", urlsplit(server.url).port


def trainer_of(server):
    alive = (process for process in server.descendants() if not is_gone(process))
    return next((process for process in alive if process.cmdline()[-1:] == ["trainer"]), None)


def test_metrics_add_up_over_workers_and_the_log_holds_no_key_or_id(sqlite_settings):
    with Service.open(sqlite_settings) as service:
        plant(service)
        train(service)
    settings = changed(sqlite_settings, admin_key="the-secret-key")
    with serve(settings, workers=2, trainer=False) as server, on_each_worker(server) as workers:
        for worker in workers:
            for user in ("1", "2", "a-stranger"):
                worker.get(f"/recommend/{user}").raise_for_status()
        refused = workers[0].get("/config", headers={"X-Request-ID": "order-7", **bearer("a-secret-guess")})
        assert refused.headers["X-Request-ID"] == "order-7"
        assert (
            workers[1].get("/health", headers={"X-Request-ID": "no spaces"}).headers["X-Request-ID"]
            != "no spaces"
        )
        for worker in workers:
            route = {"route": "/recommend/{user}", "status": "200"}
            assert metric(worker, "medley_request_duration_seconds_count", **route) == 6
            assert metric(worker, "medley_answers_total", source="fallback") == 2
            assert metric(worker, "medley_jobs", kind="train", status="succeeded") == 1
            assert 0 < metric(worker, "medley_model_age_seconds") < 600
        log = server.log()
    [line] = [line for line in map(json.loads, log.splitlines()) if line.get("request_id") == "order-7"]
    assert (line["route"], line["status"]) == ("/config", 401)
    assert "secret" not in log
    assert "stranger" not in log


def test_oversized_requests_are_refused_before_they_end(sqlite_settings):
    def first_line(*pieces):
        with socket.create_connection(address_of(server), timeout=30) as connection:
            with suppress(ConnectionError):
                connection.sendall(b"\r\n".join([b"POST /ratings HTTP/1.1", b"Host: localhost", *pieces]))
            return connection.recv(12)

    with serve(changed(sqlite_settings, max_body_size=100), trainer=False) as server:
        assert first_line(b"Content-Length: 101", b"", b"") == b"HTTP/1.1 413"
        assert first_line(b"Transfer-Encoding: chunked", b"", b"65", b" " * 101, b"") == b"HTTP/1.1 413"
        assert first_line(b"Cookie: " + b"a" * 2**20) == b"HTTP/1.1 400"
        long_url = server.client.get("/recommend/" + "a" * 60_000, params={"exclude": "b" * 6_000})
        assert "64 KiB" in long_url.json()["detail"]


def test_a_killed_trainer_is_restarted_and_no_child_outlives_a_killed_server(sqlite_settings):
    with serve(sqlite_settings, workers=2) as server:
        first = wait_for(lambda: trainer_of(server))
        first.kill()
        wait_for(lambda: is_gone(first) and trainer_of(server))
        children = server.descendants()
        server.process.kill()
        wait_for(lambda: all(map(is_gone, children)), seconds=30)


@pytest.mark.parametrize(("workers", "stop"), [(1, signal.SIGTERM), (1, signal.SIGINT), (2, signal.SIGTERM)])
def test_a_request_in_hand_is_finished_before_the_server_stops(sqlite_settings, workers, stop):
    body = b'{"ratings": [{"user": "a", "item": "b", "rating": 3}]}'
    head = f"POST /ratings HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    head += "Content-Type: application/json\r\nExpect: 100-continue\r\n\r\n"
    with serve(sqlite_settings, workers=workers) as server:
        children = server.descendants()
        with socket.create_connection(address_of(server)) as connection:
            connection.sendall(head.encode())
            assert b"100 Continue" in connection.recv(1000)
            server.process.send_signal(stop)
            with pytest.raises(subprocess.TimeoutExpired):
                server.process.wait(1)
            connection.sendall(body)
            assert b"200 OK" in connection.recv(1000)
        assert server.process.wait() == 0
        wait_for(lambda: all(map(is_gone, children)), seconds=5)
        assert "Traceback" not in server.log()

"""Clients that stall, and clients that offer HTTP/2, against a real server."""

import json
import socket
import threading
import time

import httpx
import pytest
import uvicorn

from app.api.application import create_app
from app.api.http import downloads, protocol
from app.cli.server import uvicorn_config
from app.service import Service
from tests.support.databases import settings_for
from tests.support.servers import connect, wait_for
from tests.support.tools import TOOLS, output_of, program

ROWS = json.dumps({"ratings": [{"user": "ann", "item": "a", "rating": 4}]})
HEAD = b"POST /ratings HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"


def serving(settings):
    """The server of `medley serve`, in this process so that a test can shorten its patience."""
    config = uvicorn_config(1)
    config.app, config.factory = create_app(settings), False
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**14)
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with connect(f"http://127.0.0.1:{port}") as client:
                wait_for(lambda: server.started and client.get("/ready").is_success)
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    yield from serving(settings_for(tmp_path_factory.mktemp("protocol")))


@pytest.fixture
def exporting(settings):
    """A server whose export of items is larger than any buffer on its way."""
    for client in serving(settings):
        items = [{"item": number, "description": "word " * 1000} for number in range(400)]
        client.post("/items", json={"items": items}).raise_for_status()
        yield client


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(protocol, "_CHECK_SECONDS", 0.05)
    monkeypatch.setattr(protocol, "_REQUEST_SECONDS", 0.5)
    monkeypatch.setattr(protocol, "_REPLY_SECONDS", 0.5)


def sent(client, data):
    link = socket.socket()
    link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**14)
    link.settimeout(20)
    link.connect((client.base_url.host, client.base_url.port))
    link.sendall(data)
    return link


def until_closed(link):
    with link, link.makefile("rb") as replies:
        return replies.read()


@pytest.mark.parametrize(
    "half", [b"POST /rat", HEAD, HEAD + b'Content-Length: 99\r\n\r\n{"ratings"'], ids=range(3)
)
def test_a_half_sent_request_is_closed(client, impatient, half):
    assert until_closed(sent(client, half)).startswith(b"HTTP/1.1 408")


def test_dripping_headers_does_not_keep_a_connection(client, impatient):
    with (
        sent(client, b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n" + HEAD) as link,
        pytest.raises(OSError),
    ):
        for _ in range(400):
            link.sendall(b"X: y\r\n")
            time.sleep(0.05)


def test_trailers_are_limited_like_headers(client):
    with sent(client, HEAD + b"Transfer-Encoding: chunked\r\n\r\n0\r\n") as link, pytest.raises(OSError):
        for _ in range(1000):
            link.sendall(b"X: " + b"y" * 2**15 + b"\r\n")


def test_the_rest_of_a_refused_body_is_not_awaited_for_ever(client, impatient):
    link = sent(client, HEAD + b"Content-Length: 999999999\r\n\r\n")
    assert link.recv(2**16).startswith(b"HTTP/1.1 413")
    link.sendall(b"{")
    assert b"HTTP/1.1" not in until_closed(link)


def test_a_slow_body_and_an_idle_connection_are_left_alone(client, impatient):
    def slowly():
        for _ in range(15):
            time.sleep(0.05)
            yield b" " * 1024
        yield ROWS.encode()

    with connect(client.base_url) as own:
        first = own.post("/ratings", content=slowly(), headers={"Content-Type": "application/json"})
        time.sleep(0.7)
        second = own.get("/health")
        assert (first.status_code, second.status_code) == (200, 200)
        assert first.extensions["network_stream"] is second.extensions["network_stream"]


@pytest.mark.parametrize("before", [b"", b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"], ids=range(2))
def test_an_idle_connection_is_closed_in_the_end(sqlite_settings, impatient, monkeypatch, before):
    monkeypatch.setattr("app.cli.server._KEEP_ALIVE_SECONDS", 1)
    for client in serving(sqlite_settings):
        assert until_closed(sent(client, before)).count(b"HTTP/1.1") == bool(before)


def test_exports_that_nobody_reads_hold_no_connection_or_snapshot(exporting, settings):
    links = [sent(exporting, b"GET /export/items HTTP/1.1\r\nHost: localhost\r\n\r\n") for _ in range(16)]
    try:
        assert {link.recv(12) for link in links} == {b"HTTP/1.1 200"}
        assert exporting.get("/export/items").status_code == 503
        assert exporting.post("/ratings", json=json.loads(ROWS)).status_code == 200
        assert exporting.get("/recommend/ann").status_code == exporting.get("/items").status_code == 200
        with Service.open(settings) as service:
            wait_for(lambda: is_unread(service.database), 20, "the snapshots to end")
    finally:
        for link in links:
            link.close()
    wait_for(lambda: not downloads._open)
    assert exporting.get("/export/items").text.count("word ") == 400 * 1000


def is_unread(database):
    if database.is_sqlite:
        database.flush_log()
        return database.path.with_name(f"{database.path.name}-wal").stat().st_size == 0
    with database.read() as connection:
        idle = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state ~ 'transaction'"
        return not connection.exec_driver_sql(idle).all()


def test_a_download_that_nobody_reads_is_broken_off(exporting, impatient):
    with connect(exporting.base_url) as own, own.stream("GET", "/export/items") as reply:
        wait_for(lambda: not downloads._open, 20, "the download to be dropped")
        with pytest.raises(httpx.TransportError):
            reply.read()


def test_curl_may_offer_http2(client):
    url, curl = f"{client.base_url}/ratings", (program("curl"), "--http2", "-sS", "--noproxy", "*")
    post = (*curl, "--fail-with-body", "-H", "Content-Type: application/json", "-d", ROWS, url)
    for framing in ([], ["-H", "Transfer-Encoding: chunked"], ["-H", "Expect: 100-continue"]):
        assert sum(json.loads(output_of(*post, *framing))["ratings"].values()) == 1
    assert json.loads(output_of(*curl, f"{url}?user=ann"))["ratings"][0]["rating"] == 4


@pytest.mark.slow
def test_javas_standard_client_can_write(client):
    lines = output_of(program("java"), TOOLS / "Post.java", f"{client.base_url}/ratings", ROWS).split()
    assert lines == ["200", "200"]


def test_an_offer_keeps_the_requests_behind_it_apart(client):
    request = HEAD + OFFER + b"Content-Length: %d\r\n\r\n%s" % (len(ROWS), ROWS.encode())
    last = b"GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    assert until_closed(sent(client, request * 2 + last)).count(b"HTTP/1.1 200") == 3
    assert until_closed(sent(client, b"CONNECT localhost:1 HTTP/1.1\r\n\r\n")).startswith(b"HTTP/1.1 400")

"""Requests for random users against a server on loopback: many at once by wrk, or one at a time."""

import json
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

_SCRIPT = """
local path, body, users = %s, %s, %d
local function fill(text) return string.format(text, math.random(users), math.random(users)) end
request = function()
    if body == "" then return wrk.format("GET", fill(path)) end
    return wrk.format("POST", path, {["Content-Type"] = "application/json"}, fill(body))
end
done = function(all, latency)
    local e = all.errors
    local failed = e.connect + e.read + e.write + e.status + e.timeout
    print(all.requests / all.duration * 1e6, latency:percentile(99) / 1e3, failed)
end
"""


class Load(NamedTuple):
    rate: float  # requests a second
    p99: float  # milliseconds
    failed: float


def wrk(url, path, users, seconds=3, connections=16, body=""):
    """GET `path`, or POST `body` to it, with each `%d` a random number from 1 to `users`."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(_SCRIPT % (json.dumps(path), json.dumps(body), users))
        script.flush()
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", script.name]
        output = subprocess.run(["wrk", *options, url], capture_output=True, text=True, check=True).stdout
    return Load(*map(float, output.splitlines()[-1].split()))


@contextmanager
def stopwatch(url):
    """A function that gives the seconds of one personal list. An HTTP library would add more than that."""
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port)) as link:

        def seconds(path):
            started = time.perf_counter()
            link.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            reply = b""
            while not reply.endswith(b"}"):
                reply += link.recv(2**16)
            assert b'"personal"' in reply, reply
            return time.perf_counter() - started

        yield seconds

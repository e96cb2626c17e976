"""Requests for random users against a server on loopback: many at once by wrk, or one at a time."""

import json
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple
from urllib.parse import urlsplit

_RANDOM_USER = """
local path, body, users = %s, %s, %d
local function fill(text) return string.format(text, math.random(users), math.random(users)) end
request = function()
    if body == "" then return wrk.format("GET", fill(path)) end
    return wrk.format("POST", path, {["Content-Type"] = "application/json"}, fill(body))
end
"""
# Each connection has a thread of its own, and so takes its steps in order.
_PAGE_VIEWS = """
local steps, users, items, step, ids = {%s}, %d, %d, 0
request = function()
    if step == 0 then ids = {USER = math.random(users), ITEM = math.random(items)} end
    local path, body = unpack(steps[step + 1])
    step = (step + 1) %% #steps
    if not body then return wrk.format("GET", (path:gsub("%%u%%u%%u%%u", ids))) end
    return wrk.format("POST", path, {["Content-Type"] = "application/json"}, (body:gsub("%%u%%u%%u%%u", ids)))
end
"""
_COMMON = """
local seed = %d
setup = function(thread) seed = seed + 1; thread:set("own_seed", seed) end
init = function() math.randomseed(own_seed) end
done = function(all, latency)
    local e = all.errors
    local failed = e.connect + e.read + e.write + e.status + e.timeout
    print(all.requests / all.duration * 1e6, latency:percentile(99) / 1e3, failed)
end
"""
_RUNS = count()  # each has other random users


class Load(NamedTuple):
    rate: float  # requests a second
    p99: float  # milliseconds
    failed: float


def wrk(url, path, users, seconds=3, connections=16, body=""):
    """GET `path`, or POST `body` to it, with each `%d` a random number from 1 to `users`."""
    return _run(url, _RANDOM_USER % (json.dumps(path), json.dumps(body), users), seconds, connections, 1)


def page_views(url, steps, users, items, seconds=3, connections=16):
    """Each connection repeats `steps`, with a new random `USER` and `ITEM` in them each time.

    A step is a path to GET, or a path and a body to POST.
    """
    listed = ", ".join(f"{{{', '.join(map(json.dumps, step))}}}" for step in steps)
    return _run(url, _PAGE_VIEWS % (listed, users, items), seconds, connections, connections)


def _run(url, requests, seconds, connections, threads):
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(requests + _COMMON % (next(_RUNS) * 1000))
        script.flush()
        options = [f"-t{threads}", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", script.name]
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

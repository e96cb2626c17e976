"""Clients that keep a server busy while a test does something to it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import httpx

from tests.support.servers import connect


@contextmanager
def under_load(server, request, clients):
    """Each client repeats `request(client, name)`, with a new name each time, for the length of the block.

    Yields the growing list of `(name, status)`. The status is None where the connection failed.
    """
    outcomes, stop = [], threading.Event()

    def work(number):
        with connect(server.url) as client:
            for name in (f"{number}-{turn}" for turn in count()):
                try:
                    outcomes.append((name, request(client, name).status_code))
                except httpx.TransportError:
                    outcomes.append((name, None))
                if stop.wait(0.002):
                    return

    with ThreadPoolExecutor(clients) as pool:
        workers = [pool.submit(work, number) for number in range(clients)]
        try:
            yield outcomes
        finally:
            stop.set()
    for worker in workers:
        worker.result()

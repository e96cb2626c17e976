"""Real servers without a trainer. A test runs the jobs itself, so it decides when each one ends."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

from app.sample import store_sample
from app.service import Service
from tests.support.browser import SCREENS, open_screen
from tests.support.databases import settings_for
from tests.support.servers import Server, serve, wait_for
from tests.support.training import configure, run_jobs, train

MEMBERS = {"ease": {"kind": "ease"}, "popular": {"kind": "popular"}, "bias": {"kind": "bias"}}


@dataclass
class Site:
    service: Service
    server: Server

    def call(self, method, path, body=None, **query):
        reply = self.server.client.request(method, path, json=body, params=query)
        assert reply.is_success, reply.text
        return reply.content and reply.json()

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def run_next_jobs(self, page):
        """Wait for the page to queue a job, and run all that are queued."""
        # A call into the browser lets it go on with whatever the test has intercepted.
        wait_for(lambda: page.title() and self.get("/jobs", status="queued")["jobs"], 30, "a job")
        return run_jobs(self.service)


@contextmanager
def open_site(settings):
    with Service.open(settings) as service, serve(settings, trainer=False) as server:
        yield Site(service, server)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The demo's shop with two versions. Tests share it, so each writes under names of its own."""
    with open_site(settings_for(tmp_path_factory.mktemp("shop"))) as site:
        store_sample(site.service.database)
        configure(site.service, models=MEMBERS)
        train(site.service)
        train(site.service)
        yield site


@pytest.fixture(params=SCREENS)
def size(request):
    return request.param


@pytest.fixture
def screen(browser, shop, size):
    with open_screen(browser, size, shop.server.url) as opened:
        yield opened


@pytest.fixture
def empty(sqlite_settings):
    with open_site(sqlite_settings) as site:
        yield site


@pytest.fixture
def screens(browser, empty):
    """Both sizes at once on a server of their own, which costs too much to start for each."""
    with ExitStack() as stack:
        yield [stack.enter_context(open_screen(browser, size, empty.server.url)) for size in SCREENS]

"""The system's Chromium, for tests of pages."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.tools import missing, node_package

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 700}, "has_touch": True, "color_scheme": "dark"},
}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """One for each module, since no other test can run an event loop while Playwright has its own."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        missing("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


class Screen:
    """A tab of one size. `faults` gathers script errors, refusals by the page's policy, and other hosts."""

    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        self.is_phone = page.viewport_size == SCREENS["phone"]["viewport"]
        page.on("pageerror", self.faults.append)
        page.on("dialog", self.faults.append)
        page.on("request", lambda request: url in request.url or self.faults.append(request.url))
        page.on("console", self._log)

    def _log(self, message):
        # The browser also logs each reply that refuses, which the page is there to explain.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def open(self, address):
        self.page.goto(f"{self.url}/#/{address}")
        expect(self.page.locator("h1")).to_have_text(address.partition("?")[0].title())
        self.settle()

    def settle(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def card(self, title):
        return self.page.locator(".card", has=self.page.get_by_role("heading", name=title)).last

    def text(self, text, **options):
        return self.page.get_by_text(text, **options)

    def press(self, name, within=None, role="button"):
        control = (within or self.page).get_by_role(role, name=name, exact=True)
        (control.tap if self.is_phone else control.click)()

    def confirm(self, verb):
        self.press(verb, self.page.get_by_role("dialog"))

    def fits(self, locator):
        """Whether it can be reached without scrolling sideways."""
        box = locator.bounding_box()
        return box["x"] >= 0 and box["x"] + box["width"] <= self.page.viewport_size["width"]

    def audit(self):
        """The page is no wider than the screen, and axe-core finds nothing serious on it."""
        self.settle()
        assert self.page.evaluate("document.documentElement.scrollWidth") == self.page.viewport_size["width"]
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(node_package("axe-core", "axe.min.js").read_text() + ";0")
        found = self.page.evaluate(
            "axe.run({resultTypes: ['violations'], preload: false}).then(r => r.violations)"
        )
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []


@contextmanager
def open_screen(browser, size, url):
    with browser.new_context(**SCREENS[size]) as context:
        screen = Screen(context.new_page(), url)
        yield screen
        assert screen.faults == []

"""The dashboard in a real browser, against a real server."""

import re

import pytest
from playwright.sync_api import expect
from pydantic import SecretStr

from app.sample import store_sample
from app.service import Service
from tests.support.planted import planted
from tests.support.servers import serve
from tests.support.training import train

VIEWS = ("overview", "import", "explore", "hybrid", "evaluation", "versions")
MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=120_000)


def watch(page, server):
    """A list that gathers console errors, dialogs and requests to other hosts."""
    faults = []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
    return faults


def visit(page, server, view):
    page.goto("about:blank")
    page.goto(f"{server.url}/#/{view}")
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title)).last


def upload(page, kind, text):
    page.get_by_label("It holds").select_option(kind)
    page.set_input_files(
        "[type=file]", {"name": f"{kind}.csv", "mimeType": "text/csv", "buffer": text.encode()}
    )


def confirm_import(page):
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Imported")).to_be_visible()


@pytest.mark.slow
def test_from_an_empty_service_to_a_rollback(page, sqlite_settings):
    log = planted().interactions
    rows = "".join(f"u/{u};{i};{r:g};02/03/2024\n" for u, i, r in zip(*log[:3], strict=True))
    with serve(sqlite_settings) as server:
        faults = watch(page, server)
        for view in set(VIEWS) - {"import"}:
            visit(page, server, view)
            page.get_by_role("link", name=re.compile("Import (a file|ratings)")).click()
            expect(page.locator("h1")).to_have_text("Import")

        upload(page, "items", "item,title\n" + "".join(f"{item},{MARKUP} {item}\n" for item in range(80)))
        confirm_import(page)
        visit(page, server, "import")
        upload(page, "ratings", "customer;sku;verdict;date\n" + rows)
        expect(page.get_by_role("button", name="Import")).to_be_disabled()
        page.locator("#rating_column").select_option(label="verdict")
        expect(page.get_by_role("alert").first).to_contain_text("02/03/2024")
        page.locator("#date_format").select_option("day-first")
        expect(card(page, "First rows")).to_contain_text("2024-03-02")
        confirm_import(page)
        page.get_by_role("link", name="See the overview").click()
        expect(page.get_by_text("7,500", exact=True)).to_be_visible()
        expect(page.get_by_text("RMSE")).to_be_visible()

        page.get_by_role("link", name="Explore").click()
        top = card(page, "Recommended").get_by_role("link").first
        expect(top).to_contain_text(MARKUP)
        title = top.inner_text()
        card(page, "Recommended").get_by_role("combobox").first.select_option(label="5")
        expect(card(page, "History").get_by_role("link").first).to_have_text(title)
        expect(card(page, "Recommended").get_by_text(title, exact=True)).to_have_count(0)
        top.click()
        expect(card(page, "Similar items").get_by_role("listitem")).to_have_count(10)

        page.get_by_role("link", name="Hybrid").click()
        page.get_by_label("Weight of popular in lists").press("End")
        expect(card(page, "Metrics").locator(".down").first).to_be_visible()
        assert server.client.get("/hybrid/weights").json()["pinned"] == []
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_text("pinned", exact=True)).to_be_visible()
        assert server.client.get("/hybrid/weights").json()["ranking"]["popular"] >= 0.5
        page.locator("#unpin-ranking").click()
        expect(page.get_by_text("pinned", exact=True)).to_have_count(0)

        page.get_by_role("link", name="Evaluation").click()
        expect(page.locator(".heat")).to_contain_text(MARKUP)

        first = server.client.get("/models").json()["active"]
        page.get_by_role("link", name="Versions").click()
        page.get_by_role("button", name="Train now").click()
        page.get_by_role("button", name="Roll back").click()
        expect(page.get_by_text("paused by the rollback")).to_be_visible()
        assert server.client.get("/models").json()["active"] == first
        assert faults == []


@pytest.mark.slow
def test_every_view_with_a_key_on_a_dark_phone_and_without_a_server(page, sqlite_settings):
    with Service.open(sqlite_settings) as service:
        store_sample(service.database)
        train(service)
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    with serve(sqlite_settings.model_copy(update={"admin_key": SecretStr("right")}), trainer=False) as server:
        visit(page, server, "overview")
        for key, outcome in (("wrong", "That key was not accepted."), ("right", "Spread of ratings")):
            page.get_by_label("Admin key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(outcome)).to_be_visible()

        faults = watch(page, server)
        for view in VIEWS:
            visit(page, server, view)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, view
            expect(page.locator(".problem:visible")).to_have_count(0)
        expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 26)")

        page.get_by_role("button", name="Train now").click()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("cancelled", exact=True)).to_be_visible()
        assert faults == []
    for view in VIEWS:
        page.get_by_role("link", name=view.title(), exact=True).click()
        expect(page.locator("h1")).to_have_text(view.title())
        expect(page.get_by_role("alert")).to_contain_text("Medley cannot be reached")


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_only_the_pages_own_files_are_served_and_under_a_policy(client):
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert client.get("/dashboard/views/explore.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/dashboard/..%2F..%2Fsettings.py").status_code == 404

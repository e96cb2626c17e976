"""What all views share: the files, the key, the layout, and following the server."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from pydantic import SecretStr

from tests.support.browser import SCREENS, open_screen
from tests.support.servers import free_port, serve
from tests.support.training import configure, plant, run_jobs

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_only_the_pages_own_files_are_served_and_under_a_policy(client):
    policy = client.get("/").headers["content-security-policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy
    assert client.get("/dashboard/vendor/preact.mjs").headers["content-type"].startswith("text/javascript")
    assert client.get("/dashboard/..%2F..%2Fsettings.py").status_code == 404


@pytest.mark.slow
def test_views_fit_the_screen_and_pass_axe(screen):
    """The other views are audited where their own tests have filled them."""
    for address in ("overview", "hybrid", "evaluation", "versions"):
        screen.open(address)
        screen.audit()
        expect(screen.page.get_by_role("alert")).to_have_count(0)


@pytest.mark.slow
def test_open_views_fill_during_the_first_import_and_training(screens, empty):
    for screen in screens:
        for view in ("explore", "hybrid", "versions", "overview"):
            screen.open(view)
            expect(screen.page.get_by_role("link", name="Import a file")).to_be_visible()
    empty.server.client.post("/import/ratings", content=f"user,item,rating\nodd,{MARKUP},4\n")
    for screen in screens:
        expect(screen.card("Running jobs")).to_contain_text("Import 1")
        expect(screen.text("No ratings")).to_have_count(0)
    run_jobs(empty.service)
    plant(empty.service)
    configure(empty.service, models={"ease": {"kind": "ease"}})
    empty.call("POST", "/train")
    for screen in screens:
        expect(screen.text("7,501", exact=True)).to_be_visible()
        screen.open("evaluation")
        expect(screen.text("No model yet")).to_be_visible()
    [job] = run_jobs(empty.service)
    for screen in screens:
        expect(screen.text(f"Version {job.result['version']}")).to_be_visible()
        screen.open("explore?user=odd")
        expect(screen.card("History")).to_contain_text(MARKUP)


@pytest.mark.slow
def test_a_passing_fault_is_shown_and_the_view_keeps_its_focus(screen):
    screen.open("versions")
    button, alert = screen.page.get_by_role("button", name="Train now"), screen.page.get_by_role("alert")
    button.focus()
    screen.page.route("**/models", lambda route: route.fulfill(status=503, json={"detail": "Too busy."}))
    expect(alert).to_have_text("Too busy.")
    screen.page.unroute("**/models")
    expect(alert).to_have_count(0)
    expect(button).to_be_focused()


@pytest.mark.slow
def test_a_server_that_goes_away_and_comes_back_with_a_key(browser, sqlite_settings):
    port, key = free_port(), "right€"
    with ExitStack() as stack:
        with serve(sqlite_settings, trainer=False, port=port) as server:
            screens = [stack.enter_context(open_screen(browser, size, server.url)) for size in SCREENS]
            for screen in screens:
                screen.open("results")
        for screen in screens:
            expect(screen.page.get_by_role("alert")).to_contain_text("Medley cannot be reached")
            expect(screen.card("Lists served")).to_be_visible()

        keyed = sqlite_settings.model_copy(update={"admin_key": SecretStr(key), "api_key": SecretStr("api")})
        stack.enter_context(serve(keyed, trainer=False, port=port))
        for screen in screens:
            expect(screen.text("needs a key")).to_be_visible()
            screen.audit()
            outcomes = {
                "wrong": "not accepted",
                "it\u2019s": "the character \u2019",
                "api": "this is the API key",
            }
            for typed, outcome in (outcomes | {key: "Purchases less returns"}).items():
                screen.page.get_by_label("Admin key").fill(typed)
                screen.press("Open")
                expect(screen.text(outcome)).to_be_visible()
            screen.press("Sign out")
            expect(screen.page.get_by_label("Admin key")).to_be_visible()
            assert screen.page.evaluate("sessionStorage.length") == 0

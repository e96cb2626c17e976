import pytest
from playwright.sync_api import expect

from app.db.control import jobs
from tests.support.training import plant, retrain, train

pytestmark = pytest.mark.slow


def test_focus_scroll_and_a_press_survive_a_jobs_progress(screen, shop):
    page, database = screen.page, shop.service.database
    screen.open("versions")
    screen.press("Train now")
    cancel, progress = page.get_by_role("button", name="Cancel"), page.get_by_role("progressbar")
    for control in (cancel, progress):
        expect(control).to_be_in_viewport(ratio=1)
    with database.write() as connection:
        job = jobs.claim(connection, "fits")
    page.evaluate("scrollTo(0, 60)")
    cancel.hover()
    page.mouse.down()
    scrolled = page.evaluate("scrollY")
    for share in (0.25, 0.5):
        with database.write() as connection:
            jobs.heartbeat(connection, job, share, "fitting")
        expect(progress).to_have_js_property("value", share)
    expect(cancel).to_be_focused()
    assert page.evaluate("scrollY") == scrolled
    page.mouse.up()
    expect(screen.card("Past jobs").get_by_role("listitem").first).to_contain_text(
        f"Training {job.id}cancelled"
    )
    with database.write() as connection:
        jobs.release(connection, job)


def test_a_rollback_shows_in_another_tabs_report_and_its_downloads(screen, shop):
    newest, older = (each["version"] for each in shop.get("/models")["versions"])
    other = screen.page.context.new_page()
    other.goto(f"{screen.url}/#/evaluation")
    expect(other.get_by_text(f"Version {newest}")).to_be_visible()
    screen.open("versions")
    assert screen.fits(screen.page.get_by_role("button", name="Roll back"))
    screen.press("Roll back")
    expect(screen.text("paused by the rollback")).to_be_visible()
    expect(other.get_by_text(f"Version {older}")).to_be_visible()
    for form, ending in (("HTML", "html"), ("Markdown", "md")):
        with other.expect_download() as saved:
            other.get_by_role("button", name=f"Save as {form}").click()
        assert saved.value.suggested_filename == f"medley-report-{older}.{ending}"
        assert f"Report on version {older}" in saved.value.path().read_text()
    screen.press("Activate")
    expect(other.get_by_text(f"Version {newest}")).to_be_visible()


def test_data_that_was_held_back_goes_live_only_after_a_confirmation(screens, empty):
    plant(empty.service)
    good = train(empty.service).result["version"]
    plant(empty.service, shuffled=True)
    held = retrain(empty.service, after=3600).result["version"]
    empty.call("DELETE", "/users/0")
    for screen in screens:
        screen.open("overview")
        expect(screen.text(f"Version {held} was held back")).to_be_visible()
        screen.press("See the versions", role="link")
        expect(screen.text("is deleted by")).to_have_count(2)
        for button in ("Train now", "Activate"):
            screen.press(button)
            expect(screen.page.get_by_role("dialog")).to_contain_text("clearly under half")
            screen.audit()
            screen.confirm("Go back")
        assert (empty.get("/jobs", status="queued")["jobs"], empty.get("/models")["active"]) == ([], good)
    screen.press("Train now")
    screen.confirm("Train and go live")
    [job] = empty.run_next_jobs(screen.page)
    assert empty.get("/models")["active"] == job.result["version"]

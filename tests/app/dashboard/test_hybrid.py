import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_pin_is_previewed_first_and_shows_in_other_tabs(screen, shop):
    hybrid, report = (screen.page.context.new_page() for _ in range(2))
    hybrid.goto(f"{screen.url}/#/hybrid")
    report.goto(f"{screen.url}/#/evaluation")
    screen.open("hybrid")
    screen.page.get_by_label("Weight of popular in lists").fill("1")
    screen.page.get_by_label("Weight of ease in lists").fill("0")
    expect(screen.card("Metrics").get_by_role("row", name="nDCG").locator(".down")).to_be_visible()
    assert shop.get("/hybrid/weights")["pinned"] == []
    screen.press("Pin", screen.card("Lists"))
    expect(hybrid.get_by_label("Weight of ease in lists")).to_have_value("0")
    expect(hybrid.get_by_text("pinned", exact=True)).to_be_visible()
    expect(report.get_by_role("heading", name="Lists, with the learned weights")).to_be_visible()
    screen.press("Return to learned")
    expect(hybrid.get_by_text("pinned", exact=True)).to_have_count(0)


def test_items_that_the_user_has_had_show_their_own_weights(screen, shop):
    weights = shop.get("/hybrid/weights") | {"had_weights": {"ease": 0, "repeat": 0.8}, "had_offset": -1.25}
    screen.page.route("**/hybrid/weights", lambda route: route.fulfill(json=weights))
    screen.open("hybrid")
    for text in ("moved by -1.25", "repeat0.80"):
        expect(screen.card("Items that the user has had")).to_contain_text(text)


def test_a_mistyped_user_is_told_of_and_back_keeps_the_sliders_and_the_scroll(screen):
    page = screen.page
    screen.open("hybrid?user=nobody")
    expect(screen.card("The fallback list")).to_contain_text("Medley knows no such user")
    slider = page.get_by_label("Weight of popular in lists")
    slider.fill("0.77")
    page.get_by_label("User").fill("3")
    screen.press("Show")
    link = screen.card("The list of user 3").get_by_role("link").last
    link.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    link.click()
    expect(screen.card("Alternatives")).to_be_visible()
    assert page.evaluate("scrollY") == 0 < scrolled
    page.go_back()
    expect(slider).to_have_value("0.77")
    assert page.evaluate("scrollY") == scrolled

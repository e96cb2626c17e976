import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_the_conclusion_agrees_with_the_verdicts_and_keeps_its_digits(screen, shop):
    report = shop.get("/evaluate")
    report["ranking"]["hybrid"]["ndcg"], report["ranking"]["popular"]["ndcg"] = 0.244, 0.1
    report["differences"]["ranking"]["popular"]["ndcg"] = {"value": -0.144, "interval": [-0.2, -0.1]}
    report["ranking"]["trending"]["ndcg"] = 0.2
    report["rating"]["hybrid"]["rmse"], report["rating"]["bias"]["rmse"] = 0.9, 1.0
    report["differences"]["rating"]["bias"]["rmse"] = {"value": 0.1, "interval": [-0.01, 0.2]}
    screen.page.route("**/evaluate", lambda route: route.fulfill(json=report))
    screen.open("evaluation")
    lists, ratings = screen.page.locator(".card", has=screen.page.locator(".claim")).all()
    for words in (
        "clearly better than popular",
        "144% higher",
        "trending, at 0.2000",
        "nDCG: How near the top",
    ):
        expect(lists).to_contain_text(words)
    expect(ratings).to_contain_text("cannot be told apart from bias")
    expect(ratings).not_to_contain_text("%")
    verdict = screen.card("Models compared by RMSE").get_by_role("listitem").filter(has_text="bias")
    expect(verdict.locator(".badge")).to_have_text("unclear")
    assert screen.fits(verdict.locator(".badge"))


def test_the_saved_report_prints_its_heat_map_within_the_page(page, shop):
    page.goto(f"{shop.server.url}/evaluate?format=html")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    expect(page.locator(".heat td[title]").first).to_have_css("print-color-adjust", "exact")
    assert page.evaluate("document.documentElement.scrollWidth") == 700

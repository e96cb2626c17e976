"""The demo's shop shows every list, and its report measures them."""

import pytest

from app.reports.text import as_markdown
from app.sample import store_sample
from app.service import Service
from models.evaluation.report import with_lists
from models.evaluation.schema import Report
from models.metrics import Spread
from tests.support.databases import settings_for
from tests.support.shop import open_shop
from tests.support.training import train


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    settings = settings_for(tmp_path_factory.mktemp("demo"), None)
    with Service.open(settings) as service:
        store_sample(service.database)
        train(service)
    with open_shop(settings) as shop:
        yield shop


def families(reply):
    return {entry["family"] for entry in reply["items"]}


def test_a_camp_stove_goes_with_gas_and_is_like_other_stoves(demo):
    assert demo.get("/items/3")["title"] == "Basic camp stove"
    assert families(demo.get("/together/3", n=2, fields="family")) == {"gas cartridge"}
    assert families(demo.get("/similar/items/3", n=3, fields="family")) == {"camp stove"}


def test_the_report_sets_the_shops_lists_beside_simple_ones(demo):
    report = Report.model_validate(demo.get("/evaluate"))
    together, again = report.lists["together"], report.lists["buy_again"]
    assert together.ndcg["together"] > 3 * together.ndcg["recent bestsellers"]
    assert list(again.ndcg) == ["hybrid", "recent bestsellers", "own most bought"]
    assert again.ndcg["hybrid"] > max(again.ndcg["recent bestsellers"], again.ndcg["own most bought"])
    # Among a customer's few items the two rules are close. Among all items, their own are far ahead.
    any_item = report.lists["include_seen"].ndcg
    assert any_item["own most bought"] > any_item["recent bestsellers"] > 0
    assert len(report.lists) == 5 and all(0 < figures.spread < 1 for figures in report.lists.values())
    assert report.rating and not [note for note in report.notes if "product pages" in note]
    text = as_markdown(report)
    assert all(f"{ndcg:.4f}" in text for figures in report.lists.values() for ndcg in figures.ndcg.values())
    assert "'7' is in 90%" in with_lists(report, {}, {"similar": Spread(0.9, 7)}, str).notes[-1]


def test_the_reports_page_shows_them(demo, page):
    page.set_content(demo.client.get("/evaluate?format=html").text)
    ndcg = demo.get("/evaluate")["lists"]["buy_again"]["ndcg"]["own most bought"]
    assert f"{ndcg:.4f}" in page.locator("tr", has_text="Buy again").inner_text()

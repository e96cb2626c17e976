from datetime import UTC, datetime, timedelta

import pytest

from app.db.control.state import read_state
from app.db.reads.serving import find_revisions
from app.results.daily import daily_results
from tests.support.servers import wait_for


def test_lists_events_and_money_are_counted_by_day_and_scenario(shop):
    today = datetime.now(UTC).date()
    earlier = str(today - timedelta(3))
    [home] = {shop.recommend(user, scenario="home")["attribution"] for user in "xyz"}
    shop.post("/recommend/batch", users=["x", "y"], scenario="home")
    plain = shop.get("/similar/items/a")["attribution"]
    bought = {"user": "x", "item": "a", "event": "purchase", "attribution": home}
    rows = [
        bought | {"event": "click"},
        bought | {"event": "add_to_cart", "value": 500},
        bought | {"value": 19.99},
        bought | {"user": None, "order": "7", "value": 10},
        bought | {"quantity": -1, "value": -4.5},
        bought | {"value": 7, "timestamp": earlier},
        bought | {"value": 1000, "attribution": None},
        {"user": "y", "item": "b", "rating": 4, "attribution": plain},
    ]
    shop.post("/ratings", ratings=rows)
    shop.post("/ratings", ratings=[rows[5]])
    events = {"click": 1, "add_to_cart": 1, "purchase": 2, "return": 1}
    assert shop.get("/results")["results"] == [
        {"day": earlier, "scenario": "home", "lists": 0, "events": {"purchase": 1}, "value": 7},
        {"day": str(today), "scenario": None, "lists": 1, "events": {"rating": 1}, "value": 0},
        {"day": str(today), "scenario": "home", "lists": 5, "events": events, "value": 25.49},
    ]
    assert shop.get("/results", scenario="home", since=str(today))["total"]["value"] == 25.49
    assert shop.get("/results", until=earlier)["total"] == {"lists": 0, "events": {"purchase": 1}, "value": 7}
    metrics = shop.client.get("/metrics").text
    assert 'medley_lists_total{scenario="home"} 5.0' in metrics
    assert 'medley_attributed_events{event="purchase",scenario="home"} 3.0' in metrics
    assert 'medley_attributed_value{scenario="home"} 32.49' in metrics
    assert shop.get("/stats")["events"] == 7

    shop.call("DELETE", "/users/x")
    assert shop.get("/results", scenario="home")["total"] == {
        "lists": 5,
        "events": {"purchase": 1},
        "value": 10,
    }


@pytest.mark.parametrize(
    "attribution", ["", "from-elsewhere", "medley:\0", "medley:a b", "x" * 5000, 7, {"a": 1}]
)
def test_an_unreadable_attribution_does_not_cost_the_row(shop, attribution):
    reply = shop.post("/ratings", ratings=[{"user": "x", "item": "a", "attribution": attribution}])
    assert reply["events"]["added"] == 1
    assert shop.get("/results")["results"] == []


def test_counts_are_stored_unasked_and_change_nothing_else(shop):
    def marks():
        with shop.service.database.read() as connection:
            return read_state(connection), find_revisions(connection, ["x", "stranger"])

    def stored():
        with shop.service.database.read() as connection:
            return daily_results(connection).total.lists

    shop.rate("x", "a")
    shop.post("/experiments", name="e", scenario="home", arms={"a": {}, "b": {}})
    before = marks()
    for user in ("x", "stranger"):
        shop.recommend(user, scenario="home")
    wait_for(lambda: stored() == 2, seconds=30)
    assert marks() == before

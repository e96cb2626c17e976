import pytest

from tests.support.shop import ids
from tests.support.training import configure, retrain, train

HOME = {"n": 6, "filter": {"price": {"lt": 50}}, "exclude": ["1"], "pin": ["40"], "limit_per": {"brand": 4}}


def store(shop, **scenarios):
    return shop.call("PATCH", "/config", {"scenarios": scenarios})


def test_a_scenario_is_its_options_on_every_list_and_applies_at_once(shop):
    assert store(shop, home=HOME)["scenarios"] == {"home": HOME}
    for body in ({"user": "4"}, {}, {"items": ["3"]}, {"candidates": ["40", "41", "60", "1"]}):
        reply = shop.post("/recommend", scenario="home", **body)
        assert reply["items"] == shop.post("/recommend", **HOME, **body)["items"]
        assert reply["attribution"] != shop.post("/recommend", **body)["attribution"]
    assert shop.listed(4, scenario="home") == ids(shop.post("/recommend", user="4", **HOME))
    [batch] = shop.post("/recommend/batch", users=["4"], scenario="home")["results"]
    assert (ids(batch), batch["attribution"]) == (shop.listed(4, scenario="home"), reply["attribution"])
    for path in ("/similar/items/3", "/together/3"):
        listed = shop.get(path, scenario="home")
        assert (ids(listed)[0], len(ids(listed)), listed["attribution"]) == ("40", 6, reply["attribution"])
    store(shop, home={"n": 2})
    assert shop.listed(4, scenario="home") == shop.listed(4, n=2)


def test_the_requests_options_win_and_both_filters_apply(shop):
    store(shop, home={"n": 3, "model": "popular", "filter": {"price": {"lt": 50}}, "exclude": ["31"]})
    own = {"n": 10, "weights": {"ease": 1}, "include_seen": True}
    reply = shop.post(
        "/recommend", user="4", scenario="home", filter={"price": {"gt": 30}}, exclude=["34"], **own
    )
    expected = shop.post(
        "/recommend", user="4", filter={"price": {"gt": 30, "lt": 50}}, exclude=["31", "34"], **own
    )
    assert reply["items"] == expected["items"]
    assert [len(shop.listed(4, scenario="home", **n)) for n in ({}, {"n": 10})] == [3, 10]
    assert "scenario" in shop.get("/recommend", scenario="home", why_not="70")["why_not"]["detail"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"pin": ["nothing"]}, "'nothing'"),
        ({"limit_per": {"famly": 1}}, "'famly'"),
        ({"filter": {"prise": 1}}, "'prise'"),
        ({"boost": [{"filter": {"margn": 1}, "by": 1}]}, "'margn'"),
        ({"fields": ["colour"]}, "'colour'"),
        ({"weights": {"eese": 1}}, "'eese'"),
        ({"model": "eese"}, "'eese'"),
        ({"scenario": "home"}, "scenario"),
        ({"explore": 2}, "explore"),
    ],
)
def test_a_scenario_is_checked_when_it_is_stored(window, options, named):
    reply = window.client.patch("/config", json={"scenarios": {"home": options}})
    assert reply.status_code == 422
    assert named in reply.json()["detail"]
    assert reply.json()["field"].startswith("scenarios.home")
    assert window.get("/config")["scenarios"] == {}


def test_what_has_gone_since_a_scenario_was_stored_is_passed_over(shop):
    shop.post("/items", items=[{"item": "gift", "attributes": {"season": "winter"}}])
    seasonal = {"boost": [{"filter": {"season": "winter"}, "by": 1}], "limit_per": {"season": 1}}
    store(shop, home={"pin": ["gift"], "model": "als", "fields": ["season"], **seasonal})
    assert shop.listed(4, scenario="home")[0] == "gift"
    shop.call("DELETE", "/items/gift")
    assert shop.listed(4, scenario="home") == shop.listed(4, model="als")
    configure(shop.service, models={"ease": {"kind": "ease"}})
    train(shop.service)
    assert shop.listed(4, scenario="home") == shop.listed(4)
    shop.call("PATCH", "/config", shop.get("/config"))


def test_storing_a_scenario_starts_no_training(shop):
    store(shop, home=HOME)
    assert retrain(shop.service, after=10**6) is None


@pytest.mark.parametrize(
    "options",
    [
        {"model": "popular"},
        {"model": "together"},
        {"weights": {"taste": 1, "ease": 1}},
        {"rank_by": "rating", "model": "ease", "fields": ["predicted_rating"]},
    ],
)
def test_no_stored_scenario_breaks_a_kind_of_list(shop, options):
    store(shop, home=options)
    for path in ("/recommend/4", "/similar/items/3", "/together/3"):
        assert len(shop.get(path, scenario="home")["items"]) == 10
    for cart in (["3"], ["never stored"]):
        assert len(shop.post("/recommend", items=cart, scenario="home")["items"]) == 10


def test_a_scenarios_model_serves_the_lists_that_it_can_make(shop):
    store(shop, home={"model": "popular"}, item={"model": "content"})
    assert shop.listed(4, scenario="home") == shop.listed(4, model="popular") != shop.listed(4)
    assert shop.get("/together/3", scenario="home")["model"] == "popular"
    assert shop.get("/similar/items/3", scenario="item")["model"] == "content"


def test_candidates_all_come_back_unless_the_scenario_sets_n(shop):
    store(shop, search={"pin": ["30"]}, home={"n": 3})
    candidates = [str(item) for item in range(20, 40)]
    whole, short = (
        ids(shop.post("/recommend", user="4", candidates=candidates, scenario=name))
        for name in ("search", "home")
    )
    assert (whole[0], sorted(whole), len(short)) == ("30", candidates, 3)

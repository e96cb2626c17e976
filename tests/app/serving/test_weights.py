import pytest

from tests.support.shop import MEMBERS
from tests.support.training import configure, train


def test_pins_are_scaled_kept_apart_and_removed(shop):
    before = shop.get("/hybrid/weights")
    pinned = shop.call("PUT", "/hybrid/weights", {"rating": {"bias": 2}})
    assert (pinned["rating"], pinned["ranking"]) == ({"bias": 1, "cf": 0}, before["ranking"])
    assert shop.get("/predict", user=0, item=3) == shop.get("/predict", user=0, item=3, model="bias")

    assert shop.call("DELETE", "/hybrid/weights", blend="rating")["pinned"] == ["ranking"]
    free = shop.call("DELETE", "/hybrid/weights")
    assert (free["pinned"], free["ranking"]) == ([], free["learned"]["ranking"])
    assert sum(free["rating"].values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "body"),
        ({"rating": {"ease": 1}}, "rating.ease"),
        ({"rating": {"cf": 1}, "ranking": {"nobody": 1}}, "ranking.nobody"),
        ({"ranking": {"ease": 0}}, "ranking"),
        ({"ranking": {"ease": -1}}, "ranking.ease"),
    ],
)
def test_bad_pins_change_nothing(window, body, field):
    before = window.get("/hybrid/weights")
    reply = window.client.put("/hybrid/weights", json=body)
    assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert window.get("/hybrid/weights") == before


def test_a_pin_is_suspended_while_its_member_is_absent(shop):
    old = shop.get("/hybrid/weights")
    configure(shop.service, models={name: MEMBERS[name] for name in ("bias", "ease", "als")})
    train(shop.service)
    weights = shop.get("/hybrid/weights")
    assert (weights["pinned"], weights["rating"]) == (["ranking"], {"bias": 1})
    assert weights["suspended"] == {"rating": old["rating"]}
    shop.post(f"/models/{old['model_version']}/activate")
    assert shop.get("/hybrid/weights") == old


def test_pins_need_members(empty_shop):
    assert empty_shop.client.put("/hybrid/weights", json={"rating": {"cf": 1}}).status_code == 409
    assert empty_shop.client.post("/hybrid/preview", json={}).status_code == 409
    configure(empty_shop.service, models=MEMBERS)
    assert empty_shop.call("PUT", "/hybrid/weights", {"rating": {"cf": 1}})["suspended"] == {
        "rating": {"cf": 1}
    }


def test_a_preview_shows_what_pinning_would_do_and_changes_nothing(window):
    before = window.get("/hybrid/weights")
    preview = window.post("/hybrid/preview", rating={"bias": 1}, ranking={"bias": 1}, user=0, n=5)
    live, proposed = preview["live"], preview["proposed"]
    assert proposed["rating"]["rmse"] > live["rating"]["rmse"]
    assert proposed["ranking"]["ndcg"] < live["ranking"]["ndcg"]
    assert live["items"] == window.recommend(0, n=5)["items"]
    assert proposed["items"] == window.recommend(0, n=5, model="bias")["items"]
    assert window.get("/hybrid/weights") == before

import pytest

from tests.support.shop import ids, open_shop, stock, tastes
from tests.support.training import configure, rate, train


def test_a_prediction_follows_taste_and_lies_in_its_interval(window):
    own, other = (window.get("/predict", user=0, item=item) for item in (3, 4))
    assert (own["user"], own["item"], own["source"]) == ("0", "3", "personal")
    assert own["rating"] > other["rating"] + 0.5
    for each in (own, other):
        low, high = each["interval"]
        assert 1 <= low < each["rating"] <= high <= 5


def test_a_batch_equals_its_single_predictions(window, monkeypatch):
    monkeypatch.setattr("app.serving.answers._SLICE_ENTRIES", 4)
    pairs = [
        {"user": user, "item": item} for item in ("7", "nothing", "2") for user in ("9", "stranger", "1")
    ]
    predictions = window.post("/predict", pairs=pairs)["predictions"]
    for pair, prediction in zip(pairs, predictions, strict=True):
        single = window.get("/predict", **pair)
        assert prediction == single | {name: pytest.approx(single[name]) for name in ("rating", "interval")}
    assert [each.get("reason") for each in predictions[:4]] == [None, "unknown user", None, "unknown item"]
    assert window.post("/predict", pairs=[]) == {"predictions": []}


def test_parts_are_weight_times_each_members_prediction(window):
    reply = window.get("/predict", user=0, item=3, explain=True)
    alone = {name: window.get("/predict", user=0, item=3, model=name)["rating"] for name in ("cf", "bias")}
    assert reply["parts"] == pytest.approx({"cf": 0.7 * alone["cf"], "bias": 0.3 * alone["bias"]})
    assert sum(reply["parts"].values()) == pytest.approx(reply["rating"])


def test_a_cause_is_what_the_rating_would_lose_without_it(shop):
    reply = shop.get("/predict", user=0, item=3, explain=True)
    cause = reply["because"][0]
    shop.call("DELETE", "/ratings", user=0, item=cause["item"])
    without = shop.get("/predict", user=0, item=3)["rating"]
    assert reply["rating"] - without == pytest.approx(cause["effect"], abs=1e-4)


def test_a_model_that_only_ranks_is_refused(window):
    reply = window.client.get("/predict", params={"user": 0, "item": 3, "model": "ease"})
    assert (reply.status_code, reply.json()["field"]) == (422, "model")


def test_implicit_feedback_has_lists_but_no_ratings(sqlite_settings):
    with open_shop(sqlite_settings) as shop:
        stock(shop.service, {"ease": {"kind": "ease"}}, rated=False)
        train(shop.service)
        reply = shop.recommend(0, n=3, include_seen=True, fields="predicted_rating")
        assert (tastes(ids(reply)), reply["items"][0]["predicted_rating"]) == ({0}, None)
        refusal = shop.client.get("/predict?user=0&item=3")
        assert refusal.status_code == 409
        assert "candidates" in refusal.json()["detail"]
        assert shop.client.get("/recommend/0?rank_by=rating").status_code == 422


def test_ratings_past_the_scale_are_clipped_but_still_rank(sqlite_settings):
    with open_shop(sqlite_settings) as shop:
        configure(shop.service, models={"b": {"kind": "bias", "user_damping": 0, "item_damping": 0}})
        levels = {"low": 1, "good": 2.5, "best": 3.3}
        rate(shop.service, *((user, item, level) for user in range(20) for item, level in levels.items()))
        train(shop.service)
        shop.rate("keen", "low", rating=3.3)
        listed = shop.recommend("keen", rank_by="rating", fields="predicted_rating")["items"]
        assert [entry["item"] for entry in listed] == ["best", "good"]
        assert all(3.2999 < entry["predicted_rating"] <= 3.3 for entry in listed)

"""With no model, a new one, an old one again, and one that cannot be read."""

import shutil
import threading

from app.serving.runtime import warm_up
from tests.support.servers import wait_for
from tests.support.shop import ids, open_shop
from tests.support.training import train


def test_with_no_model_lists_are_popular_and_still_fresh(empty_shop, monkeypatch):
    monkeypatch.setattr("app.serving.state.popularity_fallback._CHEAP_SECONDS", 60)  # on a busy machine too
    shop = empty_shop
    assert shop.recommend("ann")["items"] == []
    assert shop.get("/predict", user="ann", item="a")["rating"] is None
    shop.rate("ann", "rare", "liked")
    shop.rate("bob", "liked", rating=2)

    reply = shop.recommend("cy", explain=True, diversity=0.5)
    assert (reply["source"], reply["reason"], reply["model_version"]) == ("fallback", "no model yet", None)
    assert ids(reply) == ["liked", "rare"]
    assert [ids(each) for each in shop.post("/recommend/batch", users=["ann", "bob"])["results"]] == [
        [],
        ["rare"],
    ]
    assert ids(shop.post("/recommend", items=["liked"])) == shop.listed("bob") == ["rare"]
    prediction = shop.get("/predict", user="bob", item="rare")
    assert (prediction["rating"], prediction["interval"], prediction["reason"]) == (4, [2, 5], "no model yet")
    assert (
        shop.get("/similar/items/rare")["reason"]
        == shop.get("/similar/users/ann")["reason"]
        == "no model yet"
    )


def test_the_answer_after_training_or_a_rollback_is_that_versions(shop):
    old = shop.recommend(0)
    shop.rate("new", 1, 4, 7)
    new = train(shop.service).result["version"]
    assert shop.recommend(0)["model_version"] == new
    shop.post(f"/models/{old['model_version']}/activate")
    assert shop.recommend(0) == old
    assert shop.recommend("new")["source"] == "personal"


def test_the_old_version_carries_on_while_a_slow_one_loads(shop, monkeypatch):
    old, release = shop.recommend(0)["model_version"], threading.Event()
    monkeypatch.setattr("app.serving.state.watcher._PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(
        warm_up,
        "ListOptions",
        lambda real=warm_up.ListOptions, **given: release.wait() and real(**given),
    )
    new = train(shop.service).result["version"]
    during = shop.recommend(0)["model_version"]
    release.set()
    assert during == old
    wait_for(lambda: shop.recommend(0)["model_version"] == new)


def test_an_unreadable_version_is_a_labelled_state_until_it_is_back(shop, monkeypatch, tmp_path):
    monkeypatch.setattr("app.serving.state.watcher._RETRY_SECONDS", 0)
    own = shop.listed(0, n=100)
    versions = shop.service.settings.data_dir / "versions"
    shutil.move(versions, tmp_path / "away")
    with open_shop(shop.service.settings) as other:
        reply = other.recommend(0, n=100)
        assert (reply["reason"], set(ids(reply))) == ("unreadable model", set(own))
        assert "cannot be read" in other.client.app.state.recommender.problem
        shutil.move(tmp_path / "away", versions)
        wait_for(lambda: other.listed(0, n=100) == own)


def test_an_erased_user_is_nobodys_neighbour_also_after_a_rollback(shop):
    def predictions():
        pairs = [{"user": 0, "item": item} for item in range(80)]
        return [each["rating"] for each in shop.post("/predict", pairs=pairs, model="cf")["predictions"]]

    def neighbours():
        return [each["user"] for each in shop.get("/similar/users/0", n=1000)["users"]]

    old, before, (nearest, *rest) = shop.recommend(0)["model_version"], predictions(), neighbours()
    shop.call("DELETE", f"/users/{nearest}")
    after = predictions()
    assert after != before
    assert neighbours() == rest
    assert shop.client.get(f"/similar/users/{nearest}").status_code == 404

    train(shop.service)
    shop.post(f"/models/{old}/activate")
    assert (predictions(), neighbours()) == (after, rest)

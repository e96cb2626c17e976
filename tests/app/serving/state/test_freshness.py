"""Read your writes: each change shows in the next answer, also of another worker."""

import pytest

from app.db.reads import serving
from models.registry import KINDS
from tests.support.shop import UNRATED, ids, open_shop, stock, tastes
from tests.support.training import train

SHARED_BY_ALL = {"bias", "item_mean", "normal", "popular", "trending", "rising"}


def test_another_worker_sees_every_kind_of_write(shop):
    with open_shop(shop.service.settings) as other:
        first, second, third, fourth, *_ = other.listed(0)
        assert first in ids(other.get(f"/similar/items/{fourth}", n=80))

        shop.rate(0, first)
        assert first not in other.listed(0, n=80)
        shop.call("DELETE", "/ratings", user=0, item=first)
        assert other.listed(0)[0] == first

        shop.call("PATCH", f"/items/{first}", {"hidden": True})
        shop.call("DELETE", f"/items/{second}")
        for path in ("/recommend/0", "/recommend", f"/similar/items/{fourth}"):
            assert not {first, second} & set(ids(other.get(path, n=100)))
        assert other.recommend(0, why_not=first)["why_not"]["status"] == "hidden"

        assert third in other.listed(0, filter={"price": {"lte": 100}})
        shop.call("PATCH", f"/items/{third}", {"attributes": {"price": 101}})
        assert third not in other.listed(0, filter={"price": {"lte": 100}})

        shop.call("PUT", "/hybrid/weights", {"ranking": {"bias": 1}})
        assert other.listed(0) == other.listed(0, model="bias")
        shop.call("PATCH", "/config", {"default_filter": {"price": 101}})
        assert other.listed(0) == [third]


def test_every_kind_reflects_new_ratings_without_training(sqlite_settings):
    with open_shop(sqlite_settings) as shop:
        stock(shop.service, {kind: {"kind": kind} for kind in KINDS})
        train(shop.service)
        before = {kind: shop.recommend(0, model=kind, n=81, include_seen=True) for kind in KINDS}
        for user in (0, "new"):
            shop.rate(user, *range(1, 80, 3))
            shop.rate(user, *range(0, 80, 3), rating=1)
        # Ratings are no browsing, so `visit` has nothing to read.
        for kind in KINDS.keys() - SHARED_BY_ALL - {"visit"}:
            assert shop.recommend(0, model=kind, n=81, include_seen=True) != before[kind], kind
        for kind in KINDS.keys() - {"visit"}:
            reply = shop.recommend("new", model=kind, n=81)
            assert (reply["source"], len(reply["items"])) == ("personal", 27), kind


def test_a_new_user_is_personal_after_three_ratings(shop):
    assert shop.recommend("new")["source"] == "fallback"
    shop.rate("new", 1, 4, 7)
    reply = shop.recommend("new", n=5)
    assert (reply["source"], tastes(ids(reply))) == ("personal", {1})
    liked, other = (shop.get("/predict", user="new", item=item) for item in (10, 11))
    assert liked["source"] == "personal"
    assert liked["rating"] > other["rating"]


def test_a_view_leaves_its_item_in_the_list_and_a_purchase_does_not(shop):
    first, second, *_ = shop.listed(0)
    rows = [{"user": 0, "item": first, "event": "view"}, {"user": 0, "item": second, "event": "purchase"}]
    shop.post("/ratings", ratings=rows)
    assert {first, second} & set(shop.listed(0, n=80)) == {first}


def test_a_changed_attribute_fetches_only_that_item(shop, monkeypatch):
    fetched = []

    def recording(connection, revision):
        rows = list(serving.changed_items(connection, revision))
        fetched.extend(row.id for row in rows)
        return rows

    monkeypatch.setattr("app.serving.state.watcher.changed_items", recording)
    for item in ("5", "6"):
        shop.call("PATCH", f"/items/{item}", {"attributes": {"sale": True}})
        assert item in ids(shop.get("/recommend", filter={"sale": True}))
    assert fetched == ["5", "6"]


def test_an_item_newer_than_the_version_is_usable_everywhere(shop):
    shop.call("PUT", "/items/fresh", {"title": "New", "categories": ["rock"], "attributes": {"price": 0.5}})
    whole = shop.recommend(0, n=100, explain=True, fields="predicted_rating")["items"]
    assert (whole[-1]["item"], whole[-1]["title"]) == ("fresh", "New")
    assert whole[-1]["parts"] == {"new item": whole[-1]["score"]}
    assert shop.listed(0, filter={"price": 0.5}, diversity=0.5) == ["fresh"]
    assert ids(shop.post("/recommend", user=0, candidates=["fresh", UNRATED])) == [UNRATED, "fresh"]
    assert shop.get("/predict", user=0, item="fresh")["reason"] == "unknown item"
    assert tastes(ids(shop.get("/similar/items/fresh"))) == {1}
    assert tastes(ids(shop.post("/recommend", items=["fresh"]))) == {1}

    for user in (0, "new"):
        shop.rate(user, "fresh")
        assert "fresh" not in shop.listed(user, n=100)
    assert shop.recommend("new")["reason"] == "no evidence"


def test_an_id_that_is_used_again_has_no_past(shop):
    shop.call("DELETE", "/users/0")
    shop.call("DELETE", "/items/3")
    assert shop.recommend(0)["reason"] == "unknown user"
    shop.rate(0, 1)
    shop.call("PUT", "/items/3", {"title": "Another"})
    whole = shop.recommend(0, n=100)["items"]
    assert len(whole) == 80
    assert [entry["title"] for entry in whole if entry["item"] == "3"] == ["Another"]
    assert "3" not in shop.listed(0, n=100, exclude="3")


def test_a_history_too_long_for_the_event_loop_is_read_in_a_thread(shop, monkeypatch):
    monkeypatch.setattr("app.db.core.quick._SECONDS_PER_USER", 0)
    rows = [{"user": "keen", "item": 1, "timestamp": 1_700_000_000 + second} for second in range(3000)]
    shop.post("/ratings", ratings=rows)
    assert tastes(shop.listed("keen", n=3)) == {1}


def test_awkward_ids_work_on_every_route(shop):
    awkward = ["a/b", "a b", "50%", "é", "batch", "search", "007"]
    for name in awkward:
        shop.rate(name, name, 1, 4)
    train(shop.service)
    for name in awkward:
        path = name.replace("%", "%25")
        assert (shop.recommend(name)["user"], shop.recommend(name)["source"]) == (name, "personal")
        assert name not in shop.listed(0, n=100, exclude=name)
        assert shop.get("/predict", user=name, item=name)["source"] == "personal"
        assert (
            shop.get(f"/similar/items/{path}")["item"] == shop.get(f"/similar/users/{path}")["user"] == name
        )


@pytest.mark.parametrize("name", ["%00", "a" * 256])
def test_an_impossible_id_is_refused(window, name):
    assert window.client.get(f"/recommend/{name}").status_code == 422

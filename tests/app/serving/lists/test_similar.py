import pytest

from tests.support.shop import UNRATED, ids, tastes
from tests.support.training import train


def test_similar_items_share_the_items_taste(window):
    for model in ({}, {"model": "ease"}, {"model": "als"}):
        reply = window.get("/similar/items/4", n=5, **model)
        assert (reply["source"], tastes(ids(reply))) == ("personal", {1})
        assert "4" not in ids(reply)


def test_content_follows_where_feedback_runs_out(window):
    reply = window.get("/similar/items/3", n=1000)
    scores = [entry["score"] for entry in reply["items"]]
    assert scores == sorted(scores, reverse=True)
    assert UNRATED in ids(reply)
    assert len(set(ids(reply))) == len(scores)
    pages = [window.get("/similar/items/3", n=30, offset=offset)["items"] for offset in (0, 30, 60)]
    assert [entry for page in pages for entry in page] == reply["items"]


def test_an_item_that_nobody_rated_goes_by_content_or_is_empty(shop):
    reply = shop.get(f"/similar/items/{UNRATED}")
    assert (reply["source"], reply["model"], tastes(ids(reply))) == ("fallback", "content", {0})
    shop.call("PUT", "/items/blank", {})
    reply = shop.get("/similar/items/blank")
    assert (reply["source"], reply["reason"], reply["items"]) == ("fallback", "no evidence", [])


def test_similar_items_take_filters_and_fields(window):
    listed = window.get("/similar/items/4", filter={"brand": "a"}, exclude="10", fields="brand")["items"]
    assert [entry["brand"] for entry in listed] == ["a"] * 10
    assert "10" not in [entry["item"] for entry in listed]


def test_similar_users_share_the_users_taste(window):
    users = [each["user"] for each in window.get("/similar/users/2", n=5)["users"]]
    assert (len(users), tastes(users)) == (5, {2})
    assert "2" not in users


def test_what_is_unknown_is_named(window):
    assert window.client.get("/similar/items/nothing").status_code == 404
    assert window.client.get("/similar/users/nobody").status_code == 404
    assert window.client.get("/similar/items/4?model=bias").json()["field"] == "model"


def test_weights_share_the_score_between_taste_and_content(window):
    alone = {
        name: {e["item"]: e["score"] for e in window.get("/similar/items/4", model=name, n=100)["items"]}
        for name in ("taste", "content")
    }
    reply = window.get("/similar/items/4", weights='{"taste": 1, "content": 3}', explain=True, n=3)
    assert (reply["model"], len(reply["items"])) == ("taste + content", 3)
    for entry in reply["items"]:
        shares = {
            "taste": alone["taste"][entry["item"]] / 4,
            "content": alone["content"][entry["item"]] * 3 / 4,
        }
        assert entry["parts"] == pytest.approx(shares)
        assert entry["score"] == pytest.approx(sum(shares.values()))
    assert window.get("/similar/items/4", model="content")["source"] == "personal"
    assert "4" not in ids(window.get("/similar/items/4", pin="4"))


def test_an_item_with_one_buyer_and_no_description_is_like_what_else_they_chose(shop):
    shop.rate("1", "rare")
    train(shop.service)
    reply = shop.get("/similar/items/rare", n=3)
    assert (reply["source"], tastes(ids(reply))) == ("personal", {1})

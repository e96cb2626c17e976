import pytest

from tests.support.shop import ids, stock
from tests.support.training import train


def test_all_candidates_come_back_in_the_order_of_the_whole_list(window):
    bought = [row["item"] for row in window.get("/ratings", user="0")["ratings"][:5]]
    candidates = [*window.listed(0, n=40)[::-1][:9], *bought]
    whole = window.recommend(0, n=1000, include_seen=True)["items"]
    wanted = [entry for entry in whole if entry["item"] in candidates]
    assert window.post("/recommend", user=0, candidates=candidates)["items"] == wanted and len(wanted) == 14
    assert window.post("/recommend", user=0, candidates=candidates, n=3)["items"] == wanted[:3]
    unseen = window.post("/recommend", user=0, candidates=candidates, include_seen=False)
    assert set(ids(unseen)) == set(candidates[:9])
    [batched] = window.post("/recommend/batch", users=[0], candidates=candidates)["results"]
    assert ids(batched) == [entry["item"] for entry in wanted[:10]]
    assert window.post("/recommend", user=0, candidates=[])["items"] == []


def test_unknown_candidates_come_last_and_pages_join(window):
    candidates = ["x", "1", "y", "2", "z", "3", "x"]
    reply = window.post("/recommend", user=0, candidates=candidates, fields=["price"])
    assert ids(reply)[3:] == reply["unknown_items"] == ["x", "y", "z"]
    assert reply["items"][3] == {
        "item": "x",
        "score": reply["items"][2]["score"],
        "title": None,
        "price": None,
    }
    pages = [
        window.post("/recommend", user=0, candidates=candidates, fields=["price"], n=2, offset=offset)[
            "items"
        ]
        for offset in (0, 2, 4, 6)
    ]
    assert [entry for page in pages for entry in page] == reply["items"]
    [batched] = window.post("/recommend/batch", users=[0], candidates=candidates)["results"]
    assert ids(batched) == ids(reply)


@pytest.mark.parametrize("rejection", [{"event": "dislike"}, {"rating": 1}, {"quantity": -1}])
def test_what_the_user_rejected_comes_last(shop, rejection):
    shop.rate("new", "0", "3", "6")
    shop.post("/ratings", ratings=[{"user": "new", "item": "9", "event": "purchase"}])
    shop.post("/ratings", ratings=[{"user": "new", "item": "9"} | rejection])
    listed = shop.post("/recommend", user="new", candidates=["9", "1", "2", "12"], explain=True)["items"]
    last = listed[-1]
    assert (last["item"], last["parts"], last["because"]) == (
        "9",
        {"disliked or returned": last["score"]},
        [],
    )


def test_a_user_with_only_dislikes_gets_the_favourites_also_with_what_they_have_seen(empty_shop):
    """With repeats, the blend lifts what a user has had. That alone must not make a list personal."""
    stock(empty_shop.service, None, rated=False)
    again = [{"user": user, "item": "1", "timestamp": day * 1e7} for user in range(150) for day in (169, 170)]
    empty_shop.post("/ratings", ratings=again)
    train(empty_shop.service)
    empty_shop.post("/ratings", ratings=[{"user": "new", "item": "79", "event": "dislike"}])
    reply = empty_shop.recommend("new", include_seen=True, exclude="79")
    assert (reply["source"], ids(reply)) == ("fallback", empty_shop.listed("nobody", exclude="79"))
    # Nor does a member that is the same for everyone.
    reply = empty_shop.post("/recommend", user="new", weights={"ease": 1, "trending": 1})
    assert (reply["source"], reply["reason"]) == ("fallback", "no evidence")


def test_filters_and_hiding_still_apply(shop):
    shop.post("/items", items=[{"item": "2", "hidden": True}])
    candidates = ["x", "y", "1", "2", "4"]
    assert ids(shop.post("/recommend", user=0, candidates=candidates, filter={"brand": "a"})) == ["4"]
    assert ids(shop.post("/recommend", user=0, candidates=candidates, exclude=["x", "1"])) == ["4", "y"]


def test_there_may_be_more_candidates_than_a_page_holds(window):
    candidates = [str(item) for item in range(1500)]
    assert sorted(ids(window.post("/recommend", candidates=candidates))) == sorted(candidates)

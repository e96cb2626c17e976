import pytest

from tests.support.shop import UNRATED, ids, tastes


@pytest.mark.parametrize("user", ["0", "stranger"])
def test_a_visit_counts_as_if_it_were_stored(shop, user):
    own = shop.get("/ratings", user="0")["ratings"][0]["item"]
    visit = [{"item": item, "rating": 5} for item in ("1", "4", "7")]
    visit += [{"item": own, "rating": 5}, {"item": own, "rating": 1}, {"item": UNRATED, "event": "view"}]
    before = shop.recommend(user)
    tried = shop.post("/recommend", user=user, ratings=visit, n=80)
    assert shop.recommend(user) == before

    shop.post("/ratings", ratings=[{"user": user, **row} for row in visit])
    stored = shop.recommend(user, n=80)
    assert (tried["source"], ids(tried)) == ("personal", ids(stored))
    assert UNRATED in ids(tried)


def test_a_visit_obeys_the_scale(shop):
    shop.call("PATCH", "/config", {"rating_scale": [1, 5]})
    reply = shop.client.post("/recommend", json={"ratings": [{"item": "1", "rating": 9}]})
    assert (reply.status_code, reply.json()["field"]) == (422, "ratings[0].rating")


def test_a_cart_drives_the_list_and_stays_out_of_it(window):
    cart = ["1", "4", "7"]
    reply = window.post("/recommend", user="0", items=cart, n=3, include_seen=True, explain=True)
    assert (reply["source"], tastes(ids(reply))) == ("personal", {1})
    assert {cause["item"] for cause in reply["items"][0]["because"]} <= set(cart)
    whole = ids(window.post("/recommend", user="0", items=cart, n=1000))
    assert set(whole) == set(window.listed(0, n=1000)) - set(cart)


def test_a_cart_that_nobody_has_chosen_goes_by_content(window):
    reply = window.post("/recommend", items=[UNRATED])
    assert (reply["source"], reply["reason"], tastes(ids(reply))) == ("fallback", "no evidence", {0})

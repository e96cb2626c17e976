from itertools import product

import pytest

from tests.support.shop import UNRATED, ids, tastes
from tests.support.training import configure, train

DAY = 86_400


def groceries(form):
    """40 users buy bananas. 10 of them buy cake mix in another order, and 6 of those frosting with it."""
    orders = [(user, 1, ["bananas"]) for user in range(40)]
    orders += [(user, 2, ["cake mix", "frosting"][: 1 + (user < 6)]) for user in range(10)]
    for user, day, items in orders:
        for place, item in enumerate(items):
            at = 1_700_000_000 + day * DAY + user
            row = {"user": user, "item": item, "event": "purchase"}
            yield (
                row
                | {
                    "orders": {"order": f"{user}-{day}"},
                    "moments": {"timestamp": at},
                    "minutes apart": {"timestamp": at + 60 * place},
                    "guests": {"order": f"{user}-{day}", "user": user if day == 1 else None},
                }[form]
            )


def trained(shop, rows, items=()):
    configure(shop.service, models={"popular": {"kind": "popular"}})
    if items:
        shop.post("/items", items=items)
    shop.post("/ratings", ratings=list(rows))
    train(shop.service)
    return shop


@pytest.mark.parametrize("form", ["orders", "moments", "minutes apart", "guests"])
def test_frosting_leads_for_cake_mix_whatever_the_members(empty_shop, form):
    shop = trained(empty_shop, groceries(form))
    page, cart = shop.get("/together/cake mix"), shop.post("/recommend", items=["cake mix"])
    assert (page["source"], page["model"], ids(page)) == ("personal", "together", ["frosting", "bananas"])
    assert cart["items"] == page["items"]


def test_each_item_of_a_cart_is_named_for_what_it_brings(empty_shop):
    teas = [{"order": f"t{k}", "item": item} for k in range(5) for item in ("teapot", "tea")]
    shop = trained(empty_shop, [*groceries("orders"), *teas])
    listed = shop.post("/recommend", items=["teapot", "cake mix"], explain=True)["items"]
    causes = {entry["item"]: [cause["item"] for cause in entry["because"]] for entry in listed[:2]}
    assert causes == {"frosting": ["cake mix"], "tea": ["teapot"]}
    assert all(entry["parts"] == {"together": pytest.approx(entry["score"])} for entry in listed)


def test_an_item_that_nobody_has_bought_goes_with_what_its_lookalikes_do(empty_shop):
    items = [{"item": item, "categories": ["baking mixes"]} for item in ("cake mix", "muffin mix")]
    shop = trained(empty_shop, groceries("orders"), items)
    shop.post("/items", items=[{"item": "new mix", "categories": ["baking mixes"]}, {"item": "blank"}])
    for item in ("muffin mix", "new mix"):
        reply = shop.get(f"/together/{item}", explain=True)
        assert (reply["source"], reply["reason"], ids(reply)[0]) == ("fallback", "no evidence", "frosting")
        assert reply["items"][0]["because"][0]["item"] == item
    reply = shop.get("/together/blank")
    assert (reply["source"], ids(reply)[0]) == ("fallback", "bananas")


@pytest.mark.parametrize(("several_at_once", "leader"), [(True, "gel"), (False, "comb")])
def test_a_rare_item_leans_on_its_description_and_not_on_one_odd_order(empty_shop, several_at_once, leader):
    """Its lookalikes are listed only in a shop where people buy such items together."""
    kinds = ("gel", "comb", "tea", "pot", "pen", "ink", "saw", "nail")
    items = [{"item": f"{kind} {n}", "categories": [kind]} for kind in kinds for n in range(7)]
    orders = [["gel 6", "craft magazine"]]
    for n, place in product(range(30), range(0, len(kinds), 2)):
        first, second = kinds[place : place + 2]
        partner = f"{second} {n // 5}"
        orders += [[f"{first} {n % 6}", f"{first} {(n + 1) % 6}" if several_at_once else partner]]
    rows = [{"order": number, "item": item} for number, order in enumerate(orders) for item in order]
    listed = ids(trained(empty_shop, rows, items).get("/together/gel 6", n=3))
    assert {item.split()[0] for item in listed} == {leader}


def test_what_a_guest_sent_back_goes_with_nothing(empty_shop):
    lines = [("kite", 1), ("string", 1), ("anvil", 1), ("anvil", -1)]
    rows = [{"order": k, "item": item, "quantity": count} for k in range(9) for item, count in lines]
    assert trained(empty_shop, rows).get("/together/anvil")["reason"] == "no evidence"


def test_before_any_training_it_is_a_labelled_fallback(empty_shop):
    empty_shop.post("/ratings", ratings=list(groceries("orders")))
    reply = empty_shop.get("/together/cake mix")
    assert (reply["reason"], ids(reply)) == ("no model yet", ["bananas", "frosting"])
    assert empty_shop.client.get("/together/nothing").status_code == 404


def test_it_takes_the_options_of_every_list(window):
    assert tastes(ids(window.get("/together/4", n=3))) == {1}
    reply = window.get("/together/4", filter={"brand": "a"}, pin=["4", "2"], fields="brand", why_not="4")
    assert ids(reply)[0] == "2" and {entry["brand"] for entry in reply["items"]} == {"a"}
    assert reply["why_not"]["status"] == "excluded"
    assert ids(window.get("/together/4", model="together")) == ids(window.get("/together/4"))
    assert ids(window.get(f"/together/{UNRATED}", model="popular")) == ids(
        window.get("/recommend", model="popular")
    )


def test_weights_are_shares_of_the_orders_and_of_members(window):
    [alone] = window.get("/together/4", n=1)["items"]
    mixed = window.get("/together/4", n=100, explain=True, weights='{"together": 3, "ease": 1}')
    [parts] = [entry["parts"] for entry in mixed["items"] if entry["item"] == alone["item"]]
    assert parts["together"] == pytest.approx(0.75 * alone["score"]) and parts["ease"] > 0
    assert window.client.get("/together/4", params={"weights": '{"no": 1}'}).json()["field"] == "weights"

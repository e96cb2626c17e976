import pytest

from tests.support.shop import open_shop
from tests.support.training import configure, train

PATHS = (
    "/recommend/a?explain=true&diversity=1&include_seen=true&why_not=x&fields=predicted_rating",
    "/recommend/a?rank_by=rating&explain=true&include_seen=true",
    "/recommend?explain=true",
    "/predict?user=a&item=x&explain=true",
    "/similar/users/a",
    "/hybrid/weights",
)


@pytest.mark.parametrize(
    ("ratings", "configuration"),
    [
        ("ax", {}),
        ("ax ay bx by cz", {"feedback": "recency"}),
        ("ax ay bx cz", {"models": {"only": {"kind": "ease"}}}),
    ],
)
def test_every_route_answers_in_numbers_from_next_to_nothing(sqlite_settings, ratings, configuration):
    with open_shop(sqlite_settings) as shop:

        def ask_everything():
            replies = [shop.client.get(path) for path in PATHS]
            replies.append(shop.client.post("/recommend", json={"items": ["x"], "explain": True}))
            replies.append(shop.client.post("/hybrid/preview", json={"user": "a"}))
            for reply in replies:
                assert reply.status_code == 200, reply.text
                # NaN is written as null.
                assert '"score":null' not in reply.text
            assert replies[3].json()["rating"] is not None

        configure(shop.service, **configuration)
        for user, item in ratings.split():
            shop.rate(user, item, rating=3)
        train(shop.service)
        assert shop.get("/similar/items/x")["item"] == "x"
        ask_everything()
        shop.call("DELETE", "/items/x")
        ask_everything()


def test_a_shop_that_has_only_guests_learns_what_sells_and_what_goes_together(empty_shop):
    orders = [["tea", "pot"]] * 12 + [["saw", "nails"]] * 8 + [["tea"]] * 3
    lines = [{"order": order, "item": item} for order, items in enumerate(orders) for item in items]
    empty_shop.post("/ratings", ratings=lines)
    train(empty_shop.service)
    assert empty_shop.listed("anyone", n=2) == ["tea", "pot"]
    assert empty_shop.get("/together/saw")["items"][0]["item"] == "nails"


def test_guests_orders_are_measured_and_counted_and_have_a_trend(empty_shop):
    """Sledges sold for most of the year, and kites lately."""
    orders = [["sledge", "rope"] if day < 200 else ["kite", "string"] for day in range(300)]
    lines = [
        {"order": day, "item": item, "timestamp": 1_700_000_000 + day * 86_400}
        for day, items in enumerate(orders)
        for item in items
    ]
    empty_shop.post("/ratings", ratings=lines)
    assert train(empty_shop.service).result["rows"] == 600
    assert set(empty_shop.listed("anyone", n=2, model="trending")) == {"kite", "string"}
    report = empty_shop.get("/evaluate")
    assert report["data"]["guest_orders"] == 300
    assert (report["lists"]["together"]["cases"], report["lists"]["together"]["ndcg"]["together"]) == (30, 1)

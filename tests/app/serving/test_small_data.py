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

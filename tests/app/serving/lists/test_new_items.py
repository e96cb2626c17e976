"""Items without feedback, stored before training or after it."""

import pytest

from app.db.control.state import set_pins
from tests.support.shop import GENRES, MEMBERS, UNRATED, ids, stock
from tests.support.training import train

JAZZ_FAN, ROCK_FAN = 0, 1


@pytest.fixture
def shop(empty_shop):
    """`content` is a member, and has no weight."""
    stock(empty_shop.service, {**MEMBERS, "content": {"kind": "content"}})
    train(empty_shop.service)
    with empty_shop.service.database.write() as connection:
        set_pins(connection, {"ranking": {"ease": 0.5, "als": 0.5}})
    return empty_shop


def add(shop, item, description):
    shop.call("PUT", f"/items/{item}", {"description": description})


def test_content_orders_them_as_soon_as_they_are_stored_or_changed(shop):
    def first(user):
        return ids(shop.post("/recommend", user=user, candidates=["a", "b", "bare"]))[0]

    add(shop, "a", "rock album")
    add(shop, "b", "jazz album")
    shop.call("PUT", "/items/bare", {})
    assert (first(JAZZ_FAN), first(ROCK_FAN)) == ("b", "a")
    *_, lowest, bare = (item for item in shop.listed(JAZZ_FAN, n=100) if item != "a")
    assert (lowest.isdigit(), bare) == (True, "bare")
    add(shop, "a", "jazz album")
    add(shop, "b", "rock album")
    assert (first(JAZZ_FAN), first(ROCK_FAN)) == ("a", "b")

    # An item that the version has is read anew too, and scores as a newer one with the same words does.
    shop.call("PUT", f"/items/{UNRATED}", {"title": "rock album"})
    same = shop.post("/recommend", user=ROCK_FAN, candidates=[UNRATED, "b"])["items"]
    assert same[0]["score"] == pytest.approx(same[1]["score"], abs=0.5)
    assert min(entry["score"] for entry in same) > 0
    assert ids(shop.get("/similar/items/b"))[0] == UNRATED


def test_they_reach_a_list_without_flooding_it_and_are_explained(shop):
    for number in range(60):
        genre = GENRES[number % 2]
        shop.call("PUT", f"/items/new{number}", {"title": genre, "categories": [genre]})
    listed = shop.recommend(JAZZ_FAN, n=20, explain=True)["items"]
    new = [entry for entry in listed if not entry["item"].isdigit()]
    assert 1 <= len(new) <= 5
    for entry in new:
        assert entry["title"].startswith("jazz")
        assert entry["parts"] == {"content": entry["score"]}
        assert entry["because"]
        assert all(cause["title"].startswith("jazz") for cause in entry["because"])
    assert all(item.isdigit() for item in shop.listed(JAZZ_FAN, model="ease"))
    assert all(item.isdigit() for item in shop.listed("stranger"))

import numpy as np
import pytest

from tests.support.planted import planted
from tests.support.shop import GENRES, N_ITEMS, PINS, UNRATED, ids, tastes


def rated_by(user):
    interactions = planted(n_users=150).interactions
    return set(map(str, interactions.items[interactions.users == user]))


def test_groups_of_opposite_taste_get_different_lists(window):
    for user in range(3):
        reply = window.recommend(user, n=3)
        assert (reply["user"], reply["source"]) == (str(user), "personal")
        assert tastes(ids(reply)) == {user}
        assert [entry["title"].split()[0] for entry in reply["items"]] == [GENRES[user]] * 3


def test_a_list_holds_every_unseen_item_in_order_of_score(window):
    reply = window.recommend(0, n=1000)
    assert set(ids(reply)) == {UNRATED, *map(str, range(N_ITEMS))} - rated_by(0)
    scores = [entry["score"] for entry in reply["items"]]
    assert scores == sorted(scores, reverse=True)
    assert set(window.listed(0, n=1000, include_seen=True)) >= rated_by(0)


def test_strangers_get_the_favourites_with_the_reason(window):
    visitor, stranger = window.get("/recommend"), window.recommend("stranger", model="ease")
    assert (visitor["user"], visitor["source"], visitor["reason"]) == (None, "fallback", "unknown user")
    assert stranger == {**visitor, "user": "stranger"}
    interactions = planted(n_users=150).interactions
    assert int(ids(visitor)[0]) == np.bincount(interactions.items[interactions.values >= 4]).argmax()


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"filter": {"price": {"lte": 50}}}, lambda i: i <= 50),
        (
            {"filter": {"price": {"gt": 9, "lt": 30, "ne": [11, 12]}}},
            lambda i: 9 < i < 30 and i not in (11, 12),
        ),
        ({"filter": {"brand": ["a", "z"], "in_stock": True}}, lambda i: i % 2 == 0 and i % 5),
        ({"filter": {"price": [7, "8"]}}, lambda i: i in (7, 8)),
        ({"category": ["rock", "folk"], "exclude": ["1", "2", "nothing"]}, lambda i: i % 3 and i > 2),
        ({"filter": {"categories": {"ne": "jazz"}}}, lambda i: i % 3),
        ({"category": "polka"}, lambda i: False),
    ],
)
def test_filters_apply_before_the_cut_and_change_no_score(window, options, holds):
    whole = window.recommend(4, n=1000, include_seen=True)["items"]
    expected = [entry for entry in whole if entry["item"] != UNRATED and holds(int(entry["item"]))]
    assert window.recommend(4, n=12, include_seen=True, **options)["items"] == expected[:12]


@pytest.mark.parametrize("diversity", [0, 0.7])
def test_pages_join(window, monkeypatch, diversity):
    monkeypatch.setattr("models.pipeline.stages.POOL", 20)
    pages = [window.listed(1, n=7, offset=offset, diversity=diversity) for offset in range(0, 70, 7)]
    whole = window.listed(1, n=1000, diversity=diversity)
    assert [item for page in pages for item in page] == whole
    assert sorted(whole) == sorted(window.listed(1, n=1000))


def test_diversity_spreads_a_list(window):
    plain, diverse = window.listed(0, n=3), window.listed(0, n=3, diversity=0.8)
    assert diverse[0] == plain[0]
    assert (len(tastes(plain)), len(tastes(set(diverse) - {UNRATED}))) == (1, 3)


def test_fields_are_added_to_each_entry(window):
    [entry] = window.recommend(0, n=1, fields=["price", "categories", "predicted_rating", "title"])["items"]
    assert (entry["price"], entry["categories"]) == (int(entry["item"]), ["jazz"])
    assert entry["predicted_rating"] == window.get("/predict", user=0, item=entry["item"])["rating"]


def test_rank_by_rating_follows_the_predictions(window):
    listed = window.recommend(2, n=30, rank_by="rating", fields="predicted_rating", model="cf")["items"]
    assert [entry["predicted_rating"] for entry in listed] == pytest.approx(
        np.clip([entry["score"] for entry in listed], 1, 5), abs=1e-4
    )


@pytest.mark.parametrize("rank_by", ["ranking", "rating"])
def test_parts_sum_to_the_score_and_causes_are_the_users_own(window, rank_by):
    explained = window.recommend(0, n=3, explain=True, rank_by=rank_by)
    assert ids(explained) == window.listed(0, n=3, rank_by=rank_by)
    for entry in explained["items"]:
        assert entry["parts"].keys() == PINS[rank_by].keys()
        assert sum(entry["parts"].values()) == pytest.approx(entry["score"], abs=1e-4)
        causes = [cause["item"] for cause in entry["because"]]
        assert set(causes) <= rated_by(0)
        assert tastes(causes[:1]) == {0}


def test_a_fallback_is_explained_too(window):
    [entry] = window.get("/recommend", n=1, explain=True)["items"]
    assert (entry["parts"], entry["because"]) == ({"popular": entry["score"]}, [])


def test_why_not_names_the_rule_or_the_rank(window):
    def status(item, **options):
        return window.recommend(0, why_not=item, **options)["why_not"]["status"]

    whole = window.listed(0, n=1000)
    assert status("nothing") == "unknown"
    assert status(min(rated_by(0))) == "seen"
    assert status(whole[0], filter={"price": -1}) == status(whole[0], category="rock") == "filtered"
    assert status(whole[0], exclude=whole[0]) == "excluded"
    assert (status(whole[9]), status(whole[10])) == ("listed", "ranked")
    for diversity in (0, 0.6):
        item = window.listed(0, n=1000, diversity=diversity)[17]
        assert window.recommend(0, why_not=item, diversity=diversity)["why_not"]["rank"] == 18


def test_a_batch_equals_its_single_lists(shop):
    shop.rate("full", UNRATED, *range(N_ITEMS))
    shop.rate(3, 1, 4)
    users = ["stranger", "3", "full", *map(str, range(40)), "3"]
    results = shop.post("/recommend/batch", users=users, n=4, filter={"in_stock": True})["results"]
    singles = [shop.recommend(user, n=4, filter={"in_stock": True}) for user in users]
    assert [(each["user"], each["source"], ids(each)) for each in results] == [
        (each["user"], each["source"], ids(each)) for each in singles
    ]
    assert results[2]["items"] == []
    assert shop.post("/recommend/batch", users=[]) == {"results": []}


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("n=0", "n"),
        ("n=1001", "n"),
        ("n=1&n=2", "n"),
        ("diversity=nan", "diversity"),
        ("limit=5", "limit"),
        ("model=nobody", "model"),
        ("model=ease&rank_by=rating", "model"),
        ("fields=prize", "fields"),
        ("filter=cheap", "filter"),
        ('filter={"prize":1}', "filter"),
        ('filter={"price":{"under":1}}', "filter.price"),
    ],
)
def test_a_bad_query_is_refused_by_name(window, query, field):
    reply = window.client.get(f"/recommend/1?{query}")
    assert (reply.status_code, reply.json()["field"]) == (422, field)


def test_a_batch_past_its_limit_is_refused(window):
    reply = window.client.post("/recommend/batch", json={"users": ["1"] * 201, "n": 1000})
    assert reply.status_code == 422
    assert "split the batch" in reply.json()["detail"]

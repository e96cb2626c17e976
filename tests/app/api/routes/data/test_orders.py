"""Posted rows: their times, their repeats, and the fields of an order."""

import time

from tests.app.api.routes.data.test_ratings import listed, post


def test_an_event_that_lies_ahead_is_still_one_event(client):
    ahead = time.time() + 2
    assert [post(client, {"timestamp": ahead})["events"]["added"] for _ in range(3)] == [1, 0, 0]
    assert post(client, *({"timestamp": ahead + 60 * n} for n in (1, 2, 3)))["events"]["added"] == 3


def test_the_newer_of_two_future_ratings_wins_until_one_comes_without_a_time(client):
    newer, older = {"rating": 5, "timestamp": time.time() + 900}, {"rating": 1, "timestamp": time.time() + 60}
    post(client, newer, older)
    assert [row["rating"] for row in listed(client)] == [5]
    assert post(client, {"rating": 3}, older)["ratings"]["replaced"] == 1
    post(client, newer)
    assert [row["rating"] for row in listed(client)] == [3]


def test_repeats_without_a_time_all_count(client):
    assert [post(client, *[{"event": "view"}] * 5)["events"]["added"] for _ in range(2)] == [5, 5]
    assert client.get("/stats").json()["events_by_name"] == {"view": 10}


def test_details_fill_in_a_stored_event_and_a_later_rating_starts_without_them(client):
    def details():
        return [
            tuple(row[name] for name in ("order", "quantity", "value", "attribution"))
            for row in listed(client)
        ]

    post(client, {"timestamp": 9, "attribution": "home"}, {"rating": 4, "attribution": "mail"})
    assert post(client, {"timestamp": 9, "order": 7, "quantity": 2, "value": 5.5})["events"]["replaced"] == 1
    assert post(client, {"timestamp": 9})["events"]["unchanged"] == 1
    assert details() == [(None, None, None, "mail"), ("7", 2, 5.5, "home")]
    post(client, {"rating": 2})
    assert details()[0] == (None,) * 4


def test_a_negative_quantity_is_a_return_and_a_bad_attribution_costs_no_row(client):
    post(client, {"event": "purchase", "quantity": -2, "attribution": ["?"]})
    post(client, {"quantity": -1, "timestamp": 9, "attribution": "x" * 5000})
    found = [(row["event"], row["quantity"], row["attribution"]) for row in listed(client)]
    assert found == [("return", 1, None), ("return", 2, None)]


def test_guests_lines_are_counted_listed_and_deleted(client):
    post(client, *({"user": None, "order": order, "item": item} for order in "AB" for item in "aab"))
    stats = client.get("/stats").json()
    assert (stats["users"], stats["events"], stats["guest_lines"]) == (0, 6, 6)
    assert client.delete("/ratings?order=A&item=a").json() == {"ratings": 0, "events": 2}
    client.delete("/items/b")
    assert [(row["user"], row["order"]) for row in listed(client)] == [(None, "B")] * 2
    assert client.get("/stats").json()["guest_lines"] == 2
    for row in ({"item": "a"}, {"item": "a", "order": "A", "rating": 5}):
        assert client.post("/ratings", json={"ratings": [row]}).json()["field"] == "ratings[0].user"


def merge(client, source, target):
    return client.post("/users/merge", json={"source": source, "target": target})


def test_a_merge_moves_everything_and_removes_the_source(client):
    both = [{"event": "view", "timestamp": 9}] * 2
    post(client, *both, {"rating": 1, "timestamp": 9}, {"item": "b", "rating": 1})
    theirs = [*both, {"rating": 5}, {"item": "b", "rating": 5, "timestamp": 9}, {"item": "c", "order": "A"}]
    post(client, *(row | {"user": "visit"} for row in theirs))
    client.patch("/users/ann", json={"attributes": {"size": 1}})
    client.patch("/users/visit", json={"attributes": {"size": 2, "from": "mail"}, "reputation": 3})
    edges = [("visit", "ann", 1), ("visit", "bob", 2), ("ann", "bob", 3), ("bob", "visit", 4)]
    client.post("/trust", json={"edges": [{"source": s, "target": t, "weight": w} for s, t, w in edges]})

    assert merge(client, "visit", "ann").json() == {"ratings": 2, "events": 3, "trust": 3}
    assert [(row["user"], row["item"], row["rating"], row["order"]) for row in listed(client)] == [
        ("ann", "a", 5, None),
        *[("ann", "a", None, None)] * 4,
        ("ann", "b", 1, None),
        ("ann", "c", None, "A"),
    ]
    ann, stats = client.get("/users/ann").json(), client.get("/stats").json()
    assert (ann["attributes"], ann["reputation"]) == ({"size": 1, "from": "mail"}, 3)
    assert [tuple(edge.values()) for edge in client.get("/trust").json()["edges"]] == [
        ("ann", "bob", 3),
        ("bob", "ann", 4),
    ]
    assert (stats["users"], stats["ratings"], stats["events"]) == (2, 2, 5)


def test_a_merge_that_is_refused_changes_nothing(client):
    post(client, {})
    for user in ("ann", "bob"):
        client.put(f"/users/{user}", json={"attributes": {f"{user}{n}": n for n in range(600)}})
    refused = [("ann", "ann"), ("nobody", "new"), ("ann", "bob")]
    assert [merge(client, *pair).status_code for pair in refused] == [422, 404, 422]
    assert ([row["user"] for row in listed(client)], client.get("/stats").json()["users"]) == (["ann"], 2)

import json
from datetime import UTC, datetime, timedelta

import pytest


def post(client, *rows):
    reply = client.post("/ratings", json={"ratings": [{"user": "ann", "item": "a", **row} for row in rows]})
    assert reply.status_code == 200, reply.text
    return reply.json()


def listed(client, **query):
    return client.get("/ratings", params=query).json()["ratings"]


def test_a_number_is_the_same_id_as_its_text(client):
    post(client, {"user": 42, "rating": 1}, {"user": "007", "rating": 2}, {"user": "7", "rating": 3})
    counts = post(client, {"user": "42", "rating": 0})
    assert counts["ratings"] == {"added": 0, "replaced": 1, "unchanged": 0}
    assert [(row["user"], row["rating"]) for row in listed(client)] == [("42", 0), ("007", 2), ("7", 3)]


def test_the_latest_rating_stays_whatever_the_order_and_events_leave_it_alone(client):
    early, late = {"rating": 2, "timestamp": "2024-01-01T00:00:00Z"}, {"rating": 5, "timestamp": "2024-02-01"}
    post(client, late, early)
    assert post(client, early)["ratings"]["unchanged"] == 1
    post(client, {"event": "view"}, {})
    assert [(row["rating"], row["event"]) for row in listed(client)] == [
        (5, None),
        (None, "interaction"),
        (None, "view"),
    ]


def test_repeat_purchases_count_but_a_resent_one_does_not(client):
    purchases = [{"event": "purchase", "timestamp": f"2024-03-0{day}"} for day in (1, 2, 3)]
    assert post(client, *purchases)["events"]["added"] == 3
    assert post(client, *purchases)["events"] == {"added": 0, "replaced": 0, "unchanged": 3}


def test_every_form_of_a_time_is_the_same_moment(client):
    forms = [
        1_700_000_000,
        1_700_000_000_000,
        "1700000000",
        "2023-11-14T22:13:20",
        "2023-11-15T00:13:20+02:00",
    ]
    for form in forms:
        post(client, {"timestamp": form})
    assert [row["timestamp"] for row in listed(client)] == ["2023-11-14T22:13:20Z"]


def test_rows_without_a_time_share_the_present(client):
    started = datetime.now(UTC)
    post(client, {"item": "a"}, {"item": "b"})
    times = [datetime.fromisoformat(row["timestamp"]) for row in listed(client)]
    assert started <= times[0] == times[1] <= datetime.now(UTC)


def test_a_bad_row_is_named_and_nothing_is_stored(client):
    client.patch("/config", json={"rating_scale": [1, 5]})
    too_late = (datetime.now(UTC) + timedelta(hours=25)).isoformat()
    bad = {
        "user": ["..", "a/../b", "./a", "a\0", "a\n", "\ud800", "", "x" * 256, 42.0, True, None, ["a"]],
        "rating": [float("nan"), float("inf"), 1.1e9, "inf", "good", True, 0.99, 6],
        "timestamp": [too_late, "20240131", "soon", 1e30, float("nan"), True, "0001-01-01T00:00:00+05:00"],
        "event": ["", "a\tb"],
        "order": ["", 1.5],
        "quantity": ["2", True, float("inf")],
        "value": ["9 EUR", float("nan")],
        "score": [3],
    }
    for field, values in bad.items():
        for value in values:
            rows = [{"user": "ann", "item": "a"}, {"user": "bob", "item": "b", field: value}]
            body = json.dumps({"ratings": rows})
            reply = client.post("/ratings", content=body, headers={"Content-Type": "application/json"})
            assert (reply.status_code, reply.json().get("field")) == (422, f"ratings[1].{field}"), value
    stats = client.get("/stats").json()
    assert stats["users"] == stats["items"] == stats["events"] == 0


def test_a_batch_holds_up_to_ten_thousand_rows(client):
    rows = [{"user": row % 100, "item": row // 100, "rating": 3} for row in range(10_001)]
    assert client.post("/ratings", json={"ratings": rows}).status_code == 422
    assert post(client, *rows[1:])["ratings"]["added"] == 10_000
    assert post(client)["ratings"]["added"] == 0


def test_deleting_needs_both_ids_and_removes_only_that_pair(client):
    post(client, {"rating": 4}, {"event": "view"}, {"item": "b", "rating": 1}, {"user": "bob", "rating": 2})
    for query in ("user_id=ann&item=a", "user=ann", "item=a", "user=&item=a", ""):
        assert client.delete(f"/ratings?{query}").status_code == 422
    assert client.delete("/ratings?user=nobody&item=a").json() == {"ratings": 0, "events": 0}
    assert client.delete("/ratings?user=ann&item=a").json() == {"ratings": 1, "events": 1}
    assert [(row["user"], row["item"]) for row in listed(client)] == [("ann", "b"), ("bob", "a")]


def test_pages_join_with_no_gap_or_repeat(client):
    details = [
        {"rating": 3},
        {"event": "Zoom", "timestamp": 9},
        {"event": "é", "timestamp": -9},
        {"event": "é"},
    ]
    post(
        client, *({"user": user, "item": item, **more} for user in "xy" for item in "ab" for more in details)
    )
    post(client, *({"user": None, "order": order, "item": "c", "timestamp": 9} for order in "ppqr"))
    for query, size in [
        ({}, 20),
        ({"item": "c"}, 4),
        ({"order": "p"}, 2),
        ({"user": "y"}, 8),
        ({"item": "a"}, 8),
        ({"user": "x", "item": "b"}, 4),
        ({"kind": "rating"}, 4),
        ({"item": "b", "kind": "event"}, 6),
        ({"user": "nobody"}, 0),
    ]:
        rows, cursor = [], {}
        while cursor is not None:
            page = client.get("/ratings", params=query | cursor | {"limit": 3}).json()
            rows += page["ratings"]
            cursor = page["next"] and {"cursor": page["next"]}
        assert len(rows) == size
        assert rows == listed(client, **query)
    assert post(client, *listed(client))["events"]["unchanged"] == 16


@pytest.mark.parametrize("path", ["/ratings", "/items", "/trust"])
def test_a_made_up_cursor_is_refused(client, path):
    for cursor in ("", "é", "abcde", "WzFd", "OTk5OTk5OTk5OTk5OTk5OTk5OTk5"):
        reply = client.get(path, params={"cursor": cursor})
        assert (reply.status_code, reply.json()["field"]) == (422, "cursor")


def test_a_users_latest_rows_come_first_on_pages_that_join(client):
    days = [f"2024-01-0{day}" for day in (3, 1, 5, 5, 5, 2)]
    kinds = [{"rating": 4}, {"event": "view"}]
    post(client, *({"item": n % 5, "timestamp": day, **kinds[n % 2]} for n, day in enumerate(days)))
    post(client, {"user": "bob"})
    whole = listed(client, user="ann", sort="latest")
    assert [row["timestamp"][:10] for row in whole] == sorted(days, reverse=True)
    paged, query = [], {"user": "ann", "sort": "latest", "limit": 2}
    for _ in range(3):
        page = client.get("/ratings", params=query).json()
        paged, query = paged + page["ratings"], query | {"cursor": page["next"]}
    assert (paged, page["next"]) == (whole, None)
    assert listed(client, user="ann", sort="latest", kind="event", item="0") == [whole[4]]
    assert client.get("/ratings?sort=latest").status_code == 422

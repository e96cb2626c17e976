import numpy as np
import pytest

from app.configuration import Configuration
from app.db.keys import ensure_keys
from app.db.reads import snapshot
from app.db.reads.histories import read_interactions
from app.db.reads.snapshot import read_snapshot
from app.db.writes.catalogue import upsert_items, upsert_users
from app.db.writes.feedback import merge_events, merge_ratings, write_feedback
from app.db.writes.graphs import upsert_edges
from app.db.writes.removal import delete_item, erase_user
from app.records import SECOND, UNDATED, Edge, FeedbackRow, Item, User
from tests.support.training import configure, rate

RULES = {"view": {"weight": 0.25, "seen": False}, "it's 50%": {"weight": 3}}
USUAL = Configuration().event_rules


def as_rows(interactions):
    return sorted(zip(*(np.nan_to_num(column, nan=-99).tolist() for column in interactions[:6]), strict=True))


@pytest.mark.parametrize("rules", [RULES, {}])
def test_every_row_is_read_as_stored(service, rules, monkeypatch):
    monkeypatch.setattr(snapshot, "_FIRST_BATCH_USERS", 3)
    configure(service, events=rules)
    rng = np.random.default_rng(0)
    who, what = np.divmod(rng.choice(40 * 30, 400, replace=False), 30)
    values = rng.choice([0, -10, 3.3, 4.5, 1e9, 1e-7], 400)
    times = rng.choice([UNDATED, -5 * SECOND, 1_700_000_000_123_456], 400)
    names = rng.choice([*RULES, "purchase"], 400).astype(object)
    with service.database.write() as connection:
        ensure_keys(connection, "user", map(str, range(41)))
        ensure_keys(connection, "item", map(str, range(30)))
        merge_ratings(connection, who[:250] + 1, what[:250] + 1, values[:250], times[:250])
        merge_events(connection, who[150:] + 1, what[150:] + 1, names[150:], times[150:])
        erase_user(connection, "7")
        delete_item(connection, "11")

    meanings = list(map(Configuration(events=rules).event_rules.meaning, names))
    seconds = np.where(times == UNDATED, -99, times / SECOND)
    expected = [(k, float(np.float32(values[k])), 1.0, True) for k in range(250)]
    expected += [(k, -99, meanings[k].weight, meanings[k].seen) for k in range(150, 400)]
    found = read_snapshot(service.database).observations
    assert (found.n_users, found.n_items) == (40, 29)
    assert as_rows(found.interactions) == sorted(
        (who[k] - (who[k] > 7), what[k] - (what[k] > 11), value, seconds[k], weight, seen)
        for k, value, weight, seen in expected
        if who[k] != 7 and what[k] != 11
    )


def test_a_few_users_are_read_in_the_order_asked_without_unknown_items(service):
    rate(service, ("a", "x", 1), ("b", "y", 2), ("b", "z", 3))
    with service.database.read() as connection:
        known = read_interactions(connection, [2, 9, 1], np.array([1, 2]), USUAL)
        by_key = read_interactions(connection, [2], None, USUAL)
        assert read_interactions(connection, [9], np.array([1, 2]), USUAL).size == 0
    assert [row[:3] for row in as_rows(known)] == [(0, 1, 2.0), (2, 0, 1.0)]
    assert sorted(by_key.items) == [2, 3]


def test_orders_quantities_returns_and_guests_are_read(service):
    lines = [
        {"user": "a", "item": "x", "order": "1", "quantity": 12},
        {"user": "a", "item": "y", "order": "1", "quantity": 0.5},
        {"user": "a", "item": "x", "order": "2", "quantity": -3},
        {"user": "a", "item": "z", "order": "2", "quantity": 0},
        {"user": "a", "item": "z", "event": "Impression"},
        {"user": "a", "item": "z", "event": "Refund"},
        {"user": "b", "item": "y", "order": "3", "rating": 4, "quantity": 0},
        *({"item": item, "order": order, "quantity": 2} for item, order in ("x4", "z4", "z5")),
    ]
    with service.database.write() as connection:
        ensure_keys(connection, "item", ["x", "y", "z"])
        write_feedback(connection, [FeedbackRow(**line) for line in lines])
    found = read_snapshot(service.database).observations
    rows, guests = found.interactions, found.guests
    by_order = {
        frozenset(zip(*(column[rows.orders == order].tolist() for column in columns), strict=True))
        for columns in [(rows.items, rows.weights, rows.quantities)]
        for order in rows.orders
    }
    assert by_order == set(
        map(frozenset, [{(0, 1, 12), (1, 1, 0.5)}, {(0, 0, -3)}, {(2, 0, -1)}, {(1, 1, 1)}])
    )
    assert rows.items[rows.orders < 0].tolist() == [2]
    assert sorted(sorted(guests.items[guests.users == guest]) for guest in (0, 1)) == [[0, 2], [2]]
    assert guests.quantities.tolist() == [2, 2, 2]


def test_a_write_between_the_reads_is_in_none_of_them(service):
    rate(service, ("a", "x", 1))
    before = read_snapshot(service.database)
    during = read_snapshot(service.database, lambda share: rate(service, ("a", "y", 2), ("b", "x", 3)))
    assert as_rows(during.observations.interactions) == as_rows(before.observations.interactions)
    assert (during.state, list(during.user_revisions)) == (before.state, list(before.user_revisions))
    assert read_snapshot(service.database).user_revisions[0] > before.user_revisions[0]


def test_metadata_goes_by_row(service):
    items = [
        Item(item="gone"),
        Item(item="a", title="Red", description="shoe", categories=["shoes"], importance=2),
        Item(item="b", description="hat", attributes={"price": 9}),
    ]
    with service.database.write() as connection:
        upsert_items(connection, items)
        upsert_users(connection, [User(user="u"), User(user="v", reputation=3, attributes={"age": 30})])
        upsert_edges(connection, "trust", [Edge(source="v", target="u", weight=0.5)])
        delete_item(connection, "gone")
    metadata = read_snapshot(service.database).observations.metadata
    assert {row: text.split() for row, text in metadata.item_texts.items()} == {
        0: ["Red", "shoe"],
        1: ["hat"],
    }
    assert (metadata.item_categories, metadata.item_attributes) == ({0: ["shoes"]}, {1: {"price": 9}})
    assert (metadata.user_attributes, metadata.links) == ({1: {"age": 30}}, None)
    np.testing.assert_equal([metadata.importance, metadata.reputation], [[2, np.nan], [np.nan, 3]])
    assert metadata.trust.to_scipy(2).toarray().tolist() == [[0, 0], [0.5, 0]]

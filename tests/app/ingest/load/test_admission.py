"""Deletes, erasures and merges win over imports."""

import io
import time

import pytest
from sqlalchemy import select

from app.db.tables import metadata
from app.db.writes.catalogue import upsert_items
from app.db.writes.feedback import write_feedback
from app.db.writes.graphs import delete_edge, upsert_edges
from app.db.writes.removal import delete_feedback, delete_guest_lines, delete_item, erase_user
from app.db.writes.user_merge import merge_users
from app.ingest.options import ImportOptions
from app.jobs.imports import queue_import, run_import
from app.records import Edge, FeedbackRow, Item
from tests.support.files import stored

STAGES = ["checking", "staging", "storing"]
ORDERS = "order,user,item,timestamp\n1,ann,tea,2024-01-01\n1,ann,pot,\n2,bob,pot,2024-01-02\n"


@pytest.fixture
def write(service):
    def run(change, *arguments):
        with service.database.write() as connection:
            return change(connection, *arguments)

    return run


def at(stage, action):
    """A progress callback that acts once."""
    pending = [action]
    return lambda share, reached: reached == stage and pending and pending.pop()()


def pairs(service):
    return sorted((row.get("user", ""), row["item"]) for row in stored(service))


@pytest.mark.parametrize("stage", STAGES)
def test_a_user_and_a_hidden_item_that_are_deleted_meanwhile_stay_gone(service, store, write, stage):
    store(ORDERS)
    write(upsert_items, [Item(item="pot", hidden=True)])
    later = ORDERS + f"3,ann,cup,{time.strftime('%F %T', time.gmtime(time.time() + 3600))}\n4,bob,tea,\n"
    meanwhile = at(stage, lambda: (write(erase_user, "ann"), write(delete_item, "pot")))
    summary = store(later, progress=meanwhile, restore_erased=True)
    assert (summary.erased, summary.skipped, pairs(service)) == (3, 1, [("bob", "tea")])
    assert stored(service, "users") == [{"user": "bob"}]
    assert "pot" not in [row["item"] for row in stored(service, "items")]


@pytest.mark.parametrize("stage", STAGES)
def test_rows_that_are_deleted_meanwhile_stay_deleted_but_a_later_import_has_them(
    service, store, write, stage
):
    rows = "user,item,rating,order\nann,tea,5,\nann,pot,4,\nbob,tea,,\n,tea,,A\n,pot,,A\n"

    def meanwhile():
        write(delete_feedback, "ann", "tea")
        write(delete_feedback, "bob", "tea")
        write(delete_guest_lines, "A", "tea")

    assert store(rows, progress=at(stage, meanwhile)).skipped == 3
    assert pairs(service) == [("", "pot"), ("ann", "pot")]
    assert store(rows).added == 3


def test_an_item_that_is_deleted_while_its_feed_is_checked_stays_gone(service, store, write):
    store("sku,title\n1,Pen\n", kind="items")
    store("sku,title\n1,Pen\n2,Ink\n", kind="items", progress=at("checking", lambda: write(delete_item, "1")))
    assert [row["item"] for row in stored(service, "items")] == ["2"]


def test_edges_that_are_deleted_or_reweighted_meanwhile_stay_so(service, store, write):
    def meanwhile():
        write(delete_edge, "trust", "a", "b")
        write(upsert_edges, "trust", [Edge(source="a", target="c", weight=9)])

    edges = "source,target,weight\na,b,1\na,c,1\n"
    store(edges, kind="trust")
    store(edges, kind="trust", progress=at("storing", meanwhile))
    assert stored(service, "trust") == [{"source": "a", "target": "c", "weight": 9}]


def test_a_delete_wins_over_an_upload_that_waits_in_the_queue(service, store, write):
    store(ORDERS)
    job = queue_import(service, "ratings", ImportOptions(), io.BytesIO(ORDERS.encode()))
    write(delete_item, "pot")
    run_import(service, job.parameters, lambda share, stage: None)
    assert pairs(service) == [("ann", "tea")]


def test_a_nightly_export_does_not_bring_an_erased_user_back(service, store, write):
    def line(hours):
        return f"9,ann,cup,{time.strftime('%F %T', time.gmtime(time.time() + hours * 3600))}\n"

    export = ORDERS + line(9)  # in a local time
    store(export)
    write(erase_user, "ann")
    summary = store(export)
    assert (summary.erased, summary.unchanged, summary.skipped) == (3, 1, 0)
    assert store("user,country\nann,NZ\n", kind="users").erased == 1
    assert store("source,target\nbob,ann\n", kind="trust").erased == 1
    assert stored(service, "users") == [{"user": "bob"}]
    with service.database.read() as connection:
        assert not any(
            "'ann'" in str(connection.execute(select(table)).all()) for table in metadata.sorted_tables
        )

    assert store(export + line(10)).added == 1
    assert store(export, restore_erased=True).added == 3


def test_a_posted_row_creates_a_new_user_without_the_erased_rows(service, store, write):
    store(ORDERS)
    write(erase_user, "ann")
    write(write_feedback, [FeedbackRow(user="ann", item="cup", timestamp=10**9)])
    assert (store(ORDERS).erased, pairs(service)) == (2, [("ann", "cup"), ("bob", "pot")])


def test_a_merged_users_rows_follow_the_target_also_into_its_erasure(service, store, write):
    store(ORDERS)
    write(merge_users, "ann", "anna")
    write(merge_users, "anna", "42")
    assert store(ORDERS + "5,ann,cup,2024-02-01\n").added == 1
    assert pairs(service) == [("42", "cup"), ("42", "pot"), ("42", "tea"), ("bob", "pot")]
    store(ORDERS, progress=at("staging", lambda: write(delete_feedback, "42", "tea")))
    assert ("42", "tea") not in pairs(service)
    write(erase_user, "42")
    assert (store(ORDERS).erased, stored(service, "users")) == (2, [{"user": "bob"}])

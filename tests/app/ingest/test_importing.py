"""From checked rows into the database, and what may happen on the way."""

import itertools
import random

import pytest
from sqlalchemy import func, select

from app.db.control import imports
from app.db.control.config import patch_configuration
from app.db.control.jobs import Cancelled
from app.db.control.state import read_state
from app.db.counters import feedback_totals
from app.db.writes.catalogue import upsert_items
from app.db.writes.feedback import write_feedback
from app.db.writes.removal import delete_item, erase_user
from app.errors import Invalid
from app.ingest.load.merging import finish_accepted_imports
from app.records import FeedbackRow, Item
from tests.support.files import stored

THIRTY = "user,item,rating\n" + "".join(f"u{n % 10},i{n // 10},{1 + n % 5}\n" for n in range(30))


class Killed(BaseException):
    pass


def counts(summary):
    return summary.added, summary.replaced, summary.unchanged, summary.skipped


def write(service, change, *arguments):
    with service.database.write() as connection:
        change(connection, *arguments)


def state(service):
    with service.database.read() as connection:
        return read_state(connection)


def staged_parts(service):
    with service.database.read() as connection:
        return connection.execute(select(func.count()).select_from(imports.import_parts)).scalar()


def once(stage, action, after=0):
    """A progress callback that acts at one step of a stage."""
    steps = itertools.count()
    return lambda share, at: at == stage and next(steps) == after and action()


@pytest.mark.parametrize("seed", range(2))
def test_an_import_keeps_what_the_rules_say_and_a_second_changes_nothing(service, store, small_parts, seed):
    rng = random.Random(seed)
    choices = (range(9), range(4), ["", 0, 1, 2, 3], ["", 10**9, 10**9 + 1])
    rows = [tuple(map(rng.choice, choices)) for _ in range(150)]
    content = "user,item,rating,time\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    ratings = {row[:2]: row[2] for row in sorted(rows, key=lambda row: row[3] or 0) if row[2] != ""}
    events = [row for row in rows if row[2] == ""]

    added = len(ratings) + len(events)
    lost = sum(row[2] not in ("", ratings.get(row[:2])) for row in rows)
    summary = store(content)
    assert (counts(summary), summary.conflicting) == ((added, 0, 150 - added - lost, 0), lost)
    found = {
        (int(row["user"]), int(row["item"])): row["rating"] for row in stored(service) if "rating" in row
    }
    assert found == ratings
    with service.database.read() as connection:
        assert feedback_totals(connection) == (len(ratings), len(events))
    before = state(service)
    assert counts(store(content)) == (0, 0, 150 - lost, 0)
    assert state(service) == before


def test_a_new_rating_outlives_an_undated_file_and_a_later_file_replaces_an_earlier(service, store):
    store("a,x,1\na,y,1\n")
    write(service, write_feedback, [FeedbackRow(user="a", item="x", rating=5)])
    assert counts(store("a,x,1\na,y,2\n")) == (0, 1, 0, 0)
    assert [row["rating"] for row in stored(service)] == [5, 2]


def test_a_bad_row_in_any_file_stores_nothing(service, store):
    write(service, patch_configuration, {"rating_scale": [1, 5]})
    with pytest.raises(Invalid, match="line 2: the rating is outside the configured rating_scale"):
        store("a,x,1\n", "b,x,5\nc,y,6\n")
    assert stored(service) == stored(service, "users") == []
    assert counts(store("b,x,5\nc,y,6\n", skip_bad_rows=True)) == (1, 0, 0, 1)
    assert stored(service, "users") == [{"user": "b"}]


def test_a_dry_run_stores_nothing(service, store):
    assert store(THIRTY, dry_run=True).ratings == 30
    assert stored(service, "users") == []


def test_a_feed_changes_only_what_it_holds(service, store):
    store("sku,title,price,stock\n1,Pen,2,5\n2,Ink,3,5\n", kind="items")
    feed = "sku,title,stock\n1,,9\n1,,0\n2,,5\n"
    summary = store(feed, kind="items")
    assert (*counts(summary), summary.conflicting) == (0, 1, 1, 0, 1)
    assert counts(store(feed, kind="items")) == (0, 0, 2, 0)
    assert stored(service, "items")[0] == {
        "item": "1",
        "title": "Pen",
        "attributes": {"price": 2, "stock": 0},
        "hidden": False,
    }


@pytest.mark.parametrize(("stage", "rows"), [("checking", 0), ("staging", 0), ("storing", 30)])
@pytest.mark.parametrize("step", [0, 4])
def test_a_killed_import_stored_nothing_or_is_finished_later(
    service, store, small_parts, monkeypatch, stage, step, rows
):
    def die():
        patches.setattr(imports, "drop_staged", lambda database: None)  # the dead clear nothing up
        raise Killed

    with monkeypatch.context() as patches, pytest.raises(Killed):
        store(*[THIRTY] * (5 if stage == "checking" else 1), progress=once(stage, die, step))
    assert imports.merge_pending(service.database) == bool(rows)
    finish_accepted_imports(service.database)
    assert (len(stored(service)), len(stored(service, "users"))) == (rows, rows // 3)
    assert (imports.merge_pending(service.database), staged_parts(service)) == (False, 0)


def test_a_cancellation_counts_only_before_the_import_is_accepted(service, store):
    def cancel():
        raise Cancelled

    with pytest.raises(Cancelled):
        store(THIRTY, progress=once("staging", cancel))
    assert (stored(service), staged_parts(service)) == ([], 0)
    assert store(THIRTY, progress=once("storing", cancel)).added == 30


@pytest.mark.parametrize("stage", ["staging", "storing"])
def test_a_start_leaves_a_running_import_alone(service, store, small_parts, stage):
    assert store(THIRTY, progress=once(stage, lambda: finish_accepted_imports(service.database))).added == 30


def test_live_changes_during_a_merge_win(service, store, small_parts):
    def meanwhile():
        write(service, write_feedback, [FeedbackRow(user="u8", item="i2", rating=2)])
        write(service, erase_user, "u7")
        write(service, patch_configuration, {"rating_scale": [1, 4]})

    summary = store(THIRTY, progress=once("storing", meanwhile, after=2))
    assert (counts(summary), summary.outdated, summary.erased) == ((20, 0, 0, 6), 1, 3)
    assert {"user": "u7"} not in stored(service, "users")
    assert [row["rating"] for row in stored(service, user="u8")] == [4, 4, 2]


def test_live_changes_to_items_win_field_by_field(service, store):
    def meanwhile():
        write(service, upsert_items, [Item(item="1", attributes={"stock": 0})])
        write(service, delete_item, "2")

    store("sku,title,price,stock\n1,Pen,2,5\n2,Ink,3,5\n", kind="items")
    store(
        "sku,title,price,stock\n1,Quill,4,6\n2,Ink,3,6\n", kind="items", progress=once("staging", meanwhile)
    )
    assert stored(service, "items") == [
        {"item": "1", "title": "Quill", "attributes": {"price": 4, "stock": 0}, "hidden": False}
    ]

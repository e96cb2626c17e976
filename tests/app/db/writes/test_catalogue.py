from app.db.control.state import read_state
from app.db.reads.serving import changed_items
from app.db.writes.catalogue import tombstones_since, upsert_items, upsert_users
from app.db.writes.counts import Counts
from app.db.writes.feedback import write_feedback
from app.db.writes.graphs import upsert_edges
from app.db.writes.removal import delete_item, erase_user
from app.records import Edge, FeedbackRow, Item, User


def test_a_worker_fetches_only_what_changed(database):
    with database.write() as connection:
        upsert_items(connection, [Item(item=name, title=name) for name in "abc"])
        seen = read_state(connection).revision
        upsert_items(connection, [Item(item="a", title="a"), Item(item="b", hidden=True)])
        write_feedback(connection, [FeedbackRow(user="ann", item=name) for name in "ad"])
        delete_item(connection, "c")
        state = read_state(connection)
        assert {item.id for item in changed_items(connection, seen)} == {"b", "d"}
        assert [stone.key for stone in tombstones_since(connection, "item", seen)] == [3]
        assert state.catalogue_revision == state.revision
        assert not list(changed_items(connection, state.revision))
        assert not tombstones_since(connection, "item", state.revision)


def test_only_an_erasure_among_changes_to_users_disturbs_the_workers(database):
    with database.write() as connection:
        upsert_items(connection, [Item(item="a")])
        before = read_state(connection)
        write_feedback(connection, [FeedbackRow(user="ann", item="a")])
        upsert_users(connection, [User(user="ann", reputation=0)])
        upsert_edges(connection, "trust", [Edge(source="ann", target="bob")])
        after = read_state(connection)
        assert (after.revision, after.changed_rows) == (before.revision, before.changed_rows + 3)
        erase_user(connection, "ann")
        after = read_state(connection)
        assert [stone.revision for stone in tombstones_since(connection, "user")] == [after.revision]
        assert after.revision > after.catalogue_revision == before.catalogue_revision


def test_awkward_text_survives_every_size_of_batch_and_a_repeat_changes_nothing(database):
    text = 'tab\t "quote" \\N back\\slash {brace}, \n é 😀 NULL'
    with database.write() as connection:
        for size in (2, 250):
            for title in ("NULL", text):
                attributes = {"text": title, "list": [title], "big": 2**62 + 1, "small": 1e-300}
                records = [
                    Item(item=f'{size} "\\{n}', title=title, attributes=attributes) for n in range(size)
                ]
                seen = read_state(connection).revision
                assert upsert_items(connection, records).unchanged == 0
                rows = changed_items(connection, seen)
                assert [(row.title, row.attributes) for row in rows] == [(title, attributes)] * size
                state = read_state(connection)
                assert upsert_items(connection, records) == Counts(unchanged=size)
                assert read_state(connection) == state


def test_true_is_not_one(database):
    with database.write() as connection:
        upsert_items(connection, [Item(item="a", attributes={"stock": 1})])
        assert upsert_items(connection, [Item(item="a", attributes={"stock": 1.0})]).unchanged == 1
        assert upsert_items(connection, [Item(item="a", attributes={"stock": True})]).replaced == 1

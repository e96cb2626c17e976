import csv
import io

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.db.writes.catalogue import upsert_items, upsert_users
from app.db.writes.feedback import write_feedback
from app.db.writes.graphs import upsert_edges
from app.errors import NotFound
from app.ingest.csv_writer import write_csv
from app.ingest.formats.formula_escape import guard, unguard
from app.ingest.importing import import_files, open_reader
from app.ingest.options import ImportOptions
from app.records import Edge, FeedbackRow, Item, User
from app.service import Service
from tests.support.databases import settings_for
from tests.support.files import exported, stored

IDS = [
    "=1+1",
    "'=1",
    "-5",
    "007",
    "7.0",
    "1E+5",
    "NULL",
    "\\N",
    " a ",
    'a,"b"',
    "a;=b",
    "é/猫",
    "user",
    "Total",
]
KINDS = ["users", "items", "ratings", "trust", "links"]


@pytest.fixture
def filled(service, store):
    attributes = {"zip": "01", "n": "7", "price": 1.5, "big": 2**60, "new": True, "tags": ["a|b"], "none": ""}
    categories = [["a", "b"], ["a|b"], ["x, y"], ["[z]"], [" pad"], ["=x"], ["(no genres listed)"]]
    items = [
        Item(item=id_, title=id_, description="one\r\ntwo\n", categories=names, importance=0.1, hidden=True)
        for id_, names in zip(IDS, categories * 2, strict=True)
    ]
    rows = [FeedbackRow(user=id_, item=id_, rating=-1 / 3) for id_ in IDS]
    rows += [FeedbackRow(user=id_, item=id_, event=id_, timestamp="1969-07-20T20:17:40Z") for id_ in IDS]
    rows += [
        FeedbackRow(user=user, item="plain", order=id_, quantity=quantity, value=-0.125, attribution=id_)
        for id_ in IDS
        for user, quantity in (("bob", 0), ("bob", -1.125), ("bob", None), (None, 2), (None, 2))
    ]
    rows.append(FeedbackRow(user="bob", item="plain", rating=1, order="7", quantity=-1, attribution="a"))
    edges = [Edge(source=IDS[0], target=id_, weight=1e-7) for id_ in IDS]
    with service.database.write() as connection:
        upsert_items(connection, [*items, Item(item="plain", attributes=attributes)])
        upsert_users(connection, [User(user=id_, reputation=0, attributes=attributes) for id_ in IDS])
        write_feedback(connection, rows)
        upsert_edges(connection, "trust", edges)
        upsert_edges(connection, "links", edges)
    store("user,item,rating\n007,plain,1e9\n007,plain,\n")
    return service


@pytest.mark.parametrize("file_format", ["csv", "jsonl", "parquet"])
def test_an_export_imports_back_unchanged(filled, saved, tmp_path, monkeypatch, file_format):
    monkeypatch.setattr("app.db.reads.exports.PAGE_ROWS", 10)
    with Service.open(settings_for(tmp_path / "copy")) as copy:
        for kind in KINDS:
            path = saved(exported(filled, kind, file_format))
            import_files(copy.database, open_reader(copy.database, kind, ImportOptions()), [path])
            assert stored(copy, kind) == stored(filled, kind) != []


def test_csv_has_the_fields_names_utc_times_and_no_formula(filled):
    rows = list(csv.reader(io.StringIO(exported(filled).decode())))
    assert rows[0] == [
        "user",
        "item",
        "rating",
        "timestamp",
        "event",
        "order",
        "quantity",
        "value",
        "attribution",
    ]
    assert ["'=1+1", "'=1+1", "", "1969-07-20T20:17:40Z", "'=1+1", "", "", "", ""] in rows
    assert not any(row[column].startswith(tuple("=+-@")) for row in rows for column in (0, 1, 4))
    assert float(rows[1][2]) == -1 / 3
    assert stored(filled)[0]["user"] == "=1+1"


def test_one_users_data(filled):
    assert [row["user"] for row in stored(filled, user="007")] == ["007"] * 4
    assert [row["user"] for row in stored(filled, "users", "007")] == ["007"]
    assert [row["target"] for row in stored(filled, "trust", "007")] == ["007"]
    with pytest.raises(NotFound):
        stored(filled, user="nobody")


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.text("'=-@ \t\r\n\va1.0", max_size=5)))
def test_the_guard_comes_off_exactly(texts):
    assert unguard(guard(pa.array(texts, pa.string()))).to_pylist() == texts


def test_a_failure_leaves_the_earlier_file(tmp_path):
    def failing():
        yield ["b", 2.0, None]
        raise OSError

    path = tmp_path / "out.csv"
    write_csv(["item", "score", "why"], [["@a", -1.5, None]], path)
    with pytest.raises(OSError):
        write_csv(["item", "score", "why"], failing(), path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["item,score,why\n'@a,-1.5,\n"]

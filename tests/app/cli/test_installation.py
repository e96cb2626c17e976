"""`medley export all` and `medley import all`."""

import tarfile

import pytest
from sqlalchemy import JSON, Column, Integer, MetaData, Table, insert, select

from app.db import installation, tables
from app.db.control import imports
from app.db.control.config import patch_configuration
from app.db.control.state import read_state, set_pins
from app.db.writes.catalogue import upsert_items
from app.db.writes.feedback import write_feedback
from app.db.writes.graphs import upsert_edges
from app.db.writes.removal import erase_user
from app.errors import Conflict, Invalid
from app.records import Edge, FeedbackRow, Item
from app.service import Service
from tests.app.cli.commands.test_transfer import medley
from tests.support.databases import settings_for
from tests.support.files import stored
from tests.support.tools import ROOT

STATE = ("database_id", "revision")


def fill(settings):
    rows = [FeedbackRow(user=f"u{n % 7}", item="tea", order=n % 3, value=n / 3) for n in range(150)]
    rows += [FeedbackRow(user="gone", item="tea", rating=2), FeedbackRow(item='a\\"b', order="é", quantity=2)]
    with Service.open(settings) as service, service.database.write() as connection:
        upsert_items(connection, [Item(item="tea", title="a\tb", hidden=True, attributes={"in_stock": True})])
        write_feedback(connection, [*rows, FeedbackRow(user="u1", item="tea", rating=0.1)])
        upsert_edges(connection, "trust", [Edge(source="u1", target="u2")])
        patch_configuration(connection, {"default_filter": {"in_stock": True}})
        set_pins(connection, {"ranking": {"popular": 1.0}})
        erase_user(connection, "gone")


def contents(settings):
    with Service.open(settings) as service, service.database.read() as connection:
        return {
            table.name: connection.execute(
                select(*(c for c in table.c if table is not tables.state or c.name not in STATE)).order_by(
                    *table.primary_key
                )
            ).all()
            for table in set(tables.metadata.sorted_tables) - installation._LEFT_BEHIND
        }


def run(settings, *arguments, text=None):
    result = medley(settings, *arguments, text=text)
    if result.exception:
        raise result.exception
    return result


def test_everything_moves_to_postgresql_and_back(sqlite_settings, postgresql_settings, tmp_path):
    fill(sqlite_settings)
    before, again = contents(sqlite_settings), settings_for(tmp_path / "again")
    run(sqlite_settings, "export", "all", "--output", tmp_path / "shop.db.gz")
    assert "events: 151" in run(postgresql_settings, "import", "all", tmp_path / "shop.db.gz").output
    run(again, "import", "all", "-", text=run(postgresql_settings, "export", "all").stdout_bytes)
    assert contents(postgresql_settings) == contents(again) == before
    for settings in (postgresql_settings, again):
        summary = run(
            settings, "import", "ratings", "-", "--json", text="user,item\ngone,tea\nnew,tea\n"
        ).stdout
        assert '"erased": 1' in summary and '"added": 1' in summary


def test_a_new_table_moves_too_and_counts_on(sqlite_settings, postgresql_settings):
    table = Table("medley_notes", MetaData(), Column("id", Integer, primary_key=True), Column("note", JSON))
    with Service.open(sqlite_settings) as old, Service.open(postgresql_settings) as new:
        imports.stage_part(old.database, "half", 0, "user", b"\0\xff")
        with old.database.write() as source, new.database.write() as target:
            table.create(source)
            table.create(target)
            source.execute(insert(table), [{"note": {"a": [1]}}, {"note": "b"}])
            for each in (table, tables.import_parts):
                installation._copy_table(source, target, each)
            target.execute(insert(table), {"note": 3})
            assert target.execute(select(table)).all() == [(1, {"a": [1]}), (2, "b"), (3, 3)]
            assert target.scalar(select(tables.import_parts.c.data)) == b"\0\xff"


def test_a_database_of_the_first_release_is_migrated_on_the_way(postgresql_settings, tmp_path):
    with tarfile.open(ROOT / "tests/upgrade/0.1.0/sqlite-events.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    run(postgresql_settings, "import", "all", tmp_path / "data" / "medley.db")
    with Service.open(postgresql_settings) as new, Service.open(settings_for(tmp_path / "data")) as old:
        assert stored(new) == stored(old) != []
        with new.database.read() as connection:
            state = read_state(connection)
    assert (state.configuration.default_filter, state.active_version) == ({"in_stock": True}, None)


def test_a_refusal_changes_nothing(sqlite_settings, tmp_path):
    file, empty = tmp_path / "shop.db", settings_for(tmp_path / "empty")
    fill(sqlite_settings)
    before = contents(sqlite_settings)
    run(sqlite_settings, "export", "all", "--output", file)
    with pytest.raises(Conflict, match="only into a new one"):
        run(sqlite_settings, "import", "all", file)
    with pytest.raises(Invalid, match="live database"):
        run(sqlite_settings, "export", "all", "--output", sqlite_settings.data_dir / "medley.db")
    with pytest.raises(Invalid, match="no options"):
        run(empty, "import", "all", file, "--dry-run")
    for content in (file.read_bytes()[:20_000], b"user,item\n", b""):
        with pytest.raises(Invalid, match="whole backup or export"):
            run(empty, "import", "all", "-", text=content)
    assert (contents(sqlite_settings), contents(empty)["medley_users"]) == (before, [])

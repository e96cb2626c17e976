import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect
from sqlalchemy.exc import DBAPIError

from app.db.control.state import read_state, set_pins
from app.db.core import engines
from app.db.core.database import Database
from app.db.core.schema import VERSION_TABLE
from app.db.counters import feedback_totals
from app.db.tables import metadata
from app.db.writes.feedback import write_feedback
from app.errors import Conflict, Invalid, Unavailable
from app.records import FeedbackRow
from tests.support.databases import settings_for


@pytest.fixture(params=["sqlite", "postgresql"])
def unmigrated(request, tmp_path):
    if request.param == "sqlite":
        return settings_for(tmp_path)
    postgres = request.getfixturevalue("postgres")
    return settings_for(tmp_path, postgres.url(postgres.create_database()))


def rate(database, user, items):
    with database.write() as connection:
        write_feedback(connection, [FeedbackRow(user=user, item=item, rating=3) for item in items])


def count(database):
    with database.read() as connection:
        return feedback_totals(connection)[0]


def test_the_migrations_build_exactly_the_declared_tables(database):
    with database.read() as connection:
        options = {"version_table": VERSION_TABLE, "compare_server_default": database.is_sqlite}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
        inspector = inspect(connection)
        for table in metadata.sorted_tables:
            assert table.name.startswith("medley_")
            key = inspector.get_pk_constraint(table.name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_foreign_tables_are_left_alone(unmigrated):
    foreign = ("users", "items", "ratings", "alembic_version")
    with closing(Database(unmigrated)) as database:
        with database.write(lock=False) as connection:
            for name in foreign:
                connection.exec_driver_sql(f"CREATE TABLE {name} AS SELECT 'theirs' AS version_num")
        assert database.migrate()
        rate(database, "ann", "ab")
        with database.read() as connection:
            for name in foreign:
                assert connection.exec_driver_sql(f"SELECT * FROM {name}").all() == [("theirs",)]


def test_starts_at_the_same_time_migrate_once(unmigrated):
    def start(_):
        with closing(Database(unmigrated)) as database:
            migrated = database.migrate()
            with database.read() as connection:
                return migrated, read_state(connection).database_id

    with ThreadPoolExecutor(6) as pool:
        migrated, identities = zip(*pool.map(start, range(6)), strict=True)
    assert sum(migrated) == 1
    assert len(set(identities)) == 1


def test_a_database_from_a_newer_release_is_refused(database):
    with database.write() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(Conflict, match="newer release"):
        database.migrate()


def test_an_up_to_date_start_does_not_import_alembic(sqlite_settings):
    program = "import sys, app.service; app.service.Service.open(); sys.exit('alembic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], env=sqlite_settings.environment()).returncode == 0


@pytest.mark.parametrize("url", ["mysql://me:secret@localhost/db", "secret", "sqlite://"])
def test_an_unusable_url_is_refused_without_being_shown(tmp_path, url):
    with pytest.raises(Invalid, match="MEDLEY_DATABASE_URL") as raised:
        Database(settings_for(tmp_path, url))
    assert "secret" not in str(raised.value)


def test_a_snapshot_ignores_later_writes_and_a_read_does_not(database):
    with database.snapshot() as snapshot, database.read() as plain:
        assert feedback_totals(snapshot) == feedback_totals(plain) == (0, 0)
        rate(database, "ann", "a")
        assert (feedback_totals(snapshot), feedback_totals(plain)) == ((0, 0), (1, 0))


def test_a_faulty_statement_undoes_the_write_and_is_no_outage(database):
    with pytest.raises(DBAPIError), database.write() as connection:
        set_pins(connection, {"rating": {"mf": 1.0}})
        connection.exec_driver_sql("SELECT * FROM nowhere")
    with database.read() as connection:
        assert read_state(connection).pins == {}


def test_sixteen_writers_with_overlapping_rows_all_succeed(settings, database):
    def work(number):
        items = list(range(30))[:: 1 if number % 2 else -1]
        with closing(Database(settings)) as own:
            for user in range(4):
                rate(own, (user + number) % 4, items)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    assert count(database) == 4 * 30


def test_a_lock_that_is_never_released_gives_unavailable(settings, database, monkeypatch):
    monkeypatch.setattr(engines, "WAIT_SECONDS", 0.1)
    with closing(Database(settings)) as other:
        with database.write(), pytest.raises(Unavailable, match="lock"):
            rate(other, "ann", "a")
        rate(other, "ann", "a")


def test_nobody_writes_between_a_commit_and_the_end_of_its_checkpoint(sqlite_settings, monkeypatch):
    """That is the race of SQLite's WAL-reset bug. SQLite's own lock is already free at that moment."""
    monkeypatch.setattr(engines, "WAIT_SECONDS", 0.1)
    with closing(Database(sqlite_settings)) as database, closing(Database(sqlite_settings)) as other:
        with database.write() as connection:
            connection.exec_driver_sql("COMMIT")
            for attempt in (lambda: rate(other, "ann", "a"), other.flush_log):
                with pytest.raises(Unavailable, match="lock"):
                    attempt()
        rate(other, "ann", "a")


def test_a_write_outlives_the_loss_of_its_idle_connection(postgresql_settings):
    with closing(Database(postgresql_settings)) as database:
        with database.write() as connection:
            pid = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        with database.read() as connection:
            connection.exec_driver_sql(f"SELECT pg_terminate_backend({pid}, 5000)")
        rate(database, "ann", "a")
        assert count(database) == 1


def test_a_stalled_writer_loses_its_turn_on_postgresql(postgresql_settings, monkeypatch):
    with closing(Database(postgresql_settings)) as database:
        monkeypatch.setattr(engines, "WAIT_SECONDS", 0.1)
        with pytest.raises(Unavailable), database.write():
            monkeypatch.undo()
            rate(database, "ann", "a")
        assert count(database) == 1


def test_a_full_disk_gives_unavailable_and_loses_nothing(sqlite_settings):
    with closing(Database(sqlite_settings)) as database:
        rate(database, "ann", "a")
        with database.write() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")  # that is, no more than it has
        with pytest.raises(Unavailable, match="full"):
            rate(database, "bob", range(2_000))
        assert count(database) == 1
        with database.write() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 100000")
        rate(database, "bob", range(2_000))
        assert count(database) == 2_001


def test_the_pools_outlive_a_restart_of_postgresql(postgres, postgresql_settings):
    with closing(Database(postgresql_settings)) as database:
        rate(database, "ann", "a")
        try:
            with pytest.raises(Unavailable), database.write() as connection:
                postgres.stop()
                write_feedback(connection, [FeedbackRow(user="ann", item="b")])
            with pytest.raises(Unavailable):
                count(database)
        finally:
            postgres.start()
        rate(database, "ann", "c")
        assert count(database) == 2

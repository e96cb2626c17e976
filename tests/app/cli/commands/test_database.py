"""The commands `config`, `migrate`, `backup` and `restore`."""

import json
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from app.cli.commands import transfer
from app.cli.commands.database import commands
from app.db.control.jobs import enqueue, list_jobs
from app.db.control.state import read_state, set_active_version
from app.db.reads.listing import page_feedback
from app.db.writes.feedback import write_feedback
from app.db.writes.removal import erase_user
from app.db.writes.user_merge import merge_users
from app.errors import Conflict, Invalid, NotFound
from app.records import FeedbackRow
from app.service import Service
from tests.support.databases import settings_for


def medley(settings, *arguments):
    arguments = list(map(str, arguments))
    result = CliRunner().invoke(commands, arguments, env=settings.environment(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def add(service, user):
    with service.database.write() as connection:
        write_feedback(connection, [FeedbackRow(user=user, item="a", rating=4)])


def raters(settings):
    with Service.open(settings) as service, service.database.snapshot() as connection:
        return [row.user for row in page_feedback(connection, None, None, None, 10, None).ratings]


@pytest.fixture
def backup(sqlite_settings, tmp_path):
    """Made while Medley runs and a write is under way. It holds ann; the live database also holds bob."""
    with Service.open(sqlite_settings) as service:
        add(service, "ann")
        with service.database.write() as connection:
            set_active_version(connection, "old")
            enqueue(connection, "train", {})
        with service.database.write() as connection:
            write_feedback(connection, [FeedbackRow(user="bob", item="a")])
            medley(sqlite_settings, "backup", tmp_path / "my backup?.db")
    return tmp_path / "my backup?.db"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_config_applies_a_file_and_prints_the_result(sqlite_settings, tmp_path, encoding):
    (tmp_path / "config.json").write_text('{"liked_from": 3}', encoding)
    assert json.loads(medley(sqlite_settings, "config", tmp_path / "config.json"))["liked_from"] == 3
    assert json.loads(medley(sqlite_settings, "config"))["liked_from"] == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{\n,", "line 2"),
        ("[]", "JSON object"),
        ('{"liked_from": NaN}', "liked_from"),
        ('{"seed": 1}', "seed"),
    ],
)
def test_config_explains_a_bad_file(sqlite_settings, tmp_path, text, message):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(Invalid, match=message):
        medley(sqlite_settings, "config", tmp_path / "config.json")


def test_migrate_says_what_it_did(tmp_path):
    settings = settings_for(tmp_path / "new")
    assert "Migrated" in medley(settings, "migrate")
    assert "up to date" in medley(settings, "migrate")


def test_a_restored_database_has_the_rows_and_a_new_identity(sqlite_settings, backup):
    assert backup.stat().st_mode & 0o077 == 0
    with Service.open(sqlite_settings) as service, service.database.read() as connection:
        before = read_state(connection)
    medley(sqlite_settings, "restore", backup)
    assert raters(sqlite_settings) == ["ann"]
    with Service.open(sqlite_settings) as service, service.database.read() as connection:
        after = read_state(connection)
        assert after.database_id != before.database_id
        assert (after.active_version, list_jobs(connection, 10)) == (None, [])

    medley(sqlite_settings, "restore", sqlite_settings.data_dir / "medley-before-restore.db")
    assert raters(sqlite_settings) == ["ann", "bob"]


def test_a_backup_restores_into_a_new_folder_or_over_a_damaged_file(sqlite_settings, backup, tmp_path):
    (sqlite_settings.data_dir / "medley.db").write_text("damaged")
    for settings in (sqlite_settings, settings_for(tmp_path / "elsewhere")):
        medley(settings, "restore", backup)
        assert raters(settings) == ["ann"]


def test_whoever_was_erased_after_the_backup_stays_erased(sqlite_settings, tmp_path):
    def erase(service, *users):
        with service.database.write() as connection:
            for user in users:
                erase_user(connection, user)

    copy, orders = tmp_path / "copy.db", tmp_path / "orders.csv"
    with Service.open(sqlite_settings) as service:
        add(service, "came back")
        erase(service, "came back")
        for user in ("came back", "kept", "erased", "a visit"):
            add(service, user)
        medley(sqlite_settings, "backup", copy)
        with service.database.write() as connection:
            merge_users(connection, "a visit", "newcomer")
        erase(service, "erased", "newcomer")
    for _ in range(2):
        assert "repeated: 3" in medley(sqlite_settings, "restore", copy)
        assert raters(sqlite_settings) == ["came back", "kept"]
    assert b"a visit" not in (sqlite_settings.data_dir / "medley.db").read_bytes()
    orders.write_text("user,item,rating\nerased,a,1\nnewcomer,a,1\nnew,a,1\n")
    CliRunner().invoke(
        transfer.commands, ["import", "ratings", str(orders)], env=sqlite_settings.environment()
    )
    assert raters(sqlite_settings) == ["came back", "kept", "new"]


def test_another_shops_erasures_do_not_touch_a_backup(backup, tmp_path):
    other = settings_for(tmp_path / "other")
    with Service.open(other) as service:
        add(service, "ann")
        with service.database.write() as connection:
            erase_user(connection, "ann")
    assert "Erase them again" in medley(other, "restore", backup)
    assert raters(other) == ["ann"]


def test_restore_refuses_while_medley_runs(sqlite_settings, backup):
    with Service.open(sqlite_settings), pytest.raises(Conflict, match="Stop it first"):
        medley(sqlite_settings, "restore", backup)


def test_an_unusable_backup_changes_nothing(sqlite_settings, backup):
    whole = backup.read_bytes()
    for content in (b"", b"user,item\n" * 100, whole[: len(whole) // 2], whole[:-4096] + b"\xff" * 4096):
        backup.write_bytes(content)
        with pytest.raises(Invalid, match="Nothing was changed"):
            medley(sqlite_settings, "restore", backup)
    backup.write_bytes(whole)
    with closing(sqlite3.connect(backup, isolation_level=None)) as connection:
        connection.execute("UPDATE medley_alembic_version SET version_num = '9999'")
    with pytest.raises(Conflict, match="newer release"):
        medley(sqlite_settings, "restore", backup)
    assert raters(sqlite_settings) == ["ann", "bob"]


def test_backup_overwrites_only_when_told_to_and_never_the_live_file(sqlite_settings, backup):
    with pytest.raises(Conflict, match="--overwrite"):
        medley(sqlite_settings, "backup", backup)
    with pytest.raises(Invalid, match="live database"):
        medley(sqlite_settings, "backup", sqlite_settings.data_dir / "medley.db", "--overwrite")
    medley(sqlite_settings, "backup", backup, "--overwrite")
    medley(sqlite_settings, "restore", backup)
    assert raters(sqlite_settings) == ["ann", "bob"]


def test_backup_of_the_wrong_folder_or_of_postgresql_is_refused(tmp_path, postgresql_settings):
    with pytest.raises(NotFound, match="MEDLEY_DATA_DIR"):
        medley(settings_for(tmp_path / "empty"), "backup", tmp_path / "copy.db")
    with pytest.raises(Invalid, match="pg_dump"):
        medley(postgresql_settings, "backup", tmp_path / "copy.db")

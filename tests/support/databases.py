"""Fixtures that give each test an empty, migrated database: SQLite, and a real PostgreSQL server."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from app.db.core.database import Database
from app.db.core.engines import SQLITE_FILE
from app.settings import Settings

# Nothing here has to survive a power cut.
FOR_TESTS = "-c fsync=off -c shared_buffers=32MB -c autovacuum=off"


class PostgresServer:
    """A throw-away server that listens on a socket in its own folder. Tests may `stop` and `start` it."""

    def __init__(self, binaries, options=FOR_TESTS):
        self.binaries = binaries
        self.options = options
        # Not under pytest's folder: that one is closed to other users, and a socket's path must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="medley-pg-"))
        self.owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self.numbers = itertools.count()
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self._run(
            "initdb", "--username=medley", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--log=log", "-o", f"-k {self.folder} -h '' {self.options}")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", f"--mode={mode}")

    def url(self, database):
        return f"postgresql://medley@/{database}?host={self.folder}&port=5432"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def create_database(self, template="template0"):
        name = f"test_{next(self.numbers)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def _run(self, program, *arguments):
        command = [self.binaries / program, "--pgdata=data", *arguments]
        done = subprocess.run(
            command, cwd=self.folder, user=self.owner, env={}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


def find_postgres():
    """The folder of the server's programs, or None."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    return max((found.parent for found in Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)


def settings_for(folder, url=None):
    """Settings that take no database or key from the developer's own environment."""
    return Settings(data_dir=folder, database_url=url, admin_key=None, api_key=None, versions_url=None)


def migrate(settings):
    with closing(Database(settings)) as database:
        database.migrate()


@pytest.fixture(scope="session")
def postgres():
    binaries = find_postgres()
    if binaries is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's initdb is not installed")
    with PostgresServer(binaries) as server:
        yield server


@pytest.fixture(scope="session")
def postgres_template(postgres):
    name = postgres.create_database()
    migrate(settings_for(postgres.folder, postgres.url(name)))
    return name


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    migrate(settings_for(folder))
    return folder / SQLITE_FILE


@pytest.fixture
def sqlite_settings(tmp_path, sqlite_template):
    """For tests to which the kind of database does not matter."""
    folder = tmp_path / "medley-data"
    folder.mkdir()
    shutil.copy(sqlite_template, folder)
    return settings_for(folder)


@pytest.fixture
def postgresql_settings(tmp_path, postgres, postgres_template):
    name = postgres.create_database(postgres_template)
    yield settings_for(tmp_path / "medley-data", postgres.url(name))
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request):
    """Runs the test once on each kind of database."""
    return request.getfixturevalue(f"{request.param}_settings")


@pytest.fixture
def database(settings):
    with closing(Database(settings)) as database:
        yield database

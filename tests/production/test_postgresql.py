"""With PostgreSQL's own tools: behind PgBouncer, and restored by pg_restore."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import make_url

from app.db.control.import_turn import import_turn
from app.ingest.importing import import_files, open_reader
from app.ingest.options import ImportOptions
from app.service import Service
from tests.support.databases import settings_for
from tests.support.servers import wait_for
from tests.support.shop import open_shop, stock
from tests.support.tools import ROOT, output_of, program
from tests.support.training import train

POOLER = """
[databases]
* = host={folder} port=5432
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 6432
auth_type = trust
auth_file = {folder}/users.txt
pool_mode = transaction
default_pool_size = 3
"""


@pytest.fixture
def pooled(postgres, tmp_path):
    """An empty database behind PgBouncer in transaction mode, with too few sessions to go round."""
    folder = postgres.folder
    (folder / "users.txt").write_text('"medley" ""\n')
    (folder / "pgbouncer.ini").write_text(POOLER.format(folder=folder))
    command = [program("pgbouncer"), "--quiet", folder / "pgbouncer.ini"]
    with subprocess.Popen(command, user=postgres.owner) as pooler:
        try:
            wait_for((folder / ".s.PGSQL.6432").exists, 20, "PgBouncer")
            yield settings_for(tmp_path, postgres.url(postgres.create_database()).replace("=5432", "=6432"))
        finally:
            pooler.terminate()


def test_everything_works_behind_pgbouncer(pooled):
    with open_shop(pooled) as shop:
        stock(shop.service)
        train(shop.service)

        def visit(user):
            for _ in range(8):
                [first] = shop.listed(user, n=1)
                shop.rate(user, first)
                assert first not in shop.listed(user)
                assert shop.get(f"/items/{first}")["item"] == first

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(visit, (f"visitor-{number}" for number in range(8))))
        assert shop.client.get("/export/ratings").text.count("visitor-") == 64


@pytest.mark.parametrize("reached", ["postgresql_settings", "pooled"])
def test_an_import_keeps_its_turn_with_no_idle_transaction(reached, request, postgres, tmp_path):
    settings = request.getfixturevalue(reached)
    name = make_url(settings.database_url.get_secret_value()).database
    postgres.execute(f"ALTER DATABASE {name} SET idle_in_transaction_session_timeout = '300ms'")
    (file := tmp_path / "ratings.csv").write_text("user,item,rating\nann,a,5\n")
    turns = []

    def dawdle(share, stage):
        if stage == "staging":
            time.sleep(0.2)
            with import_turn(database, wait=False) as taken:
                turns.append(taken)

    with Service.open(settings) as service:
        database = service.database
        summary = import_files(database, open_reader(database, "ratings", ImportOptions()), [file], dawdle)
        with import_turn(database, wait=False) as taken:
            assert (summary.added, set(turns), taken) == (1, {False}, True)


def test_the_turn_of_a_dead_import_is_taken_over(pooled):
    with Service.open(pooled) as service:
        with service.database.write() as connection:
            connection.exec_driver_sql(
                "UPDATE medley_import_lease SET until = extract(epoch FROM now()) + 0.6"
            )
        with import_turn(service.database, wait=False) as taken:
            assert taken


def test_a_direct_connection_prepares_its_statements(postgresql_settings):
    with Service.open(postgresql_settings) as service, service.database.read() as connection:
        for _ in range(10):
            found = connection.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar()
        assert found


@pytest.mark.parametrize("target", ["empty", "in use"])
def test_the_documented_restore_works(postgres, postgresql_settings, postgres_template, tmp_path, target):
    def documented(tool, database):
        page = (ROOT / "docs" / "operations.md").read_text()
        arguments = re.search(rf"exec -T postgres {tool} (.*) [<>] medley.dump", page)[1]
        arguments = re.sub(r"(?<!--username )medley", lambda _: database, arguments)
        output_of("sh", "-c", f"{postgres.binaries / tool} {arguments}")

    with open_shop(postgresql_settings) as shop:
        shop.rate("ann", "a")
    dump, restored = (
        tmp_path / "medley.dump",
        postgres.create_database("template0" if target == "empty" else postgres_template),
    )
    documented("pg_dump", f"'{postgresql_settings.database_url.get_secret_value()}' > {dump}")
    documented("pg_restore", f"'{postgres.url(restored)}' < {dump}")
    with open_shop(settings_for(tmp_path, postgres.url(restored))) as shop:
        shop.rate("bob", "a")
        assert [row["user"] for row in shop.get("/ratings")["ratings"]] == ["ann", "bob"]

import asyncio
import os
import signal
from contextlib import contextmanager

import pytest

from app.errors import Unavailable
from app.serving.runtime import reader
from app.serving.runtime.reader import Gatherer
from tests.support.databases import settings_for
from tests.support.shop import open_shop


def test_whoever_asks_during_a_read_waits_for_the_next():
    reads = []

    async def read(questions):
        reads.append(questions)
        await asyncio.sleep(0.01)
        if "bad" in questions:
            raise ValueError
        return [(question, len(reads)) for question in questions]

    async def ask():
        gatherer = Gatherer(read)
        gone, first = gatherer.ask("a"), gatherer.ask("b")
        while not reads:
            await asyncio.sleep(0)
        gone.cancel()
        answers = await asyncio.gather(first, gatherer.ask("b"), gatherer.ask("c"))
        with pytest.raises(ValueError):
            await gatherer.ask("bad")
        return [*answers, await gatherer.ask("d")]

    assert asyncio.run(ask()) == [("b", 1), ("b", 2), ("c", 2), ("d", 4)]
    assert reads[:2] == [("a", "b"), ("b", "c")]


def test_a_long_history_is_then_read_apart_from_the_others(shop, monkeypatch):
    monkeypatch.setattr("app.db.core.quick._SECONDS_PER_USER", 60)
    monkeypatch.setattr(reader, "_QUICK_ROWS", 3)
    shop.rate("keen", 1, 4, 7, 10)
    [first] = shop.listed("keen", n=1)
    shop.rate("keen", first)
    monkeypatch.setattr(reader, "select_stored", None)
    assert first not in shop.listed("keen", n=100)


def test_lists_outlive_the_loss_of_every_connection(postgres, postgresql_settings):
    with open_shop(postgresql_settings) as shop:
        its_own = f"datname = '{shop.service.database.engine.url.database}'"
        shop.rate("bob", "a", "b", "c")
        for item, left in (("a", {"b", "c"}), ("b", {"c"}), ("c", set())):
            shop.rate("ann", item)
            postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {its_own}")
            assert set(shop.listed("ann")) == set(shop.listed("ann")) == left


@contextmanager
def frozen(pids):
    """These processes still take bytes, as a stalled server or a waiting pooler does, and answer nothing."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


@pytest.fixture
def impatient(postgresql_settings, monkeypatch):
    """A shop, and the server's process behind its page views."""
    url = postgresql_settings.database_url.get_secret_value() + "&connect_timeout=2"
    with open_shop(settings_for(postgresql_settings.data_dir, url)) as shop:
        shop.rate("bob", "a", "b")
        shop.listed("ann")
        monkeypatch.setattr("app.db.core.quick._PATIENCE_SECONDS", 0.5)
        cursor = shop.client.app.state.recommender._reader._for_revisions._cursor
        yield shop, cursor.connection.info.backend_pid


def test_one_silent_connection_does_not_stop_a_worker(impatient):
    shop, backend = impatient
    with frozen([backend]):
        for item, left in (("a", ["b"]), ("b", [])):
            shop.rate("ann", item)
            assert shop.listed("ann") == left


def test_page_views_get_503_from_a_silent_server_and_then_work_again(impatient, postgres):
    shop, backend = impatient
    postmaster = int((postgres.folder / "data" / "postmaster.pid").read_text().split()[0])
    with frozen([postmaster, backend]):
        assert shop.client.get("/recommend/ann").status_code == 503
        assert shop.client.get("/health").status_code == 200
    assert len(shop.listed("ann")) == 2


def test_an_outage_reaches_the_whole_queue_after_one_wait():
    reads = []

    async def read(questions):
        reads.append(questions)
        raise Unavailable("away")

    async def ask():
        return await asyncio.gather(*map(Gatherer(read).ask, range(200)), return_exceptions=True)

    assert (set(map(type, asyncio.run(ask()))), len(reads)) == ({Unavailable}, 1)

import asyncio

import pytest

from app.serving.runtime import reader
from app.serving.runtime.reader import Gatherer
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

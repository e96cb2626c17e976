"""The routes of every page view keep their short cuts, which no reply would show to be lost."""

import asyncio

import httpx
import pytest
from starlette.middleware.exceptions import ExceptionMiddleware

from app.db.core import quick
from app.serving.lists.lister import Lister
from app.serving.runtime.recommender import Recommender
from tests.support.shop import open_shop, stock
from tests.support.training import train

PAGE_VIEWS = ("/recommend", "/recommend/1?n=3", "/similar/items/1", "/together/1", "/predict?user=1&item=2")


@pytest.fixture
def shop(settings, monkeypatch):
    # On a busy machine the work would otherwise seem too slow for the event loop.
    monkeypatch.setattr("app.serving.state.serving_state._QUICK_SECONDS", 60)
    monkeypatch.setattr("app.db.core.quick._SECONDS_PER_USER", 60)
    with open_shop(settings) as opened:
        stock(opened.service)
        train(opened.service)
        opened.recommend(0)
        yield opened


def test_page_views_bypass_fastapis_router_its_solver_and_the_threads(shop, monkeypatch):
    shop.rate(1, 2)
    shop.recommend(0)
    monkeypatch.setattr("fastapi.routing.solve_dependencies", None)
    monkeypatch.setattr(Recommender, "in_thread", None)
    assert shop.client.get("/items").status_code == 500
    monkeypatch.setattr(ExceptionMiddleware, "__call__", None)  # the way to FastAPI's router
    for path in PAGE_VIEWS:
        assert shop.client.get(path).status_code == 200, path
    assert shop.client.post("/recommend", json={"user": 1, "items": [2]}).status_code == 200


def test_a_query_is_read_only_the_first_time(shop, monkeypatch):
    first = [shop.client.get(path).json() for path in PAGE_VIEWS]
    monkeypatch.setattr("app.api.http.fast_route.parse_qsl", None)
    assert [shop.client.get(path).json() for path in PAGE_VIEWS] == first


def test_equal_requests_that_arrive_together_are_one_batch(shop, monkeypatch):
    for user in range(4):
        shop.rate(user, 2)
    shop.recommend(4)
    sizes, answer = [], Lister.answer
    reader = quick._Sqlite if shop.service.database.is_sqlite else quick._Postgresql
    reads, run = [], reader.run
    monkeypatch.setattr(reader, "run", lambda *given: reads.append(given[-1]) or run(*given))
    monkeypatch.setattr(
        Lister, "answer", lambda self, *given: sizes.append(len(given[0])) or answer(self, *given)
    )

    async def ask():
        transport = httpx.ASGITransport(shop.client.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            queries = ["n=5&category=jazz", "category=jazz&n=5", "n=5&category=jazz&offset=0", "n=6"]
            return await asyncio.gather(*(client.get(f"/recommend/{u}?{q}") for u, q in enumerate(queries)))

    assert all(reply.is_success for reply in shop.client.portal.call(ask))
    assert reads == [4, 4]  # everyone's revisions, and then their changed histories
    assert sizes == [3, 1]

import asyncio

import pytest

from app.list_options import ListOptions
from app.serving import answers
from app.serving.lists.lister import Lister
from app.serving.state.serving_state import ServingState
from tests.support.shop import ids


@pytest.fixture(params=[True, False], ids=["on the loop", "in threads"])
def at_once(shop, monkeypatch, request):
    """Asks for lists at one moment, on the application's own event loop."""
    monkeypatch.setattr(ServingState, "is_quick", lambda *_: request.param)

    async def ask(requests):
        recommender = shop.client.app.state.recommender
        recommender.refresh()
        asked = (answers.recommend(recommender, user, options) for user, options in requests)
        return await asyncio.gather(*asked, return_exceptions=True)

    return lambda requests: shop.client.portal.call(ask, requests)


def test_lists_asked_for_together_equal_those_asked_for_alone(shop, at_once):
    shop.rate(3, 1, "fresh")
    shop.rate("new", 2, 5)
    queries = {5: ListOptions(n=5), 100: ListOptions(n=100)}
    requests = [(user, n) for user in ("stranger", "new", *map(str, range(40))) for n in queries]
    for (user, n), reply in zip(requests, at_once([(user, queries[n]) for user, n in requests]), strict=True):
        alone = shop.recommend(user, n=n)
        assert (reply["user"], reply["source"], ids(reply)) == (user, alone["source"], ids(alone))


def test_a_failure_reaches_everyone_who_waits(at_once, monkeypatch):
    monkeypatch.setattr(Lister, "answer", lambda *_: 1 / 0)
    options = ListOptions()
    assert [type(reply) for reply in at_once([("1", options), ("2", options)])] == [ZeroDivisionError] * 2


def test_unchanged_users_share_a_scoring_and_keep_their_own_lists(shop, at_once, monkeypatch):
    users, options, sizes, answer = ["9", "2", "9", "4"], ListOptions(), [], Lister.answer
    alone = [shop.listed(user) for user in users]
    monkeypatch.setattr(Lister, "answer", lambda *given: sizes.append(len(given[1])) or answer(*given))
    assert [ids(reply) for reply in at_once([(user, options) for user in users])] == alone
    assert sizes == [4]

"""One row must not spoil the lists, while a real change must show."""

import shutil
from contextlib import contextmanager

import numpy as np
import pytest

from tests.support.databases import settings_for
from tests.support.odd_rows import arbitrary_row, effect, lists_after
from tests.support.planted import DAY, planted
from tests.support.shop import open_shop
from tests.support.training import retrain, train

N_USERS, N_ITEMS = 400, 200
USERS, ITEMS = [str(user) for user in range(N_USERS)], [str(item) for item in range(N_ITEMS)]


class History:
    """An installation that holds an old log, and its lists under the default configuration."""

    def __init__(self, folder, rated):
        interactions = planted(N_USERS, N_ITEMS, 20, rated=rated).interactions
        rows = [
            {"user": user, "item": item, "timestamp": time} | ({"rating": value} if rated else {})
            for user, item, value, time in zip(*(column.tolist() for column in interactions[:4]), strict=True)
        ]
        with open_shop(settings_for(folder)) as shop:
            shop.post("/ratings", ratings=rows)
        self.folder, self.lists = folder, lists_after(folder, [], USERS)
        self.rare = str(np.bincount(interactions.items).argmin())

    def assert_unmoved_by(self, row, *more):
        moved = effect(self.lists, lists_after(self.folder, [row, *more], USERS), row)
        assert moved.kept >= 0.8 and moved.visitor_kept >= 0.8 and moved.entered < 0.02, (row, moved)

    @contextmanager
    def retrained_with(self, rows, folder):
        """A copy that has taken these rows, and has by itself trained a version that passed the gate."""
        with open_shop(settings_for(shutil.copytree(self.folder, folder / "data"))) as shop:
            train(shop.service)
            shop.post("/ratings", ratings=rows)
            job = retrain(shop.service, after=2 * DAY)
            assert (job.parameters["trigger"], job.result["reason"]) == ("changes", None)
            yield shop


@pytest.fixture(scope="module")
def histories(tmp_path_factory):
    return {kind: History(tmp_path_factory.mktemp(kind), kind == "ratings") for kind in ("ratings", "events")}


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("ratings", {"rating": 5}),
        ("ratings", {"rating": 10}),
        ("events", {"event": "purchase"}),
        ("events", {"event": "view"}),
        ("events", {"rating": 3}),
    ],
)
def test_one_live_row_on_old_history_leaves_the_lists(histories, kind, fields):
    histories[kind].assert_unmoved_by({"user": "tester", "item": histories[kind].rare} | fields)


@pytest.mark.parametrize("kind", ["ratings", "events"])
@pytest.mark.parametrize("seed", range(3))
def test_an_arbitrary_row_leaves_the_lists(histories, kind, seed):
    rng = np.random.default_rng([seed, len(kind)])
    histories[kind].assert_unmoved_by(arbitrary_row(rng, USERS, ITEMS))


def test_a_bot_with_more_rows_than_everyone_else_leaves_the_lists(histories):
    items = np.random.default_rng(0).choice([*ITEMS, *[histories["events"].rare] * 200], 20_000).tolist()
    rows = [{"user": "bot", "item": item, "timestamp": 1_750_000_000 + k} for k, item in enumerate(items)]
    histories["events"].assert_unmoved_by({"user": "bot", "item": histories["events"].rare}, *rows)


def test_a_burst_after_a_gap_goes_live_and_trends(histories, tmp_path):
    rows = [{"user": user, "item": "new", "event": "purchase"} for user in range(300, 500)]
    with histories["events"].retrained_with(rows, tmp_path) as shop:
        assert shop.listed("0", model="trending")[0] == "new"
        assert "new" in shop.listed("a visitor")


def test_a_wider_scale_among_half_of_the_users_goes_live(histories, tmp_path):
    old = planted(N_USERS, N_ITEMS, 20).interactions
    rows = [
        {"user": user, "item": item, "rating": 2 * value - item % 2}
        for user, item, value in zip(*(column.tolist() for column in old[:3]), strict=True)
        if user % 2
    ]
    with histories["ratings"].retrained_with(rows, tmp_path) as shop:
        resolved = shop.get("/config", resolved=True)
        assert (resolved["rating_scale"], resolved["liked_from"]) == ([1, 10], 8)

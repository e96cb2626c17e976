"""The report measures the lists that are served."""

import numpy as np
import pytest

from app.training import run
from models.base import Run
from models.evaluation import shop_lists
from models.evaluation.schema import HYBRID
from models.evaluation.tallies import held_out_lists
from tests.support import shoppers
from tests.support.shop import GENRES, N_ITEMS, UNRATED, open_shop, stock
from tests.support.training import configure, train


@pytest.fixture
def fits(monkeypatch):
    """The measured fits. Each goes live itself, in place of a second one on all rows."""
    fits = []

    def first_fit(*arguments, real=run.first_fit):
        fits.append(real(*arguments))
        return fits[-1]

    monkeypatch.setattr(run, "first_fit", first_fit)
    monkeypatch.setattr(run, "second_fit", lambda *_: (fits[0].hybrid, fits[0].split.train.profiles))
    return fits


@pytest.mark.parametrize("split", ["random", "time"])
def test_http_serves_the_lists_that_the_report_measures(sqlite_settings, fits, split):
    with open_shop(sqlite_settings) as shop:
        stock(shop.service, members=None, rated=False)
        new = [str(column) for column in range(N_ITEMS + 1, N_ITEMS + 13)]
        shop.post("/items", items=[{"item": i, "categories": [GENRES[int(i) % 3]]} for i in new])
        ids = np.array([*map(str, range(N_ITEMS)), UNRATED, *new])
        shop.call("PATCH", f"/items/{shop.listed('a visitor')[0]}", {"hidden": True})
        configure(shop.service, evaluation={"split": split})
        train(shop.service)
        [fit], report = fits, shop.get("/evaluate")["ranking"]
        test, names = fit.split.test, [name for name in report if name != HYBRID]
        assert {*fit.hybrid.members, "popular"} <= set(names)
        assert len(test.users) > 30
        discounts = 1 / np.log2(np.arange(2, 12))
        for name, lists in held_out_lists(fit, names, 10, Run())[0].items():
            options = {} if name == HYBRID else {"model": name}
            assert [shop.listed(user, **options) for user in test.users] == ids[lists].tolist(), name
            if name in (HYBRID, "content"):
                assert lists.max() >= N_ITEMS, "items without feedback must take part"
            hits = np.split(test.hits.indices, test.hits.indptr[1:-1])
            gains = [
                np.isin(s, h) @ discounts / discounts[: len(h)].sum()
                for s, h in zip(lists, hits, strict=True)
            ]
            assert np.mean(gains) == pytest.approx(report[name]["ndcg"]), name


def test_http_serves_the_measured_lists_that_hold_repeats(sqlite_settings, fits, monkeypatch):
    measured, figures = [], shop_lists._figures
    monkeypatch.setattr(
        shop_lists, "_figures", lambda lists, hits: measured.append(lists) or figures(lists, hits)
    )
    log = shoppers.shoppers(60).interactions
    rows = zip(log.users.tolist(), log.items.tolist(), log.times.tolist(), strict=True)
    items = [{"item": i, "title": f"kind{i % 9}"} for i in range(shoppers.N_ITEMS + 12)]
    with open_shop(sqlite_settings) as shop:
        shop.post("/items", items=items)
        shop.post("/users", users=[{"user": user} for user in range(60)])
        shop.post("/ratings", ratings=[{"user": u, "item": i, "timestamp": time} for u, i, time in rows])
        shop.call("PATCH", f"/items/{np.bincount(log.items).argmax()}", {"hidden": True})
        train(shop.service)
        users = np.unique(fits[0].split.test.rows.users)
        with_seen, again = (lists[HYBRID] for lists in measured if HYBRID in lists)
        assert with_seen.max() >= shoppers.N_ITEMS, "items without feedback must take part"
        for option, lists in (("include_seen", with_seen), ("only_seen", again)):
            served = [list(map(int, shop.listed(user, **{option: True}))) for user in users]
            assert served == [each[each >= 0].tolist() for each in lists], option

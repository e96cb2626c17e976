"""The report measures the lists that are served."""

import numpy as np
import pytest

from app.training import run
from models.base import Run
from models.evaluation.schema import HYBRID
from models.evaluation.tallies import held_out_lists
from tests.support.shop import GENRES, N_ITEMS, UNRATED, open_shop, stock
from tests.support.training import configure, train


@pytest.mark.parametrize("split", ["random", "time"])
def test_http_serves_the_lists_that_the_report_measures(sqlite_settings, monkeypatch, split):
    fits = []

    def first_fit(*arguments, real=run.first_fit):
        fits.append(real(*arguments))
        return fits[-1]

    # The version that goes live is then the measured fit, and not a second one on all rows.
    monkeypatch.setattr(run, "first_fit", first_fit)
    monkeypatch.setattr(run, "second_fit", lambda *_: (fits[0].hybrid, fits[0].split.train.profiles))
    with open_shop(sqlite_settings) as shop:
        stock(shop.service, members=None, rated=False)
        new = [str(column) for column in range(N_ITEMS + 1, N_ITEMS + 13)]
        shop.post("/items", items=[{"item": i, "categories": [GENRES[int(i) % 3]]} for i in new])
        ids = np.array([*map(str, range(N_ITEMS)), UNRATED, *new])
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

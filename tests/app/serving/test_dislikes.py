"""What a user rejects draws in no more of the same: in any member, before or after a retrain."""

import numpy as np
import pytest

from models.registry import KINDS
from tests.support.databases import settings_for
from tests.support.shop import open_shop, stock
from tests.support.training import train

# Jazz is what is rejected, and rock what is bought.
JAZZ, ROCK = ["0", "3"], "1"
REJECTIONS = {
    "one star": [{"rating": 1}],
    "two stars": [{"event": "purchase"}, {"rating": 2}],
    "dislike": [{"event": "view"}, {"event": "Dislike"}],
    "returned": [{"event": "purchase", "quantity": 2}, {"quantity": -2}],
    "shown": [{"event": "impression"}],
}


def rows_of(user, rejection):
    bought = {"user": user, "item": ROCK, "event": "purchase"}
    return [bought, *({"user": user, "item": item} | row for item in JAZZ for row in rejection)]


def jazz_rank(shop, user, model):
    """The mean place of the other jazz, from 0 at the top to 1 at the bottom."""
    listed = shop.listed(user, n=100, exclude=[*JAZZ, "unrated"], **({"model": model} if model else {}))
    return np.mean([place for place, item in enumerate(listed) if int(item) % 3 == 0]) / len(listed)


@pytest.mark.parametrize("rated", [False, True])
@pytest.mark.parametrize("members", [None, {kind: {"kind": kind} for kind in KINDS}], ids=["default", "all"])
def test_a_rejection_never_draws_in_more_of_the_same(tmp_path, rated, members):
    with open_shop(settings_for(tmp_path)) as shop:
        stock(shop.service, members, rated)
        train(shop.service)
        for user, rejection in {**REJECTIONS, "control": []}.items():
            shop.post("/ratings", ratings=rows_of(user, rejection))
        ranking = shop.get("/hybrid/weights")["ranking"]
        models = [name for name in members if name in ranking and name != "normal"] if members else [None]
        for retrained in (False, True):
            if retrained:
                train(shop.service)
            ranks = {
                model: {user: jazz_rank(shop, user, model) for user in (*REJECTIONS, "control")}
                for model in models
            }
            drawn_in = {
                (model, user): (rank, by_user["control"])
                for model, by_user in ranks.items()
                for user, rank in by_user.items()
                if rank < by_user["control"] - 0.03
            }
            assert not drawn_in, retrained
            if not members and not rated:
                assert all(int(item) % 3 == 1 for user in REJECTIONS for item in shop.listed(user, n=5))


def test_before_the_first_model_what_is_shown_or_rejected_is_not_popular(empty_shop):
    rows = [{"item": name, "event": name} for name in ("impression", "dislike", "refund") for _ in range(3)]
    empty_shop.post("/ratings", ratings=[row | {"user": "a"} for row in [*rows, {"item": "bought"}]])
    assert empty_shop.listed("b")[0] == "bought"

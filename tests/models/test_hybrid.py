from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from models.base import Run
from models.baselines.item_mean import ItemMean, ItemMeanConfig
from models.evaluation.tallies import held_out_lists
from models.hybrid import Blends
from models.metrics import ndcg
from models.pipeline.scorers import RankingBlend, RatingBlend
from models.pipeline.top import top_items
from models.training.fits import first_fit, second_fit
from models.training.plan import Plan
from models.training.splits import split
from models.training.weights import rating_weights
from tests.support.planted import from_rows, planted


def train(observations, plan, run):
    first = first_fit(split(observations, plan), plan.models, run)
    return second_fit(observations, first.resolved(plan), first.hybrid.learned, run)


@cache
def weighed():
    return first_fit(split(planted(2000), Plan(evaluation={"split": "random"})), None, Run())


def test_the_blend_is_the_weighted_sum_of_its_members_alone():
    hybrid, users = weighed().hybrid, weighed().split.train.profiles.span(0, 4)
    weights = hybrid.learned.ranking
    parts = (weight * RankingBlend(hybrid, {name: 1}).scores(users) for name, weight in weights.items())
    assert_allclose(sum(parts), RankingBlend(hybrid, weights).scores(users), atol=1e-5)


def test_predictions_are_clipped_and_lists_are_not():
    beyond = ItemMean(ItemMeanConfig(), np.array([5.2, 5.8], np.float32))
    hybrid, user = (
        replace(weighed().hybrid, members={"m": beyond}, n_items=2),
        weighed().split.train.profiles.span(0, 1),
    )
    assert hybrid.predict(user, [0, 0], [0, 1], {"m": 1}).tolist() == [5, 5]
    for scores in (RatingBlend(hybrid, {"m": 1}).scores(user), RankingBlend(hybrid, {"m": 1}).scores(user)):
        assert top_items(scores, 2).tolist() == [[1, 0]]


def test_an_item_that_training_never_saw_gets_the_users_usual_rating():
    hybrid, user = weighed().hybrid, weighed().split.train.profiles.span(0, 1)
    bias = hybrid.baselines["bias"]
    known, unknown = hybrid.predict(user, [0, 0], [3, -1], hybrid.learned.rating)
    assert known == hybrid.predict(user, [0], [3], hybrid.learned.rating)[0]
    assert unknown == pytest.approx(bias.mean + bias.encode(user)[0])


def test_stored_validation_scores_give_the_metrics_of_real_lists():
    hybrid, held = weighed().hybrid, weighed().split.validation
    scores = RankingBlend(hybrid, hybrid.learned.ranking).scores(
        weighed().split.train.profiles.take(held.users)
    )
    real = ndcg(held.found(top_items(scores, 10, held.skipped)), np.diff(held.hits.indptr)).mean()
    assert weighed().validation.metrics(hybrid.learned)["ranking"]["ndcg"] == pytest.approx(real, abs=1e-3)


def test_learned_weights_sum_to_one_and_match_the_best_member():
    hybrid, validation = weighed().hybrid, weighed().validation
    assert [sum(weights.values()) for weights in hybrid.learned[:2]] == pytest.approx([1, 1])
    learned = validation.metrics(hybrid.learned)
    for name in hybrid.names("rating"):
        assert (
            learned["rating"]["rmse"] <= 1.001 * validation.metrics(Blends({name: 1}, {}))["rating"]["rmse"]
        )
    for name in hybrid.names("ranking"):
        assert (
            learned["ranking"]["ndcg"] >= 0.98 * validation.metrics(Blends({}, {name: 1}))["ranking"]["ndcg"]
        )


def test_rating_weights_undo_opposite_errors():
    truth = weighed().validation.ratings
    noise = np.random.default_rng(0).normal(size=len(truth)).astype(np.float32)
    predictions = {"a": truth + noise, "b": truth - 3 * noise, "c": truth + 5}
    learned = rating_weights([*"abc"], replace(weighed().validation, predictions=predictions))
    assert learned == pytest.approx({"a": 0.75, "b": 0.25, "c": 0}, abs=0.01)


def test_intervals_cover_nine_in_ten_and_widen_with_less_evidence():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(6000), np.tile([3, 3, 3, 40], 1500))
    items = np.concatenate([rng.choice(100, count, replace=False) for count in np.bincount(users)])
    values = rng.normal(0, 2, 6000)[users] + rng.normal(size=len(users))
    held = split(from_rows(list(zip(users, items, values, strict=True))), Plan())
    fit = first_fit(held, Plan(models={"b": {"kind": "bias"}}).models, Run())
    pairs, weights = held.test.ratings, {"b": 1.0}
    asked = held.train.profiles, pairs.users, pairs.items
    low, high = fit.validation.intervals(weights).around(fit.hybrid.predict(*asked, weights), *asked)
    assert 0.88 <= np.mean((low <= pairs.values) & (pairs.values <= high)) <= 0.92
    active = pairs.users % 4 == 3
    assert (high - low)[~active].mean() > 1.3 * (high - low)[active].mean()


def test_members_that_differ_only_in_recent_share_one_fit():
    members = {"all": {"kind": "ease"}, "lately": {"kind": "ease", "recent": 2}}
    hybrid, users = train(planted(), Plan(models=members), Run())
    assert hybrid.members["all"].weights is hybrid.members["lately"].weights
    assert not np.allclose(*(RankingBlend(hybrid, {name: 1}).scores(users) for name in members))


@pytest.mark.parametrize(
    ("rated", "dated", "extra"),
    [(False, False, set()), (False, True, {"sequence", "trending"}), (True, False, {"bayesian_mf"})],
)
def test_default_members_follow_the_data(rated, dated, extra):
    hybrid, _ = train(planted(rated=rated, dated=dated), Plan(), Run())
    assert hybrid.members.keys() == {"ease", "implicit_als", "item_knn", "popular", "visit"} | extra
    assert bool(hybrid.learned.rating) == rated


@pytest.mark.parametrize("seed", range(5))
def test_fifty_ratings_from_two_opposite_groups_give_each_its_own_list(seed):
    rng = np.random.default_rng(seed)
    rows = [
        (user, item, 5 if own else 1, rng.integers(1000))
        for user in range(10)
        for own, count in ((True, 4), (False, 1))
        for item in 2 * rng.choice(6, count, replace=False) + (user + (not own)) % 2
    ]
    hybrid, users = train(from_rows(rows), Plan(evaluation={"seed": seed}), Run())
    firsts = top_items(RankingBlend(hybrid, hybrid.learned.ranking).scores(users), 1, users)[:, 0]
    assert_array_equal(firsts % 2, np.arange(10) % 2)


@pytest.mark.parametrize("seed", range(3))
def test_the_blend_keeps_the_members_that_find_each_users_taste(seed):
    fit = first_fit(split(planted(400, 200, 20, seed=seed), Plan()), None, Run())
    lists = held_out_lists(fit, ["item_knn"], 10, Run())[0]
    blend, alone = (fit.split.test.found(lists[name]).sum() for name in ("hybrid", "item_knn"))
    assert blend >= 0.85 * alone

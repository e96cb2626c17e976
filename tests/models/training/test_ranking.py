from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.base import Run
from models.data.interactions import Interactions
from models.linear.ease import EaseConfig
from models.linear.sequence import SequenceConfig
from models.pipeline.scorers import HAD_OFFSET, RankingBlend, had_cells
from models.training import defaults, ranking
from models.training.candidates import Candidates
from models.training.fits import first_fit, second_fit, weigh_on_both_halves
from models.training.plan import Plan
from models.training.softmax import Softmax
from models.training.splits import split
from tests.support.planted import DAY, START, planted
from tests.support.shoppers import N_ITEMS, shoppers


@cache
def fit():
    return first_fit(split(shoppers(), Plan()), None, Run())


def drawn(weights, n_users=4000, each=20):
    """Candidates whose one hit was drawn from the softmax of these weights."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(len(weights), n_users * each)).astype(np.float32)
    utilities = (weights @ features + rng.gumbel(size=n_users * each)).reshape(n_users, each)
    hits = (utilities == utilities.max(axis=1, keepdims=True)).ravel()
    return Candidates(np.arange(n_users + 1) * each, features, hits, np.ones(n_users, np.int64))


def test_the_softmax_finds_the_weights_that_drew_the_hits_but_none_below_zero():
    assert_allclose(Softmax(drawn([1.5, 0.5, 0]), np.zeros(3)).fit(), [1.5, 0.5, 0], atol=0.06)
    assert Softmax(drawn([1, -1]), np.ones(2)).fit()[1] == 0


def test_a_feature_that_gains_little_gets_no_weight():
    loss, groups = Softmax(drawn([1, 0.3, 0.05]), np.zeros(3)), list(np.arange(3)[:, None])
    assert loss.fit().all()
    assert (loss.fit_few(groups, 0.005) > 0).tolist() == [True, True, False]


def test_a_huge_catalogue_pays_for_fewer_members(monkeypatch):
    usual = first_fit(split(planted(1000), Plan()), None, Run())
    monkeypatch.setattr(ranking, "_LARGE_CATALOGUE", 0.01)
    huge = first_fit(usual.split, None, Run())
    counts = [np.count_nonzero(list(each.hybrid.learned.ranking.values())) for each in (huge, usual)]
    assert 0 < counts[0] < counts[1]


def test_one_user_with_thousands_of_odd_hits_hardly_moves_the_weights():
    usual, odd = drawn([1, 0], 500), np.random.default_rng(1).normal(size=(2, 5000)).astype(np.float32)
    hits = np.append(usual.hits, odd[1] > 0)
    both = Candidates(
        np.append(usual.indptr, len(hits)),
        np.hstack([usual.scores, odd]),
        hits,
        np.append(usual.relevant, 2500),
    )
    assert_allclose(*(Softmax(each, np.zeros(2)).fit() for each in (usual, both)), atol=0.02)


def test_one_blend_puts_the_staple_or_refill_first_and_new_items_by_taste():
    hybrid, users = fit().hybrid, fit().split.train.profiles
    scores, who = RankingBlend(hybrid, hybrid.learned.ranking).scores(users), np.arange(users.size)
    assert np.mean((scores.argmax(axis=1) % 9 == who % 9) & (scores.argmax(axis=1) < 18)) > 0.95
    scores.put(had_cells(users, N_ITEMS), -np.inf)
    assert np.mean(scores.argmax(axis=1) % 3 == who % 3) > 0.95


@pytest.mark.parametrize("pin", [None, {"ease": 0.75, "repeat": 0.25}])
def test_parts_add_up_and_a_pin_is_one_share_for_every_item(pin):
    hybrid, user, columns = fit().hybrid, fit().split.train.profiles.span(0, 1), np.arange(N_ITEMS)
    blend, calibration = RankingBlend(hybrid, pin or hybrid.learned.ranking), hybrid.learned.calibration
    parts, had = blend.parts(user, columns), np.isin(columns, user.items)
    assert_allclose(sum(parts.values()), blend.scores(user)[0], atol=1e-4)
    assert_allclose(parts.pop(HAD_OFFSET), calibration.had_offset * had, rtol=1e-5)
    for name, part in parts.items():
        weights = np.where(had, (pin or calibration.had_weights)[name], blend.weights[name])
        assert_allclose(part, weights * RankingBlend(hybrid, {name: 1}).scores(user)[0], atol=1e-4)


def test_skipping_seen_items_changes_no_other_score():
    hybrid, users = fit().hybrid, fit().split.train.profiles.span(0, 9)
    tables = [RankingBlend(hybrid, hybrid.learned.ranking, skips_seen=skip).scores(users) for skip in (0, 1)]
    assert_allclose(*(np.delete(table, had_cells(users, N_ITEMS)) for table in tables))


def test_without_repeats_having_had_an_item_makes_no_difference():
    calibration = first_fit(split(planted(), Plan()), None, Run()).hybrid.learned.calibration
    assert (calibration.had_weights, calibration.had_offset) == ({}, 0)


def test_one_more_row_leaves_the_weights_nearly_as_they_were():
    rows, late = shoppers().interactions, Interactions.of([7], [50], times=2e9)
    more = shoppers()._replace(
        interactions=Interactions.of(*map(np.concatenate, zip(rows, late, strict=True)))
    )
    learned = first_fit(split(more, Plan()), None, Run()).hybrid.learned
    assert learned.ranking == pytest.approx(fit().hybrid.learned.ranking, abs=0.05)


def test_an_optional_member_without_weight_is_fitted_again_only_if_pinned_or_configured(monkeypatch):
    monkeypatch.setattr(defaults, "_ENOUGH_TO_TRY", 0)
    first = first_fit(split(planted(1000), Plan()), None, Run())
    learned, optional = first.hybrid.learned, defaults.optional_members(first.split.train)
    idle = {name for name in optional if not learned.ranking[name]}
    assert idle
    served, _ = second_fit(planted(1000), first.resolved(Plan()), learned, Run())
    assert served.members.keys() == served.learned.ranking.keys() == first.hybrid.members.keys() - idle
    assert first.resolved(Plan(), pinned=idle).models.keys() == first.hybrid.members.keys()
    assert first.resolved(Plan(models=optional)).models.keys() == first.hybrid.members.keys()


def test_without_times_short_vectors_earn_a_weight_and_cosines_keep_the_long_ones():
    hybrid = first_fit(split(planted(1000, dated=False), Plan()), None, Run()).hybrid
    assert hybrid.learned.ranking["implicit_als_broad"] > hybrid.learned.ranking["implicit_als"]
    assert hybrid.members["item_cosine"].vectors.shape == hybrid.members["implicit_als"].item_vectors.shape


def test_with_few_validation_users_the_served_lists_learn_from_both_halves():
    first = first_fit(held := split(planted(), Plan()), None, Run())
    served = weigh_on_both_halves(first, Run())
    assert set(served.split.validation.users) == {*held.validation.users, *held.test.users}
    assert served.hybrid.learned.ranking != first.hybrid.learned.ranking
    assert served.hybrid.learned.rating == first.hybrid.learned.rating


def paged(seconds_apart):
    """Users rate the items of their taste in the order of their numbers, each user in a time of their own."""
    rows = planted().interactions
    times = START + (100 * rows.users + rows.items) * float(seconds_apart)
    return planted()._replace(interactions=Interactions.of(*rows[:3], times))


def test_the_order_of_one_sitting_counts_less_than_that_of_separate_visits():
    members = {"ease": EaseConfig(), "sequence": SequenceConfig(reach=1.5, recent=0.5)}
    sitting, visits, asked = (
        first_fit(split(paged(seconds), Plan(evaluation={"split": how})), members, Run())
        for seconds, how in ((10, "auto"), (DAY / 24, "auto"), (10, "latest"))
    )
    assert [each.split.in_one_sitting for each in (sitting, visits, asked)] == [1, 0, 0]
    shares = [each.hybrid.learned.ranking["sequence"] for each in (sitting, visits, asked)]
    assert 0.5 < shares[0] < 0.85 * min(shares[1:])

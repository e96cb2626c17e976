from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from models.base import Run
from models.data import repeats
from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.data.profiles import Profiles
from models.shopping.repeat import RepeatConfig, has_repeats
from tests.support.planted import DAY, START, dataset, planted
from tests.support.shoppers import CYCLE, DAYS, shoppers


@cache
def data():
    return dataset(shoppers())


@cache
def model():
    return RepeatConfig().fit(data(), Run())


def history(items, days_ago, **columns):
    times = START + (DAYS - np.array(days_ago, float)) * DAY
    rows = Interactions.of([0] * len(items), items, times=times, **columns)
    return aggregate(rows, 1, data().spec, np.array([-1]))


def test_statistics_count_orders_and_not_lines_views_or_returns():
    user = history(
        [1] * 6,
        [30, 30, 16, 16.001, 10, 6],
        orders=[0, 0, 1, 1, -1, -1],
        quantities=[1, 1, 1, 1, -1, 1],
        weights=[1, 1, 1, 1, 0, 0.1],
        seen=[True] * 5 + [False],
    )
    assert_allclose(user.repeats, [[1, 0.5, 0.5 ** (14 / 90), 14, 10, 1]], rtol=1e-3)


def test_undated_purchases_each_count_and_a_rating_is_none():
    user = history([1] * 4, [np.nan] * 4, values=[np.nan, np.nan, np.nan, 5])
    assert user.repeats[0, repeats.EARLIER] == 2
    assert np.isfinite(model().score_profiles(user)).all()


def test_histories_with_and_without_repeats_score_alike_in_a_batch():
    users = [history([1, 2], [5, 9]), history([], []), history([3, 3], [5, 25])]
    alone = np.vstack([model().score_profiles(user) for user in users])
    assert_allclose(model().score_profiles(Profiles.concatenate(users)), alone, rtol=1e-4)


def test_what_is_bought_often_and_lately_leads_and_what_was_returned_is_last():
    user = history(
        [0] * 5 + [1] * 5 + [30, 33, 33],
        [5, 25, 45, 65, 85, 205, 225, 245, 265, 285, 45, 25, 20],
        quantities=[1] * 12 + [-1],
        weights=[1] * 12 + [0],
    )
    scores = model().score_profiles(user)[0]
    assert (scores.argmax(), scores.argmin()) == (0, 33)
    assert scores[[1, 30]].min() > np.delete(scores, [0, 1, 30]).max()


@pytest.mark.parametrize(("due", "stocked"), [(9, 12), (12, 9)])
def test_an_item_that_is_due_beats_one_that_was_just_bought(due, stocked):
    cycles = CYCLE * np.arange(4)
    user = history(
        [0] * 16 + [due] * 4 + [stocked] * 4, [*range(10, 330, 20), *(cycles + 70), *(cycles + 10)]
    )
    scores = model().score_profiles(user)[0]
    assert scores[due] > scores[stocked] + 0.5


def test_with_nothing_to_learn_from_it_goes_by_how_often():
    untaught = RepeatConfig().fit(dataset(planted(rated=False, dated=False)), Run())
    scores = untaught.score_profiles(history([4, 5, 5, 5, 6, 6], [np.nan] * 6))[0]
    assert_array_equal(np.argsort(-scores)[:3], [5, 6, 4])


def test_one_customers_repeats_do_not_make_a_shop_of_repeats():
    rows = planted(rated=False).interactions
    more = Interactions.of(
        *map(np.concatenate, zip(rows, Interactions.of([0] * 999, np.arange(999) % 80), strict=True))
    )
    assert not has_repeats(dataset(planted()._replace(interactions=more)).profiles)
    assert has_repeats(data().profiles)

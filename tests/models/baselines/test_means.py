import numpy as np
from numpy.testing import assert_allclose

from models.base import Run
from models.baselines.bias import BiasConfig
from models.baselines.item_mean import ItemMeanConfig
from models.baselines.newest import NewestConfig
from models.baselines.popular import PopularConfig, TrendingConfig
from tests.support.planted import DAY, dataset, from_rows, planted


def test_item_means_count_a_zero_and_fall_back_to_the_global_mean():
    data = dataset(from_rows([(0, 0, 0), (1, 0, 3), (0, 1, 6), (1, 1, np.nan)], n_items=3))
    assert_allclose(ItemMeanConfig().fit(data, Run()).scores, [1.5, 6, 3])


def test_bias_agrees_with_a_plain_version():
    data = dataset(planted(50, 20, 8))
    ratings = data.ratings.to_scipy(20).toarray()
    rated, users = ratings > 0, np.zeros((50, 1))
    mean = ratings[rated].mean()
    for _ in range(5):
        items = ((ratings - mean - users) * rated).sum(axis=0) / (rated.sum(axis=0) + 7)
        users = ((ratings - mean - items) * rated).sum(axis=1, keepdims=True) / (8 + 2)
    model = BiasConfig(user_damping=2, item_damping=7).fit(data, Run())
    assert_allclose(model.score(model.encode(data.profiles)), mean + users + items, atol=0.01)


def test_popular_counts_hits_and_trending_halves_them_by_age():
    rows = [(0, 0, 5, 0), (1, 0, 4, DAY), (2, 0, 1, 2 * DAY), (0, 1, 5, 2 * DAY), (3, 2, 5, 900 * DAY)]
    data = dataset(from_rows(rows))
    assert data.spec.present == 2 * DAY
    assert_allclose(PopularConfig().fit(data, Run()).scores, [2, 1, 1])
    assert_allclose(TrendingConfig(half_life_days=1).fit(data, Run()).scores, [0.75, 1, 1])


def test_a_regulars_repeats_keep_an_item_trending_but_not_for_the_first_time():
    rows = [(0, 0, np.nan, day * DAY) for day in range(3)] + [(1, 1, np.nan, 2 * DAY), (1, 2, np.nan, DAY)]
    data = dataset(from_rows(rows))
    for first_time, expected in ((False, [1, 1, 0.5]), (True, [0.25, 1, 0.5])):
        config = TrendingConfig(half_life_days=1, first_time=first_time)
        assert_allclose(config.fit(data, Run()).scores, expected)


def test_newest_goes_by_the_first_hit_and_counts_the_unchosen_and_the_absurd_as_old():
    rows = [(user, 0, np.nan, day * DAY) for user in range(4) for day in (1000, 1010)]
    rows += [(0, 1, np.nan, 1007 * DAY), (1, 1, np.nan, 1009 * DAY), (2, 2, np.nan, DAY)]
    data = dataset(from_rows(rows + [(user, 3, np.nan, 1000 * DAY) for user in range(4)], n_items=5))
    assert_allclose(
        NewestConfig(grace_days=1).fit(data, Run()).scores, -np.log([11, 4, 11, 11, 11]), rtol=1e-6
    )

import numpy as np
from numpy.testing import assert_allclose

from models.base import Run
from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.data.metadata import Metadata
from models.shopping.categories import AffinityConfig, PopularInCategoryConfig
from tests.support.planted import dataset


def scores(config):
    metadata = Metadata(
        item_categories={0: ["tea"], 1: ["Tea"], 2: ["saw"], 3: ["saw"]},
        item_attributes={1: {"brand": "a"}, 3: {"brand": "a", "serial": "x"}},
    )
    data = dataset(Observations(Interactions.of([0, 0, 1, 1, 2], [0, 1, 1, 2, 2]), 3, 5, metadata))
    return config.fit(data, Run()).score_profiles(data.profiles)[0]


def test_affinity_sums_the_logarithms_of_counts_over_chance():
    tea, saw, brand = np.log((np.array([2, 0, 1]) + 2) / (2 * np.array([3, 2, 2]) / 6 + 2))
    assert_allclose(scores(AffinityConfig()), [tea, tea + brand, saw, saw + brand, 0], rtol=1e-5)


def test_a_category_shares_the_users_interest_out_by_popularity():
    assert_allclose(scores(PopularInCategoryConfig()), [2 * 1 / 4, 2 * 2 / 4, 0, 0, 0])

import numpy as np
import pytest

from models.base import Run
from models.factors.implicit_als import ImplicitAlsConfig
from models.linear.ease import EaseConfig
from models.pipeline.diversity import by_labels, by_taste, diversify
from tests.support.planted import dataset, planted


@pytest.mark.parametrize(("amount", "order"), [(0, [0, 1, 2, 3]), (0.3, [0, 2, 1, 3]), (1, [0, 2, 3, 1])])
def test_more_diversity_lifts_unlike_items_further(amount, order):
    likeness = by_labels([["jazz"], ["jazz"], ["rock"], []])
    assert diversify(np.array([4.0, 3, 2, 0]), [likeness], amount, 9) == order


@pytest.mark.parametrize("config", [EaseConfig(), ImplicitAlsConfig(factors=3)])
def test_taste_tells_items_apart_without_labels(config):
    data = dataset(planted())
    pool = np.array([0, 3, 6, 1, 4, 2, data.n_items])
    likeness = by_taste(config.fit(data, Run()), pool, data.n_items)
    assert not likeness(6).any()
    picks = diversify(np.linspace(1, 0, 7), [likeness], 0.6, 3)
    assert set(pool[picks] % 3) == {0, 1, 2}

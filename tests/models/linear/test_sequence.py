import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.base import Run
from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.data.interest import interest
from models.linear.sequence import SequenceConfig
from models.pipeline.top import top_items
from tests.support.planted import dataset, from_rows, planted


@pytest.mark.parametrize(("reach", "backward", "discount"), [(1, 0, 0), (4, 0.5, 0.35)])
def test_the_weights_agree_with_a_plain_version(reach, backward, discount):
    data = dataset(planted(40, 30, 15))
    expected = np.zeros((30, 30))
    for user in range(40):
        history = data.profiles.span(user, user + 1)
        gaps = np.arange(15) - np.arange(15)[:, None]
        weights = np.where(gaps > 0, 1, backward) * 0.5 ** (abs(gaps) / reach) * interest(history)
        expected[np.ix_(history.items, history.items)] += weights * (gaps != 0) * (abs(gaps) <= 3 * reach)
    counts = data.item_counts + 5.0
    model = SequenceConfig(reach=reach, backward=backward, popularity_discount=discount).fit(data, Run())
    assert_allclose(
        model.weights.to_scipy(30).toarray(), expected / counts[:, None] ** 0.8 / counts**discount, rtol=1e-4
    )


def test_the_next_part_of_a_series_follows_the_latest_one():
    data = dataset(from_rows([(user, part, np.nan, part) for user in range(5) for part in range(12)]))
    model = SequenceConfig().fit(data, Run())
    viewer = aggregate(Interactions.of([0], [6], times=[99]), 1, data.spec, np.array([-1]))
    assert top_items(model.score(model.encode(viewer)), 3, viewer).tolist() == [[7, 8, 9]]


def test_a_basket_has_no_order():
    data = dataset(from_rows([(0, 0, np.nan, 5), (0, 1, np.nan, 5)]))
    weights = SequenceConfig().fit(data, Run()).weights.to_scipy(2).toarray()
    assert weights[0, 1] == weights[1, 0] > 0

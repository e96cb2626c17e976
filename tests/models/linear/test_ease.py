import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from models.base import Run
from models.data.interest import interests
from models.linear.ease import EaseConfig
from tests.support.planted import dataset, planted


def table(data, run=None, **parameters):
    return EaseConfig(**parameters).fit(data, run or Run()).weights.to_scipy(data.n_items).toarray()


def ease_by_numpy(data, regularization, dropout, activity_discount):
    x = interests(data.profiles).to_scipy(data.n_items).toarray().astype(float)
    lengths = (x > 0).sum(axis=1, keepdims=True)
    x *= (lengths / lengths.mean()) ** (-activity_discount / 2)
    gram = x.T @ x
    inverse = np.linalg.inv(gram + np.diag(regularization + dropout * np.diag(gram)))
    return np.eye(len(gram)) - inverse / np.diag(inverse)


@pytest.mark.parametrize("shape", [(300, 80, 25), (20, 700, 90)], ids=["more users", "more items"])
@pytest.mark.parametrize("penalties", [(5, 0, 0), (20, 1, 0.4)])
def test_the_weights_are_the_closed_form(shape, penalties):
    data = dataset(planted(*shape))
    given = dict(zip(("regularization", "dropout", "activity_discount"), penalties, strict=True))
    assert_allclose(table(data, kept=1000, **given), ease_by_numpy(data, *penalties), atol=2e-5)


def test_a_small_catalogue_gets_the_same_bits_on_any_number_of_threads():
    data = dataset(planted())
    usual = table(data)
    for threads in (1, 2):
        with threadpool_limits(threads, user_api="blas"):
            assert_array_equal(table(data), usual)


def test_pruning_keeps_each_items_largest_weights():
    data = dataset(planted())
    whole, pruned = table(data), table(data, kept=5)
    fifth = np.sort(np.abs(whole))[:, -5:-4]
    assert_allclose(pruned, whole * (np.abs(whole) >= fifth))


def test_items_whose_weights_all_tie_still_keep_some():
    data = dataset(planted(2, 400, 300, rated=False))
    assert set((table(data, kept=5) != 0).sum(axis=1)[data.item_counts > 0]) == {5}


def test_past_the_memory_budget_neighbours_cover_the_other_items():
    data = dataset(planted())
    model = EaseConfig().fit(data, Run(memory=16 * 30**2))
    weights = model.weights.to_scipy(data.n_items).toarray()
    assert model.config.items == 30
    assert (weights > 0).any(axis=0).all()
    assert np.mean(weights.argmax(axis=1) % 3 == np.arange(80) % 3) > 0.9

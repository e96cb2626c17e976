import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from models.base import Run
from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.kernels.arrays import frozen
from models.neural.descent import Descent, adam_step
from models.neural.examples import Examples
from models.neural.network import Network
from models.neural.next_item import NextItemConfig
from models.neural.pooling import Histories, Windows, pool
from models.neural.softmax import Sample, sampling_chances
from models.pipeline.top import top_items
from tests.support.planted import DAY, START, dataset, from_rows, planted

RATES = frozen(np.array([0.2, 0.9], np.float32))


def histories_of(rows, weights, times):
    return Histories(*map(frozen, (np.int32(rows), np.float32(weights), np.float64(times))))


def some_histories():
    """Three users, with undated entries, orders of several items and a dislike."""
    rng = np.random.default_rng(0)
    times = [np.nan, np.nan, 1, 2, 2, 2, 5, 6, 7, 8, 9, 9, 3, 3, 4, 9, 9]
    rows = np.concatenate([rng.permutation(20)[:count] for count in (12, 3, 2)])
    weights = np.where(np.arange(17) == 6, -1, rng.uniform(0.2, 1, 17))
    return np.array([0, 12, 15, 17]), histories_of(rows, weights, times)


def plain_sums(vectors, histories, first, place):
    moments = np.unique(np.nan_to_num(histories.times[first:place], nan=-1), return_inverse=True)[1]
    weights = np.maximum(histories.weights[first:place], 0) * RATES[:, None] ** (moments.max() - moments)
    return (weights @ vectors[histories.rows[first:place]]).ravel()


def test_an_example_reads_only_the_moments_before_its_own():
    indptr, histories = some_histories()
    examples = Examples.of(indptr, histories, histories.weights > 0, 100)
    assert examples.targets.tolist() == [2, 3, 4, 5, 7, 8, 9, 10, 11, 14]
    assert examples.starts.tolist() == [2, 3, 3, 3, 7, 8, 9, 10, 10, 14]
    assert examples.stops.tolist() == [3, 6, 6, 6, 8, 9, 10, 12, 12, 15]
    assert Examples.of(indptr, histories, histories.weights > 0, 3).targets.tolist() == [10, 11, 14]
    passed = [batch.targets for batch in examples.batches(4, np.random.default_rng(0))]
    assert_array_equal(np.sort(np.concatenate(passed)), examples.targets)


def test_a_long_history_is_not_cut_inside_an_order():
    vectors = frozen(np.random.default_rng(0).standard_normal((300, 16), np.float32))
    histories = histories_of(np.arange(300), np.ones(300), np.arange(300) // 100)
    windows = Windows(*(frozen(np.array(column)) for column in ([0], [0, 1], [300])))
    assert_allclose(
        pool(vectors, RATES, histories, windows)[0][0], plain_sums(vectors, histories, 100, 300), atol=1e-4
    )


def test_the_gradient_is_that_of_the_plain_loss():
    rng, (indptr, histories) = np.random.default_rng(1), some_histories()
    items = frozen(np.arange(20, dtype=np.int32))
    network = Network.initial(items, np.arange(20.0), 16, len(RATES), rng)
    examples = Examples.of(indptr, histories, histories.weights > 0, 100)
    [batch] = examples.batches(100, rng)
    sample, kept = (
        Sample.draw(items, np.full(20, 0.6, np.float32), rng),
        np.float32(rng.integers(0, 3, (10, 32))),
    )

    def loss(net):
        whole = 0.0
        for place, k in enumerate(examples.targets.searchsorted(batch.targets)):
            target, first, start, stop = (column[k] for column in examples[:4])
            sums = plain_sums(net.vectors, histories, first, start)[None]
            logits = net.vectors @ net.forward(sums, kept[place]).users[0] + net.biases[0, :20]
            wrong = ~np.isin(sample.rows, histories.rows[first:stop])
            odds = np.exp(logits[sample.rows] - logits[histories.rows[target]]) / sample.chances
            whole += histories.weights[target] * np.log1p(odds[wrong].sum())
        return whole

    gradient = Network._make(map(np.zeros_like, network))
    Descent(network, RATES, histories, items, np.ones(20)).add_gradient(
        batch, sample, kept, gradient, np.zeros(20, bool)
    )
    for name, array in network._asdict().items():
        step = 1e-6 * rng.standard_normal(array.shape)
        above, below = (
            loss(Network._make(map(np.float64, network))._replace(**{name: array + way * step}))
            for way in (1, -1)
        )
        assert (getattr(gradient, name) * step).sum() == pytest.approx((above - below) / 2, rel=2e-3), name


def test_adam_moves_only_the_marked_rows():
    weights, one, other, means, squares = arrays = np.random.default_rng(0).random((5, 2, 16), np.float32)
    before, gradient = arrays.copy(), one + other
    moved = 0.99 * weights - 0.1 * (0.9 * means + 0.1 * gradient) / np.sqrt(
        0.99 * squares + 0.01 * gradient**2
    )
    adam_step(*arrays, np.array([True, False]), 0.1, 0.99)
    assert_allclose(weights[0], moved[0], atol=1e-5)
    assert not arrays[1:3, 0].any()
    assert_array_equal(arrays[:, 1], before[:, 1])


def test_a_sample_has_its_size_and_a_small_catalogue_is_taken_whole():
    assert sampling_chances(1e4 / np.arange(1, 5000), 400).sum() == pytest.approx(400, rel=0.01)
    assert sampling_chances(np.array([90.0, 1, 0]), 400).tolist() == [1, 1, 0]


def walks(**config):
    """Everybody goes round the same ring of 40 items, from somewhere."""
    rows = [(user, (user + step) % 40, 5, START + step * DAY) for user in range(400) for step in range(8)]
    data = dataset(from_rows(rows, 400, 41))
    return data, NextItemConfig(**config).fit(data, Run(threads=1))


def test_it_learns_which_way_a_history_goes():
    data, model = walks(epochs=12)
    users = aggregate(Interactions.of([0, 0, 0], [10, 11, 12], 5, [1, 2, 3]), 1, data.spec, np.array([-1]))
    [scores] = model.score_profiles(users)
    scores[users.items] = -np.inf
    assert scores.argmax() == 13


@pytest.mark.parametrize("row", [(0, 200, 5, 0), (7, 150, 5, START + 400 * DAY)])
def test_one_more_entry_leaves_the_lists(row):
    rows = list(zip(*(column.tolist() for column in planted(400, 200, 20).interactions[:4]), strict=True))
    users = dataset(from_rows(rows, 400, 201)).profiles
    models = (
        NextItemConfig().fit(dataset(from_rows(each, 400, 201)), Run()) for each in (rows, [*rows, row])
    )
    before, after = (top_items(model.score_profiles(users), 10, users) for model in models)
    assert (before[:, None] == after[:, :, None]).sum() > 0.95 * before.size


def test_items_beyond_the_limit_share_one_score_and_say_nothing():
    data, model = walks(items=30, epochs=1)
    scores = model.score_profiles(data.profiles.take(np.array([0, 31, 32])))
    assert (scores[:, 30:] == scores[:, 30:31]).all()
    assert_array_equal(scores[1], scores[2])

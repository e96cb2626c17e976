from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from models.base import Run
from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.data.metadata import Metadata
from models.factors.bayesian.model import BayesianMFConfig
from models.factors.bayesian.sizes import choose_sizes
from models.kernels.arrays import Sparse
from tests.support.planted import DAY, START, dataset, planted

USERS, ITEMS = 400, 300
CONFIG = BayesianMFConfig(sweeps=40)


def sample_of(truth, per_user, noise=0.5, times=np.nan):
    """Noisy ratings of a few random items per user, from a table of true ones."""
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(USERS), per_user)
    items = np.argsort(rng.random((USERS, ITEMS)))[:, :per_user].ravel()
    values = truth[users, items] + np.broadcast_to(noise, USERS)[users] * rng.normal(size=len(users))
    interactions = Interactions.of(users, items, values, np.broadcast_to(times, USERS)[users])
    return dataset(Observations(interactions, USERS, ITEMS))


def error(data, truth, config=CONFIG, **metadata):
    model = config.fit(replace(data, metadata=Metadata(**metadata)), Run())
    return np.sqrt(np.mean((model.score(model.user_vectors) - truth) ** 2))


def two_camps(count):
    return np.arange(count) % 2 * 2.0 - 1


def graph_within_camps(count):
    sources = np.repeat(np.arange(count), 6)
    targets = (sources + 2 * np.random.default_rng(0).integers(1, count // 2, len(sources))) % count
    return Sparse.from_scipy(csr_array((np.ones(len(sources)), (sources, targets)), shape=(count, count)))


def test_planted_factors_are_recovered_to_well_within_the_noise():
    rng = np.random.default_rng(1)
    truth = 3 + 0.6 * rng.normal(size=(USERS, 3)) @ rng.normal(size=(3, ITEMS)) + rng.normal(0, 0.4, ITEMS)
    assert error(sample_of(truth, 60), truth) < 0.22


def test_erratic_users_count_for_less():
    truth = np.tile(3 + two_camps(ITEMS), (USERS, 1))
    model = CONFIG.fit(sample_of(truth, 40, noise=np.where(two_camps(USERS) > 0, 2, 0.3)), Run())
    steady, erratic = model.prior.user_precisions[:-1].reshape(-1, 2).mean(axis=0)
    assert steady > 5 * erratic


@pytest.mark.parametrize(
    "metadata",
    [
        {"item_categories": {item: ["odd" if item % 2 else "even", "film"] for item in range(ITEMS)}},
        {"item_attributes": {item: {"price": 1e6 * (item % 2) + item} for item in range(ITEMS)}},
        {"links": graph_within_camps(ITEMS)},
    ],
    ids=lambda metadata: next(iter(metadata)),
)
def test_what_is_known_of_items_helps_where_ratings_are_few(metadata):
    truth = np.tile(3 + two_camps(ITEMS), (USERS, 1))
    data = sample_of(truth, 2)
    assert error(data, truth, **metadata) < 0.6 * error(data, truth)


@pytest.mark.parametrize(
    "metadata",
    [
        {"user_attributes": {user: {"student": bool(user % 2)} for user in range(USERS)}},
        {"trust": graph_within_camps(USERS)},
    ],
    ids=lambda metadata: next(iter(metadata)),
)
def test_what_is_known_of_users_helps_where_ratings_are_few(metadata):
    truth = np.tile(3 + two_camps(USERS)[:, None], ITEMS)
    data = sample_of(truth, 2, noise=1)
    assert error(data, truth, **metadata) < 0.7 * error(data, truth)


def test_times_help_where_ratings_drift():
    truth = np.tile(np.linspace(2, 4, USERS)[:, None], ITEMS)
    dated = sample_of(truth, 2, noise=1, times=START + DAY * np.arange(USERS))
    assert error(dated, truth) < 0.7 * error(sample_of(truth, 2, noise=1), truth)


def test_useless_attributes_do_next_to_no_harm():
    rng = np.random.default_rng(1)
    truth = 3 + np.outer(two_camps(USERS), two_camps(ITEMS))
    junk = {
        item: {"sku": f"s{item}", "shelf": str(rng.integers(40)), "weight": rng.lognormal(0, 20), "new": True}
        for item in range(ITEMS)
    }
    data = sample_of(truth, 30)
    assert error(data, truth, item_attributes=junk) < 1.1 * error(data, truth)


def test_an_item_nobody_rated_is_predicted_from_its_category():
    observations = planted()
    categories = {item: [f"taste {item % 3}"] for item in range(83)}
    data = replace(dataset(observations), n_items=83, metadata=Metadata(item_categories=categories))
    model = CONFIG.fit(data, Run())
    favourites = 80 + model.score(model.user_vectors)[:, 80:].argmax(axis=1)
    assert np.mean(favourites % 3 == np.arange(data.n_users) % 3) > 0.9


def test_folding_in_an_unchanged_history_gives_the_trained_vector():
    data = dataset(planted())
    model = CONFIG.fit(data, Run())
    assert_allclose(model.encode(data.profiles.as_changed()), model.user_vectors, atol=1e-5)


@pytest.mark.parametrize("change", [{"rank": 1}, {"rank": 20}, {"sweeps": 1}, {"features": 0}], ids=str)
def test_every_parameter_has_an_effect(change):
    data = dataset(planted())
    usual, changed = CONFIG.fit(data, Run()), CONFIG.model_copy(update=change).fit(data, Run())
    assert change.items() <= changed.config.model_dump().items()
    assert 0.05 < np.abs(usual.score(usual.user_vectors) - changed.score(changed.user_vectors)).max() < 10


def sizes(ratings, users, items, memory=2**31):
    def rows(count):
        return SimpleNamespace(indptr=np.linspace(0, ratings, count + 1, dtype=int), values=range(ratings))

    shape = SimpleNamespace(ratings=rows(users), ratings_by_item=rows(items), n_users=users, n_items=items)
    return choose_sizes(shape, memory, None, None, None)


def test_sizes_grow_with_the_data_and_shrink_with_sparsity_time_and_memory():
    tiny, small, medium = sizes(50, 10, 20), sizes(10**5, 1000, 1700), sizes(10**6, 6000, 4000)
    large = sizes(25 * 10**6, 160_000, 60_000)
    assert tiny.rank == small.rank < medium.rank < large.rank
    assert tiny.features < small.features
    assert large.sweeps < medium.sweeps
    assert sizes(10**6, 20_000, 300_000).rank < medium.rank
    assert sizes(4 * 10**6, 70_000, 100).rank < sizes(4 * 10**6, 40_000, 30_000).rank
    tight = sizes(10**6, 6000, 4000, memory=25 * 10**6)
    assert tight.rank < medium.rank
    assert tight.features < medium.features

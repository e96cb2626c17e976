"""What `mf` and `bayesian_mf` share: scoring, similarities and folding in."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.base import Run
from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.factors.bayesian.model import BayesianMFConfig
from models.factors.fold_in import HISTORY_POWER
from models.factors.mf import MFConfig
from tests.support.planted import dataset, from_rows, planted

pytestmark = pytest.mark.parametrize(
    "config", [MFConfig(), BayesianMFConfig(sweeps=30)], ids=lambda c: c.kind
)


@cache
def fitted(config):
    """The last user and the last item have no rating."""
    interactions = planted().interactions
    data = dataset(from_rows(list(zip(*interactions[:3], strict=True)), 301, 81))
    return data, config.fit(data, Run())


def visitor(data, items, values, row=-1):
    return aggregate(Interactions.of(np.zeros(len(items)), items, values), 1, data.spec, np.array([row]))


def test_a_new_user_is_the_ridge_solution_and_events_only_move_the_prior(config):
    data, model = fitted(config)
    prior, items, values = model.prior, np.array([3, 9, 10, 80, 20]), np.array([5, 4, 1, 2, np.nan])
    centre = prior.centre[0] + np.log1p(5) * prior.count_pull[0]
    if len(prior.item_pulls):
        centre = centre + prior.item_pulls[items].sum(axis=0) / 5**HISTORY_POWER
    rated, free = model.item_vectors[items[:4]].astype(float), np.r_[0, 2 : len(centre)]
    weighted = prior.user_precisions[-1] * prior.item_precisions[items[:4]] * rated[:, free].T
    errors = (values[:4] - prior.mean) / prior.unit - rated @ centre
    vector = centre.astype(float)
    vector[free] += np.linalg.solve(
        prior.precision[np.ix_(free, free)] + weighted @ rated[:, free], weighted @ errors
    )
    scores = model.score(model.encode(visitor(data, items, values)))
    assert_allclose(scores[0], prior.mean + prior.unit * model.item_vectors @ vector, atol=1e-3)


def test_a_batch_may_mix_unchanged_and_changed_users(config):
    data, model = fitted(config)
    users = data.profiles.span(0, 4)._replace(row=np.array([0, -1, 2, -1], np.int32))
    users = users._replace(changed=users.row < 0)
    assert_allclose(model.encode(users), np.vstack([model.encode(users.span(k, k + 1)) for k in range(4)]))


def test_a_user_whose_ratings_are_all_deleted_is_a_stranger(config):
    data, model = fitted(config)
    assert_allclose(
        model.encode(visitor(data, [], [], row=7)), model.encode(visitor(data, [], [])), atol=1e-6
    )


def test_a_user_who_changes_their_mind_gets_the_other_taste(config):
    data, model = fitted(config)
    items = data.profiles.span(0, 1).items
    scores = model.score(model.encode(visitor(data, items, np.where(items % 3 == 1, 5, 1), row=0)))
    assert np.mean(np.argsort(-scores[0])[:10] % 3 == 1) >= 0.8


@pytest.mark.parametrize("side", ["users", "items"])
def test_similar_rows_share_a_taste_and_an_unrated_row_is_like_no_other(config, side):
    model = fitted(config)[1]
    taste = (model.user_vectors if side == "users" else model.item_vectors)[:-1, 2:]
    lengths = np.linalg.norm(taste, axis=1)
    similar = model.similar(side, 4)
    assert_allclose(similar[:-1], taste @ taste[4] / lengths / lengths[4], atol=1e-5)
    assert (np.argsort(-similar)[:15] % 3 == 1).all()
    assert similar[-1] == 0
    assert not model.similar(side, len(taste)).any()


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-10, 10), (0, 1e6), (1e-6, 5e-6)])
def test_the_scale_only_rescales_the_predictions(config, low, high):
    data, model = fitted(config)
    users, items, values = planted().interactions[:3]
    moved = dataset(
        from_rows(list(zip(users, items, low + (values - 1) / 4 * (high - low), strict=True)), 301, 81)
    )
    other = config.fit(moved, Run())
    for ours, theirs in (
        (data.profiles, moved.profiles),
        (data.profiles.as_changed(), moved.profiles.as_changed()),
    ):
        stars = 1 + 4 * (other.score(other.encode(theirs)) - low) / (high - low)
        assert np.abs(stars - model.score(model.encode(ours))).mean() < 0.03


def test_any_number_of_threads_gives_the_very_same_vectors(config):
    data, model = fitted(config)
    for threads in (1, 3):
        again = config.fit(data, Run(threads=threads))
        assert (again.user_vectors == model.user_vectors).all()
        assert (again.item_vectors == model.item_vectors).all()
    assert (config.fit(data, Run(seed=1)).item_vectors != model.item_vectors).any()


def test_progress_rises_and_can_cancel_the_fit(config):
    shares = []

    def progress(share):
        shares.append(share)
        if share > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        config.fit(fitted(config)[0], Run(progress=progress))
    assert len(shares) > 5
    assert shares == sorted(shares)


def test_a_long_pass_on_all_cores_gives_the_same_scores(config, monkeypatch):
    data, model = fitted(config)
    user = model.encode(data.profiles.span(7, 8))
    expected = model.score(user)
    monkeypatch.setattr("models.factors.vectors._LONG_PASS", 0)
    assert_allclose(model.score(user), expected, rtol=1e-5)

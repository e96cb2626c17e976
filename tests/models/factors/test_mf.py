from functools import cache

import numpy as np
import pytest

from models.base import FitError, Run
from models.factors.mf import MFConfig
from models.training.plan import Plan
from models.training.splits import split
from tests.support.planted import dataset, from_rows, planted


@cache
def held():
    return split(planted(), Plan())


def fit(**parameters):
    return MFConfig(**parameters).fit(held().train, Run(validation=held().validation.ratings))


@pytest.mark.parametrize(
    "change",
    [
        {"factors": 3},
        {"learning_rate": 0.02},
        {"epochs": 9},
        {"regularization": 0.2},
        {"user_regularization": 0.2},
        {"item_regularization": 0.0},
    ],
    ids=str,
)
def test_every_parameter_has_an_effect(change):
    usual, changed = fit(epochs=20), fit(**{"epochs": 20, **change})
    assert np.abs(usual.score(usual.user_vectors) - changed.score(changed.user_vectors)).max() > 0.05


def test_the_learning_curve_ends_at_the_models_error():
    model, pairs = fit(epochs=30), held().validation.ratings
    curve = model.learning_curve()
    predicted = np.clip(model.predict(model.user_vectors, pairs.users, pairs.items), 1, 5)
    assert len(curve["train"]) == len(curve["validation"]) == 30
    assert curve["train"][-1] < 0.6 * curve["train"][0]
    assert curve["validation"][-1] == pytest.approx(
        np.sqrt(np.mean((predicted - pairs.values) ** 2)), rel=1e-4
    )


def test_without_epochs_the_fit_stops_early_and_keeps_its_best_epoch():
    model = fit(regularization=0.01, learning_rate=0.02)
    errors = model.learning_curve()["validation"]
    assert model.config.epochs == errors.argmin() + 1 < len(errors) < 100
    assert (model.config.fit(held().train, Run()).item_vectors == model.item_vectors).all()


def test_without_validation_rows_a_slower_rate_gets_more_epochs():
    slow, fast = (MFConfig(learning_rate=rate).fit(held().train, Run()) for rate in (0.005, 0.02))
    assert slow.config.epochs == 4 * fast.config.epochs
    assert list(slow.learning_curve()) == ["train"]


def test_little_memory_means_fewer_factors():
    assert MFConfig(epochs=1).fit(held().train, Run(memory=100_000)).config.factors == 14


def test_more_factors_than_ratings_give_a_finite_model():
    data = dataset(from_rows([(k, k, 1 + k % 5) for k in range(10)]))
    model = MFConfig(factors=15).fit(data, Run())
    assert np.abs(model.score(model.encode(data.profiles.as_changed())) - 3).max() < 3


@pytest.mark.parametrize("epochs", [None, 1, 50])
@pytest.mark.parametrize("parameters", [{"learning_rate": 10}, {"regularization": 1000}], ids=str)
def test_divergence_fails_with_the_fix(parameters, epochs):
    with pytest.raises(FitError, match="lower its learning_rate"):
        fit(epochs=epochs, **parameters)

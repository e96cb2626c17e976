import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.base import Run
from models.data.interest import interests
from models.factors.implicit_als import ImplicitAlsConfig
from tests.support.planted import dataset, planted


@pytest.mark.parametrize("feedback", ["ratings", "implicit"])
def test_a_fold_in_solves_the_weighted_least_squares(feedback):
    data = dataset(planted(), feedback=feedback)
    model = ImplicitAlsConfig(factors=20, confidence=3, regularization=8).fit(data, Run())
    y = model.item_vectors.astype(float)
    assert_allclose(y.T @ y, np.diag(model.spectrum), atol=1e-3)
    users = data.profiles.span(0, 5)
    for row, folded in zip(interests(users).to_scipy(80).toarray(), model.fold_in(users), strict=True):
        weights = 1 + 3 * np.maximum(row, 1) * (row > 0)
        penalty = 8 * (1 + 3 * np.count_nonzero(row) / 80)
        exact = np.linalg.solve(
            y.T * weights @ y + penalty * np.eye(y.shape[1]), y.T @ (weights * np.minimum(row, 1))
        )
        assert_allclose(folded, exact, atol=2e-3)


@pytest.mark.parametrize("change", [{"factors": 2}, {"confidence": 9}, {"regularization": 2}, {"epochs": 1}])
def test_every_parameter_has_an_effect(change):
    data = dataset(planted())
    usual, changed = (ImplicitAlsConfig(**given).fit(data, Run()) for given in ({}, change))
    assert not np.allclose(
        *(model.score(model.encode(data.profiles)) for model in (usual, changed)), atol=0.01
    )


def test_sparser_data_gets_more_confidence():
    dense, sparse = (
        ImplicitAlsConfig().fit(dataset(planted(300, items, 10)), Run()).config for items in (40, 2000)
    )
    assert sparse.confidence > 5 * dense.confidence

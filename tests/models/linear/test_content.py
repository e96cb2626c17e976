import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.base import Run
from models.data.interest import interests
from models.data.metadata import Metadata
from models.data.profiles import Profiles
from models.linear.content import ContentConfig
from tests.support.planted import dataset, described, planted


@pytest.mark.parametrize("n_chosen", [6, 40])
def test_it_is_the_ridge_regression_on_the_items_with_feedback(n_chosen):
    rng = np.random.default_rng(0)
    texts = {item: " ".join(rng.choice(list("abcdefgh"), rng.integers(5, 9))) for item in range(44)}
    data = dataset(planted(30, n_chosen, 4)._replace(n_items=45, metadata=Metadata(item_texts=texts)))
    model = ContentConfig(regularization=2, dropout=0.1, length_bonus=0.2).fit(data, Run())

    vectors, chosen = model.content.vectors.to_scipy(8).toarray(), data.item_counts > 0
    gram = vectors[chosen].T @ vectors[chosen]
    weights = (
        interests(data.profiles).to_scipy(45)
        @ vectors
        @ np.linalg.inv(gram + np.diag(2 + 0.1 * np.diag(gram)))
    )
    expected = weights @ vectors.T * (vectors > 0).sum(axis=1) ** 0.2
    users = model.encode(data.profiles)
    assert_allclose(model.score(users), expected, atol=1e-5)
    assert_allclose(model.score_content(users, model.content.vectors), expected, atol=1e-5)


def test_with_recent_the_latest_item_counts_most():
    data = dataset(described(planted()))
    user = Profiles.of_items([0, 3, 4])._replace(times=np.array([1.0, 2, 3]))
    evenly, lately = (
        ContentConfig(recent=half).fit(data, Run()).score_profiles(user)[0] for half in (None, 0.5)
    )
    assert evenly[30] > evenly[22]
    assert lately[30] < lately[22]


def test_unregressed_it_sums_cosines():
    data = dataset(described(planted()))
    model = ContentConfig(regressed=False, length_bonus=0).fit(data, Run())
    vectors = model.content.vectors.to_scipy(model.content.n_terms).toarray()
    assert_allclose(
        model.score_profiles(Profiles.of_items([0, 4]))[0], vectors @ vectors[[0, 4]].sum(axis=0), atol=1e-6
    )

"""The contract suite covers each kind's defaults; this covers the other options, on the same awkward data."""

import numpy as np
import pytest

from models.base import Run
from models.data.metadata import Metadata
from models.neighbors.item_knn import ItemKnnConfig
from models.neighbors.user_knn import UserKnnConfig
from models.storage import folder as storage
from tests.models.test_contract import AWKWARD
from tests.support.planted import dataset

CHOICES = {
    ItemKnnConfig: {
        "similarity": ["cosine", "pearson", "jaccard", "sis", "content", "learned"],
        "centering": ["bias", "item_mean", "user_mean", "none"],
        "user_weight": ["none", "trust"],
        "item_weight": ["none", "pagerank", "hits", "importance"],
        "damping": [0, 1],
        "normalize": [True, False],
    },
    UserKnnConfig: {
        "similarity": ["centered_cosine", "cosine", "pearson", "jaccard", "sis"],
        "implication": ["liked", "rated"],
        "max_raters": [0, 1],
    },
}
SHARED = {"neighbors": [0, 1, 10**9], "shrinkage": [0, 5], "aggregate": ["weighted", "mean"]}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("kind", CHOICES)
def test_any_options_give_finite_answers_and_can_be_stored(kind, case, tmp_path):
    rng, rows = np.random.default_rng(0), AWKWARD[case]
    for _ in range(25):
        metadata = Metadata(
            item_categories={0: ["a"], rows.n_items - 1: ["a", "b"]},
            importance=rng.choice([0, 1e9, np.nan], rows.n_items),
            reputation=rng.choice([0, 1e-6, 1e9, np.nan], rows.n_users),
        )
        data = dataset(rows._replace(metadata=metadata))
        options = {
            name: values[rng.integers(len(values))] for name, values in (CHOICES[kind] | SHARED).items()
        }
        model = kind(**options).fit(data, Run(threads=1))
        assert np.isfinite([model.score(data.profiles), model.predict_all(data.profiles)]).all(), options
    storage.save(model, tmp_path / "model")
    loaded = storage.load(type(model), tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_all(data.profiles), model.predict_all(data.profiles))

"""Whatever the test rows' values are, everything that was chosen or fitted is the same."""

import numpy as np
import pytest

from models.base import Run
from models.data.interactions import Interactions
from models.evaluation.comparison import compare
from models.evaluation.folds import Folds
from models.evaluation.study import Study
from models.storage import folder as storage
from models.training.fits import first_fit
from models.training.plan import Plan
from models.training.splits import split
from tests.support.planted import planted


def shuffled(observations, rows):
    values = observations.interactions.values.copy()
    values[rows] = np.random.default_rng(0).permutation(values[rows])
    assert (values != observations.interactions.values).any()
    return observations._replace(
        interactions=Interactions.of(*observations.interactions._replace(values=values))
    )


def rows_tested(observations, held):
    """Every row that is out of training and whose user is in the test half."""
    interactions, train = (
        observations.interactions,
        held.train.ratings.to_scipy(observations.n_items).toarray(),
    )
    return (train[interactions.users, interactions.items] == 0) & np.isin(
        interactions.users, [*held.test.users, *held.test.ratings.users]
    )


@pytest.mark.parametrize("protocol", ["random", "time", "latest"])
def test_shuffled_test_values_change_no_weight_parameter_or_array(protocol, tmp_path):
    plan, observations = Plan(evaluation={"split": protocol}), planted()
    held = split(observations, plan)
    other = split(shuffled(observations, rows_tested(observations, held)), plan)
    assert (held.test.ratings.values != other.test.ratings.values).any()
    saved = []
    for name, each in (("first", held), ("second", other)):
        fit = first_fit(each, None, Run())
        storage.save((fit.hybrid, fit.validation), tmp_path / name)
        saved.append({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()})
    assert saved[0] == saved[1]


def test_a_test_file_chooses_nothing_in_a_study():
    models = {"cf": {"kind": "item_knn"}, "mf": {"kind": "mf"}}
    study = Study(models=models, grid={"cf": {"neighbors": [2, 5, 20]}, "mf": {"factors": [1, 4]}})
    given = np.arange(planted().interactions.size) % 5 == 4
    first, second = (
        compare(Folds(observations, study.plan(Plan()), study, given), Run())
        for observations in (planted(), shuffled(planted(), given))
    )
    assert second.rating["hybrid"].rmse > 1.5 * first.rating["hybrid"].rmse
    for name, member in first.members.items():
        chosen = {"parameters", "weights", "learning_curve"}
        assert member.model_dump(include=chosen) == second.members[name].model_dump(include=chosen)
    assert first.weight_curve.between == second.weight_curve.between
    assert first.item_map == second.item_map

import numpy as np
import pytest

from models.base import Run
from models.baselines.group_mean import GroupMeanConfig
from models.baselines.normal import NormalConfig
from tests.support.tables import _, predictions, profile, random_table, table_data

# Item 0 has the most ratings, then item 1. The target is item 3.
TABLE = [[5, 1, 2, _], [5, 1, 3, 4], [5, 1, _, 5], [5, 2, _, 3], [4, _, 2, 1]]


def test_normal_draws_have_each_items_mean_and_deviation():
    table = np.full((4000, 3), np.nan)
    table[:2, :2] = [[1, 4], [3, 4]]
    draws = predictions(NormalConfig(), table_data(table))
    # The unrated item takes the mean and deviation of all ratings.
    assert draws.mean(axis=0) == pytest.approx([2, 4, 3], abs=0.06)
    assert draws.std(axis=0) == pytest.approx([1, 0, 1.5**0.5], abs=0.06)
    assert np.mean(abs(draws[:, 0] - 2) < 1) == pytest.approx(0.683, abs=0.025)
    assert abs(np.corrcoef(draws[:, 0], draws[:, 2])[0, 1]) < 0.05


def test_a_pairs_draw_changes_only_with_the_seed():
    data = table_data(TABLE)
    first, again, other = (NormalConfig().fit(data, Run(seed=s)).score(np.arange(5)) for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


@pytest.mark.parametrize(("depth", "expected"), [(0, 13 / 4), (1, 4), (2, 4.5), (3, 4.5)])
def test_a_worked_group_narrows_until_nobody_would_be_left(depth, expected):
    assert predictions(GroupMeanConfig(depth=depth), table_data(TABLE))[0, 3] == pytest.approx(expected)


def test_a_random_order_picks_any_of_the_users_items():
    data, config = table_data(TABLE), GroupMeanConfig(depth=1, order="random")
    found = {config.fit(data, Run(seed=seed)).score(data.rated)[0, 3] for seed in range(30)}
    assert found == {4, 4.5, 1}


@pytest.mark.parametrize("shares", [0.6, [0.9] * 3 + [0.01] * 4], ids=["even", "rare targets"])
def test_group_means_agree_with_their_twin(shares):
    table = np.round(random_table(0, (400, 7), shares) / 2)
    rated, expected = ~np.isnan(table), np.empty((60, 7))
    by_popularity = np.argsort(-rated.sum(axis=0), kind="stable")
    for user, target in np.ndindex(expected.shape):
        group = rated[:, target] & (np.arange(400) != user)
        for item in [item for item in by_popularity if rated[user, item] and item != target][:3]:
            narrower = group & (table[:, item] == table[user, item])
            if not narrower.any():
                break
            group = narrower
        expected[user, target] = table[group, target].mean() if group.any() else np.nanmean(table)
    np.testing.assert_allclose(predictions(GroupMeanConfig(), table_data(table))[:60], expected, rtol=1e-5)


def test_neither_a_users_old_row_nor_an_erased_user_is_in_a_group():
    model = GroupMeanConfig().fit(data := table_data(TABLE), Run())
    assert model.score(profile(data, [5, 1, 3, _], row=1))[0, 3] == 5
    assert model.without_users(np.array([2])).score(data.rated)[0, 3] == 4

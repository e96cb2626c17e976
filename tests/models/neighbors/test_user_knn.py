import tracemalloc

import numpy as np
import pytest

from models.base import Run
from models.baselines.bias import BiasConfig
from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.neighbors.user_knn import UserKnnConfig
from tests.support.planted import dataset, from_rows
from tests.support.tables import _, predictions, profile, random_table, scores, table_data

# User 0 has mean 3.5. Users 1 to 3 have means 4, 2 and 3, and Jaccard similarities 2/3, 1/3 and 1/4 to them.
TABLE = [[4, 3, _, _], [5, 2, 5, _], [3, _, 1, _], [_, 1, 4, 4]]
SIMILARITIES = ["centered_cosine", "cosine", "pearson", "jaccard", "sis"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"neighbors": 0}, 3.5 + (2 / 3 - 1 / 3 + 1 / 4) / (2 / 3 + 1 / 3 + 1 / 4)),
        ({"neighbors": 2}, 3.5 + 1 / 3),
        ({"neighbors": 1}, 4.5),
        ({"neighbors": 2, "aggregate": "mean"}, 3.0),
        ({"neighbors": 2, "shrinkage": 2}, 3.5 + (1 / 3 - 1 / 9) / (1 / 3 + 1 / 9)),
    ],
)
def test_a_worked_prediction(options, expected):
    config = UserKnnConfig(**{"similarity": "jaccard", "shrinkage": 0} | options)
    assert predictions(config, table_data(TABLE))[0, 2] == pytest.approx(expected)


def test_a_worked_list():
    """Users 1 and 2 are nearest. A 3 counts a quarter, and a lower rating nothing."""
    table = [[4, 3, _, _], [5, 3, 5, 1], [3, _, 3, _], [_, 1, 4, 4]]
    config = UserKnnConfig(similarity="jaccard", shrinkage=0, neighbors=2)
    assert scores(config, table_data(table))[0, 2:] == pytest.approx([2 / 3 + 1 / 3 / 4, 0])


@pytest.mark.parametrize("similarity", ["cosine", "centered_cosine"])
@pytest.mark.parametrize("aggregate", ["weighted", "mean"])
def test_predictions_agree_with_their_twin(similarity, aggregate):
    table = random_table(0)
    means = np.nanmean(table, axis=1)
    rows = np.nan_to_num(table - means[:, None] * (similarity == "centered_cosine"))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    cosines = rows @ rows.T * (1 - np.eye(len(table)))
    expected = predictions(BiasConfig(), table_data(table))
    for user, item in np.ndindex(table.shape):
        s = cosines[user]
        raters = np.flatnonzero(~np.isnan(table[:, item]) & (s > 0 if aggregate == "mean" else s != 0))
        near = raters[np.argsort(-s[raters])[:8]]
        if len(near) and aggregate == "mean":
            expected[user, item] = table[near, item].mean()
        elif len(near):
            expected[user, item] = (
                means[user] + s[near] @ (table[near, item] - means[near]) / abs(s[near]).sum()
            )
    config = UserKnnConfig(similarity=similarity, aggregate=aggregate, neighbors=8, shrinkage=0)
    np.testing.assert_allclose(predictions(config, table_data(table)), expected, atol=1e-4)


def test_sis_tells_apart_neighbours_whose_intensity_is_1():
    table = np.full((4, 901), np.nan)
    table[0, :200] = table[1, :190] = table[2, :200] = table[3, 200:900] = 3
    table[1:3, 900] = 1, 5
    config = UserKnnConfig(similarity="sis", implication="rated", shrinkage=0, neighbors=1, aggregate="mean")
    model = config.fit(data := table_data(table), Run())
    assert model.similar("users", 0)[1:3].tolist() == [1, 1]
    assert model.predict_all(data.profiles)[0, 900] == 5


def test_only_the_liked_form_of_sis_sees_disagreement():
    data = table_data([[5, 5, 1, 1, _], [5, 5, 1, 1, _], [1, 1, 5, 5, _], [_, _, _, _, 3]])
    liked, rated = (
        UserKnnConfig(similarity="sis", implication=form, shrinkage=0).fit(data, Run()).similar("users", 0)
        for form in ("liked", "rated")
    )
    # One counter-example is expected; there are none, and two.
    assert liked[1:3] == pytest.approx([1 - 1 / np.e, 1 - 2.5 / np.e])
    assert rated[1] == rated[2] > 0


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_one_shared_item_rated_1_and_5_makes_no_perfect_neighbour(similarity):
    model = UserKnnConfig(similarity=similarity).fit(table_data([[1], [5]]), Run())
    assert model.similar("users", 0)[1] < 0.5


def test_a_user_who_deleted_a_rating_is_not_their_old_rows_neighbour():
    data = table_data([[5, 1, 5], [5, 2, 1]])
    config = UserKnnConfig(similarity="cosine", aggregate="mean", neighbors=1)
    now, stranger = profile(data, [5, 1, _], row=0), profile(data, [5, 1, _])
    assert predictions(config.model_copy(update={"neighbors": 0}), data, stranger)[0, 2] == 3
    assert predictions(config.model_copy(update={"neighbors": 0}), data, now)[0, 2] == 1
    assert scores(config, data, now)[0, 2] < scores(config, data, now)[0, 0] / 3


def test_an_erased_user_is_nobodys_neighbour():
    data = table_data(TABLE)
    whole = UserKnnConfig(similarity="jaccard", shrinkage=0, neighbors=1).fit(data, Run())
    model = whole.without_users(np.array([1]))
    assert model.predict_all(data.profiles)[0, 2] == pytest.approx(2.5)
    assert model.score(data.profiles)[0, 1] == 0
    assert (model.similar("users", 0)[1], whole.similar("users", 0)[1]) == pytest.approx((0, 2 / 3))


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_events_make_lists_and_similar_users_and_leave_predictions_alone(similarity):
    ratings = [(0, 0, 5), (0, 1, 1), (1, 0, 4), (1, 1, 2), (1, 2, 5)]
    events = [(2, 3, _), (2, 4, _), (3, 3, _), (0, 5, _)]
    config, mixed = UserKnnConfig(similarity=similarity), dataset(from_rows(ratings + events))
    assert scores(config, mixed)[3, 4] > 0 == scores(config, mixed)[3, 0]
    assert config.fit(mixed, Run()).similar("users", 3).argmax() == 2
    np.testing.assert_array_equal(
        predictions(config, mixed), predictions(config, dataset(from_rows(ratings, 4, 6)))
    )


def test_a_tall_table_takes_memory_in_proportion_and_keeps_a_rare_items_raters():
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((150_000, 10)) < [0.3] * 9 + [0.001])
    data = dataset(Observations(Interactions.of(users, items, rng.integers(1, 6, len(users))), 150_000, 10))
    predictions(UserKnnConfig(), table_data(TABLE))  # compiling takes memory too
    tracemalloc.start()
    model = UserKnnConfig().fit(data, Run())
    model.predict_all(data.profiles.span(0, 50))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(users)
    assert len(model.raters.members) < 20_000
    assert np.isin(users[items == 9], model.raters.members).all()
    assert len(UserKnnConfig(max_raters=0).fit(data, Run()).raters.members) == len(np.unique(users))


@pytest.mark.parametrize("similarity", ["pearson", "centered_cosine"])
def test_opposite_raters_are_not_alike_and_even_ratings_correlate_with_nobody(similarity):
    ratings = [[5, 4, 3, 3, 1], [3, 3, 4, 4, 5], [3.3] * 5]
    rows = [(user, item, value) for user, values in enumerate(ratings) for item, value in enumerate(values)]
    model = UserKnnConfig(similarity=similarity).fit(dataset(from_rows(rows)), Run())
    assert not model.similar("users", 0).any()
    assert model.similar("users", 2).any() == (similarity != "pearson")

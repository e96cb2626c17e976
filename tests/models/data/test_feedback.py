import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.data.recent import recent_weights
from models.data.spec import FeedbackOptions, FeedbackSpec

NAN = np.nan
STARS = FeedbackSpec("ratings", 1, 5, 1, 4)


def fold_by_hand(interactions, n_users, spec):
    """Each user's entries as (item, value, time, strength, hit, seen)."""
    users = []
    for user in range(n_users):
        entries = []
        for item in np.unique(interactions.items[interactions.users == user]):
            rows = interactions.take((interactions.users == user) & (interactions.items == item))
            value, time = np.fmax.reduce(rows.values), np.fmax.reduce(rows.times)
            counted = (rows.seen | (rows.weights >= 1)) & (rows.weights > 0)
            hit = counted.any() if np.isnan(value) else value >= spec.liked_from
            entries.append((item, value, time, rows.weights.sum(), hit, rows.seen.any()))
        users.append(sorted(entries, key=lambda entry: (np.nan_to_num(entry[2], nan=-1), entry[0])))
    return users


@pytest.mark.parametrize("seed", range(20))
def test_folding_agrees_with_a_plain_version_in_any_row_order(seed):
    rng = np.random.default_rng(seed)
    rated = rng.choice(48, 15, replace=False)
    pairs = np.append(rated, rng.integers(48, size=40))
    is_rating = np.arange(55) < 15
    interactions = Interactions.of(
        pairs // 8,
        pairs % 8,
        np.where(is_rating, rng.integers(0, 6, 55), NAN),
        rng.choice([NAN, 1, 2, 3, 4], 55),
        np.where(is_rating, 1, rng.choice([0, 0.25, 1, 2], 55)),
        is_rating | (rng.random(55) < 0.5),
    )
    profiles = aggregate(interactions.take(rng.permutation(55)), 7, STARS, threads=2)
    for user, expected in enumerate(fold_by_hand(interactions, 7, STARS)):
        assert_allclose(np.column_stack(profiles.span(user, user + 1)[1:7]), np.reshape(expected, (-1, 6)))


@pytest.mark.parametrize(
    ("values", "step", "liked_from"),
    [
        ([1, 2, 3, 4, 5], 1, 4),
        ([1, 5], 1, 4),
        (range(11), 1, 8),
        (np.arange(1, 11) / 2, 0.5, 4),
        ([0, 1], 1, 1),
        ([-10, -7.82, 0.13, 10], 1, 5),
        ([0, 20, 40, 60, 80, 100], 20, 80),
        ([3.3] * 3, 1, 3.3),
    ],
)
def test_the_step_and_the_liked_ratings_follow_the_scale(values, step, liked_from):
    values = list(values)
    spec = FeedbackSpec.derive(Interactions.of(range(9 * len(values)), 0, 9 * values))
    assert (spec.low, spec.high) == (min(values), max(values))
    assert (spec.step, spec.liked_from) == pytest.approx((step, liked_from))


def test_a_purchase_that_stays_in_lists_is_a_hit_and_a_view_is_not():
    interactions = Interactions.of([0, 0], [0, 1], weights=[1, 0.25], seen=False)
    profiles = aggregate(interactions, 1, FeedbackSpec.derive(interactions))
    assert (profiles.hits.tolist(), profiles.seen.tolist()) == ([True, False], [False, False])


def test_views_are_hits_where_there_is_nothing_else():
    interactions = Interactions.of([0], [0], weights=0.25, seen=False)
    assert aggregate(interactions, 1, FeedbackSpec.derive(interactions)).hits.all()


def test_implicit_values_are_strengths():
    interactions = Interactions.of([0, 0, 0], [0, 0, 1], [12, NAN, 0])
    profiles = aggregate(
        interactions, 1, FeedbackSpec.derive(interactions, FeedbackOptions(feedback="implicit"))
    )
    assert (profiles.strengths.tolist(), profiles.hits.tolist()) == ([13, 0], [True, False])
    assert np.isnan(profiles.values).all()


def test_recency_scores_are_quintiles_of_the_latest_dates_and_hide_the_times():
    interactions = Interactions.of(0 * np.arange(11), [*range(10), 0], times=[*range(10), 50])
    profiles = aggregate(
        interactions, 1, FeedbackSpec.derive(interactions, FeedbackOptions(feedback="recency"))
    )
    assert_array_equal(profiles.items, [*range(1, 10), 0])
    assert_array_equal(profiles.values, [1, 1, 2, 2, 3, 3, 4, 4, 5, 5])
    assert np.isnan(profiles.times).all()


def test_recent_weights_halve_by_items_and_share_a_moment():
    interactions = Interactions.of(
        [0] * 6 + [1] * 2, [*range(6), 0, 1], times=[NAN, NAN, 1, 2, 2, 3, NAN, NAN]
    )
    assert_allclose(
        recent_weights(aggregate(interactions, 2, STARS), 1), [1 / 16, 1 / 16, 1 / 8, 1 / 2, 1 / 2, 1, 1, 1]
    )

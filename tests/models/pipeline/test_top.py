import numpy as np
import pytest

from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.data.spec import FeedbackSpec
from models.pipeline.top import top_items


def sorted_top(scores, n, barred):
    """The plain twin: a stable sort of the columns that may be listed."""
    order = [column for column in np.argsort(-scores, kind="stable") if not barred[column]][:n]
    return order + [-1] * (n - len(order))


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_a_stable_sort(seed):
    rng = np.random.default_rng(seed)
    users, columns, n = rng.integers(1, 5), rng.integers(1, 200), rng.integers(0, 60)
    scores = rng.integers(-3, rng.choice([0, 1000]), (users, columns)).astype(np.float32)
    allowed = rng.random(columns) < rng.choice([0.1, 0.9])
    touched, seen = rng.random((2, users, columns)) < 0.5
    interactions = Interactions.of(*np.nonzero(touched), seen=seen[touched])
    before, allowed_before = scores.copy(), allowed.copy()

    lists = top_items(scores, n, aggregate(interactions, users, FeedbackSpec.derive(interactions)), allowed)

    barred = (touched & seen) | ~allowed
    assert lists.tolist() == [sorted_top(scores[user], n, barred[user]) for user in range(users)]
    assert np.array_equal(scores, before)
    assert np.array_equal(allowed, allowed_before)


def test_scores_that_are_not_numbers_are_never_listed():
    scores = np.array([[np.nan, 1, -np.inf, 2]], np.float32)
    assert top_items(scores, 3).tolist() == [[3, 1, -1]]

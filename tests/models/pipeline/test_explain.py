import numpy as np

from models.pipeline.explain import TRIED, influences
from tests.support.planted import dataset, from_rows


def totals(users):
    """Two scores per user: the sum of their ratings, and their number."""
    return np.array([[part.sum(), len(part)] for part in np.split(users.values, users.indptr[1:-1])])


def test_the_drop_is_what_each_item_adds():
    user = dataset(from_rows([(0, 0, 2), (0, 1, 5), (0, 2, 3)])).profiles
    items, drops = influences(user, totals)
    assert dict(zip(items.tolist(), drops.tolist(), strict=True)) == {0: [2, 1], 1: [5, 1], 2: [3, 1]}


def test_of_a_long_history_the_latest_and_the_strongest_are_tried():
    rows = [(0, item, 5 if 20 <= item < 30 else 2, 1000 + item) for item in range(100)]
    items, _ = influences(dataset(from_rows(rows)).profiles, totals)
    assert len(items) == TRIED
    assert set(items) == {*range(20, 30), *range(90, 100)}

import numpy as np

from models.data.features import label_columns, period_columns

ALL_RATED = np.ones(100, bool)


def test_labels_are_grouped_by_attribute_whatever_their_case():
    categories = {row: ["Drama" if row % 2 else "drama"] for row in range(10)}
    attributes = {row: {"tags": ["a", "b"][: row % 3]} for row in range(100)}
    groups = label_columns(categories, attributes, ALL_RATED, 10)
    assert sorted(group.sum(axis=0).tolist() for group in groups) == [[10], [66, 33]]


def test_labels_on_one_row_or_on_every_row_are_left_out():
    assert (
        label_columns({}, {row: {"sku": f"s{row}", "new": True} for row in range(100)}, ALL_RATED, 10) == []
    )


def test_numbers_fall_in_ten_bands_that_an_outlier_does_not_move():
    attributes = {row: {"price": 1e300 if row == 99 else row} for row in range(100)}
    (bands,) = label_columns({}, attributes, ALL_RATED, 50)
    assert bands.sum(axis=0).tolist() == [10] * 10


def test_past_the_limit_the_labels_with_most_rated_rows_stay():
    categories = {
        row: ["unrated" if row >= 50 else "common" if row < 20 else f"c{row // 5}"] for row in range(100)
    }
    (group,) = label_columns(categories, {}, np.arange(100) < 50, 1)
    assert np.flatnonzero(group).tolist() == list(range(20))


def test_periods_follow_the_order_of_mean_times_and_skip_undated_rows():
    columns = period_columns(np.array([0, 0, 1, 2, 3, 3]), np.array([90, 110, 5, np.nan, 50, np.nan]), 5)
    assert columns[1, 0] > columns[3, 0] > columns[0, 0]
    assert not columns[[2, 4]].any()

import numpy as np
import pytest
from sklearn import metrics as reference

from models import metrics
from models.data.spec import FeedbackSpec

STARS = FeedbackSpec("ratings", 1.0, 5.0, 1.0, 4.0)


def rating_metrics(predicted, actual, spec=STARS):
    losses = metrics.rating_losses(np.array(predicted, float), np.array(actual, float), spec)
    return metrics.rating_metrics(losses.sum(axis=1))


@pytest.mark.parametrize("seed", range(3))
def test_rating_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    actual, raw = rng.integers(1, 6, 500), rng.uniform(0, 6, 500)
    clipped = raw.clip(1, 5)
    ours = rating_metrics(raw, actual)
    assert ours["mse"] == pytest.approx(reference.mean_squared_error(actual, clipped))
    assert ours["rmse"] == pytest.approx(reference.root_mean_squared_error(actual, clipped))
    assert ours["mae"] == pytest.approx(reference.mean_absolute_error(actual, clipped))
    assert ours["mape"] == pytest.approx(100 * reference.mean_absolute_percentage_error(actual, clipped))
    assert ours["accuracy"] == pytest.approx(reference.accuracy_score(actual, clipped.round()))


def test_percentages_and_steps_on_a_scale_with_zero_and_halves():
    ours = rating_metrics([0, 1, -1.2, 1.3], [0, 0, -1, 1], FeedbackSpec("ratings", -2.0, 2.0, 0.5, 1.0))
    assert ours["mape"] == pytest.approx(100 * (0.2 + 0.3) / 2)
    assert ours["smape"] == pytest.approx(100 * (0 + 2 + 0.2 / 1.1 + 0.3 / 1.15) / 4)
    assert ours["accuracy"] == 0.5


def test_no_rows_give_zeros():
    assert set(map(float, rating_metrics([], []).values())) == {0.0}


@pytest.mark.parametrize("k", [1, 10, 40])
def test_ranking_metrics_agree_with_scikit_learn(k):
    rng = np.random.default_rng(k)
    truth = rng.random((60, 40)) < 0.15
    truth[:, 0] = True
    scores = rng.random(truth.shape) + 0.3 * truth
    lists = np.argsort(-scores)[:, :k]
    listed = scores >= np.take_along_axis(scores, lists[:, -1:], axis=1)
    ours = metrics.ranking_metrics(np.take_along_axis(truth, lists, axis=1), truth.sum(axis=1))
    assert ours["ndcg"].mean() == pytest.approx(reference.ndcg_score(truth, scores, k=k))
    assert ours["precision"].mean() == pytest.approx(
        reference.precision_score(truth, listed, average="samples")
    )
    assert ours["recall"].mean() == pytest.approx(reference.recall_score(truth, listed, average="samples"))
    if k == 40:
        assert ours["map"].mean() == pytest.approx(
            reference.label_ranking_average_precision_score(truth, scores)
        )


def test_map_and_mrr_of_short_lists():
    found = np.array([[0, 1, 1], [0, 0, 0], [1, 0, 0]], bool)
    ours = metrics.ranking_metrics(found, np.array([7, 2, 1]))
    assert ours["map"] == pytest.approx([(1 / 2 + 2 / 3) / 3, 0, 1])
    assert ours["mrr"] == pytest.approx([1 / 2, 0, 1])


def test_coverage_and_novelty_pass_over_empty_places():
    lists = np.array([[0, 1], [1, -1], [-1, -1]])
    assert metrics.coverage(lists, 4) == 0.5
    assert metrics.novelty(lists, np.array([7, 1, 0, 0]), 7) == pytest.approx([1, 2, 0])

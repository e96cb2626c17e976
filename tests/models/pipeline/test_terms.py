import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from models.baselines.popular import PopularConfig, SharedScores
from models.linear.ease import EaseConfig
from models.neighbors.item_weights import ItemWeights
from models.pipeline.terms import term


def standardised(scores):
    scores = scores.astype(float)
    return (scores - scores.mean(axis=1, keepdims=True)) / scores.std(axis=1, keepdims=True)


@pytest.mark.parametrize("damping", [0, 0.3, 1])
def test_a_term_agrees_with_numpy_and_a_flat_row_adds_nothing(damping):
    scores = 1000 + np.random.default_rng(0).lognormal(1, 1, (3, 50)).astype(np.float32)
    scores[2] = 3.3
    terms, plain = term(ItemWeights(EaseConfig(), None), scores, damping), standardised(scores[:2])
    expected = (1 - damping) * plain + damping * standardised(plain / (1 + abs(plain) / 4))
    assert_allclose(terms[:2], expected, atol=1e-4)
    assert_array_equal(terms[2], 0)


def test_counts_are_damped_by_their_logarithm():
    counts = np.array([[0, 3, 10, 5000]], np.float32)
    terms = term(SharedScores(PopularConfig(), counts[0]), counts, 1)
    assert_allclose(terms, standardised(np.log1p(counts)), atol=1e-5)

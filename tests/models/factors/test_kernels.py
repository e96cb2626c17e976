"""Each kernel against its plain numpy twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.factors import sgd
from models.factors.bayesian import gibbs
from models.factors.bayesian.average import Average
from models.factors.bayesian.embedding import COUNT_POWER, embed
from models.factors.systems import PINNED
from models.kernels.arrays import Sparse, offsets
from models.kernels.simd import aligned_zeros, padded
from tests.support.planted import dataset, planted


def random_vectors(rng, rows, size, constant):
    vectors = aligned_zeros(rows, size)
    vectors[:, :size] = rng.normal(0, 0.5, (rows, size))
    vectors[:, constant] = 1
    return vectors


def random_rows(rng, counts, columns):
    indices = np.concatenate([rng.choice(columns, count, replace=False) for count in counts])
    return Sparse.of(offsets(np.array(counts)), indices, rng.normal(size=len(indices)))


@pytest.mark.parametrize("size", [3, 16, 21, 48])
def test_rows_are_drawn_from_their_conditional_distribution(size):
    rng = np.random.default_rng(size)
    # More rows than one batch holds, some empty, and one longer than a chunk.
    counts = [4, 0, 300, *rng.integers(0, 9, 40), 0]
    ratings, rows, free = random_rows(rng, counts, 400), len(counts), np.r_[0, 2:size]
    own = gibbs.State(
        random_vectors(rng, rows, size, 1), np.ones(rows, np.float32), aligned_zeros(rows, size)
    )
    item_precisions = rng.uniform(0.5, 2, 400).astype(np.float32)
    other = gibbs.State(random_vectors(rng, 400, size, 0), item_precisions, aligned_zeros(400, size))
    prior = aligned_zeros(padded(size), size)
    prior[np.ix_(free, free)] = np.cov(rng.normal(size=(len(free), 2 * size))) + np.eye(len(free))
    prior[1, 1] = PINNED
    means, gammas = random_vectors(rng, rows, size, 1), rng.uniform(1, 9, rows)
    normals = rng.standard_normal(means.shape, np.float32)
    old, deviations = own.vectors.astype(float), means[1:].copy()

    total = gibbs.draw_rows(
        1, ratings, own, other, deviations, prior, size, 1.5, 10.0, 0.3, normals[1:], gammas[1:]
    )

    expected_total = 0
    for row in range(1, rows):
        if not counts[row]:
            assert_allclose(own.expected[row], means[row])
            assert not deviations[row - 1].any()
            continue
        entries = slice(*ratings.indptr[row : row + 2])
        items, weights = other.vectors[ratings.indices[entries]], item_precisions[ratings.indices[entries]]
        squares = weights @ (ratings.values[entries] - items @ old[row]) ** 2
        precision = 2 * gammas[row] / (10 + 1.5 * squares)
        weighted = 1.5 * precision * weights * items[:, free].T
        matrix = prior[np.ix_(free, free)] + weighted @ items[:, free]
        targets = ratings.values[entries] - items[:, 1]
        mean = np.linalg.solve(matrix, (prior @ means[row])[free] + weighted @ targets)
        noise = np.linalg.solve(np.linalg.cholesky(matrix).T, normals[row, free])
        drawn = mean - 0.3 * (old[row, free] - mean) + np.sqrt(1 - 0.3**2) * noise
        assert own.precisions[row] == pytest.approx(precision, rel=1e-4)
        assert_allclose(own.expected[row, free], mean, atol=2e-4)
        assert_allclose(own.vectors[row, free], drawn, atol=2e-4)
        assert_allclose(deviations[row - 1], own.vectors[row] - means[row], atol=1e-6)
        expected_total += precision * squares
    assert total == pytest.approx(expected_total, rel=1e-4)
    assert (own.vectors[:, 1] == 1).all()
    assert (own.vectors[0] == old[0]).all()


def test_an_epoch_is_the_textbook_update_in_the_grids_order():
    rng = np.random.default_rng(0)
    ratings = random_rows(rng, rng.integers(0, 9, 30), 20)
    grid = sgd.Grid.of(ratings, 20, rng)
    sides = []
    for rows, constant, penalty in ((30, 1, 0.1), (20, 0, 0.3)):
        rates = aligned_zeros(1, 20)
        rates[0, :20], rates[0, constant] = 0.02, 0
        sides.append(sgd.Factors(random_vectors(rng, rows, 20, constant), rates, penalty))
    p, q = (side.vectors.astype(float) for side in sides)

    squares = sgd.run_epoch(grid, *sides, np.random.default_rng(1), threads=2)

    errors = []
    for diagonal in np.random.default_rng(1).permutation(grid.stripes):
        for k in range(grid.starts[diagonal * grid.stripes], grid.starts[(diagonal + 1) * grid.stripes]):
            user, item = p[grid.users[k]].copy(), q[grid.items[k]].copy()
            errors.append(grid.values[k] - user @ item)
            p[grid.users[k]] += sides[0].rates[0] * (errors[-1] * item - 0.1 * user)
            q[grid.items[k]] += sides[1].rates[0] * (errors[-1] * user - 0.3 * item)
    assert_allclose(sides[0].vectors, p, atol=1e-5)
    assert_allclose(sides[1].vectors, q, atol=1e-5)
    assert squares == pytest.approx(np.square(errors).sum(), rel=1e-5)


@pytest.mark.parametrize("per_block", [20_000, 20])
def test_the_grid_holds_each_rating_once_and_a_diagonals_blocks_share_no_row(monkeypatch, per_block):
    monkeypatch.setattr(sgd, "_RATINGS_PER_BLOCK", per_block)
    data = dataset(planted())
    grid = sgd.Grid.of(data.ratings, data.n_items, np.random.default_rng(0))
    table = np.zeros((data.n_users, data.n_items))
    np.add.at(table, (grid.users, grid.items), grid.values)
    assert (table == data.ratings.to_scipy(data.n_items).toarray()).all()
    for rows in (grid.users, grid.items):
        blocks = [np.unique(block) for block in np.split(rows, grid.starts[1:-1])]
        for first in range(0, len(blocks), grid.stripes):
            assert np.bincount(np.concatenate(blocks[first : first + grid.stripes])).max() == 1


def test_the_embedding_is_a_truncated_svd_of_the_scaled_contacts():
    data = dataset(planted())
    met = (data.ratings.to_scipy(data.n_items).toarray() > 0).astype(float)
    scaled = met / np.outer(met.sum(axis=1), met.sum(axis=0)) ** COUNT_POWER
    rows, columns, strengths = embed(data.ratings, data.ratings_by_item, 20, np.random.default_rng(0), 2)
    assert_allclose(columns.T @ columns, np.eye(20), atol=1e-3)
    assert_allclose(rows, scaled @ columns, atol=1e-4)
    assert_allclose(strengths[:3], np.linalg.svd(scaled, compute_uv=False)[:3], rtol=1e-2)


def test_an_embedding_has_no_more_directions_than_its_matrix():
    data = dataset(planted(40, 5, 3))
    assert embed(data.ratings, data.ratings_by_item, 32, np.random.default_rng(0), 1).rows.shape == (40, 5)


def test_the_average_of_factorisations_is_exact_while_its_directions_fit():
    rng = np.random.default_rng(0)
    samples = [(random_vectors(rng, 50, 5, 1), random_vectors(rng, 40, 5, 0)) for _ in range(4)]
    average = Average(rng.integers(0, 30, 50), rng.integers(0, 30, 40), rank=3, kept=12)
    for sample in samples:
        average.add(*sample)
    users, items = average.vectors()
    assert_allclose(users @ items.T, np.mean([p @ q.T for p, q in samples], axis=0), atol=1e-3)

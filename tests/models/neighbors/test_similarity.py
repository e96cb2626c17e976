import numpy as np
import pytest
from scipy.stats import norm, poisson

from models.kernels.products import weighted_sums
from models.kernels.selection import keep_lowest, key_of, position_of, sort_keys
from models.neighbors import nearest as nearest_module
from models.neighbors.nearest import nearest
from models.neighbors.similarity import Index, compare, implication, room_for
from models.neighbors.tiles import tiles_pay
from tests.support.tables import _, dense, random_table, sparse

MEASURES = ["cosine", "pearson", "jaccard", "sis", "sis_liked"]


def index_of(table, *options):
    return Index.of(sparse(np.transpose(table)), len(table), *options)


def similarities(table, *options):
    index, rows, out = index_of(table, *options), sparse(table), np.zeros((len(table), len(table)))
    room = room_for(index)
    for row in range(len(table)):
        count = compare(index, rows, row, room)
        out[row, room.rows[:count]] = room.similarities[:count]
    return out


def twin(x, y, measure, w):
    a, b = ~np.isnan(x), ~np.isnan(y)
    both = a & b
    if not w[both].any():
        return 0
    if measure == "cosine":
        return (w * x * y)[both].sum() / np.sqrt((w * x * x)[a].sum() * (w * y * y)[b].sum())
    if measure == "jaccard":
        return w[both].sum() / w[a | b].sum()
    if measure == "pearson":
        if np.count_nonzero(w[both]) < 2:
            return 0
        (xx, xy), (_, yy) = np.cov(x[both], y[both], aweights=w[both])
        return xy / np.sqrt(xx * yy)
    if measure == "sis_liked":
        w, a, b = w[both], x[both] > 0, y[both] > 0
    k, lam = w[a & ~b].sum(), w[a].sum() * w[~b].sum() / w.sum()
    return 0 if lam == 0 else poisson.sf(round(k), lam) if lam < 20 else norm.sf((k - lam) / np.sqrt(lam))


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("cosine", 28 / (39 * 42) ** 0.5),  # 5*4 + 3*2 + 1*2; 25+9+1+4; 16+4+4+9+9
        ("pearson", 4 / (8 * 8 / 3) ** 0.5),  # deviations (2, 0, -2) and (4/3, -2/3, -2/3)
        ("jaccard", 3 / 6),
        ("sis", 1 - np.exp(-2 / 3) * (1 + 2 / 3)),  # k = 1, lam = 4 * 1/6
    ],
)
def test_each_measure_on_a_worked_pair(measure, expected):
    table = [[5, 3, 1, 2, _, _], [4, 2, 2, _, 3, 3]]
    assert similarities(table, measure)[0, 1] == pytest.approx(expected)
    assert similarities(table, measure, 9)[0, 1] == pytest.approx(expected * 3 / 12)


def test_implication_has_the_known_values():
    intensity, surprise = implication(6.0, 20 * (100 - 40) / 100)
    assert (intensity, norm.cdf(surprise)) == pytest.approx((0.954178, 0.958368), abs=1e-6)
    assert implication(12.0, 48.0)[0] == pytest.approx(norm.cdf(36 / 48**0.5))


def test_nothing_implies_a_user_who_rated_everything():
    assert similarities([[1, 1, _], [1, 1, 1]], "sis")[0, 1] == 0


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(("shape", "share"), [((20, 130), 0.5), ((60, 40), 0.06)], ids=["dense", "sparse"])
@pytest.mark.parametrize("shrinkage", [0, 3])
def test_the_kernel_agrees_with_its_twin(measure, shape, share, shrinkage):
    table = random_table(1, shape, share) - 3
    present = ~np.isnan(table)
    weights = np.random.default_rng(2).integers(3, size=shape[1]) * present.any(axis=0) * 1.0
    overlaps = (present * weights) @ present.T
    expected = np.array([[twin(x, y, measure, weights) for y in table] for x in table])
    expected *= overlaps / np.maximum(overlaps + shrinkage, 1e-9)
    np.testing.assert_allclose(similarities(table, measure, shrinkage, weights), expected, atol=2e-5)


def test_one_rating_for_everything_has_no_correlation():
    assert similarities([[3.3] * 7, [1, 2, 3, 4, 5, 2, 1]], "pearson")[0].tolist() == [0, 0]


@pytest.mark.parametrize("measure", MEASURES)
def test_a_lone_rating_of_zero_gives_finite_similarities(measure):
    assert np.isfinite(similarities([[0, _], [0, 4], [3, 1]], measure)).all()


def test_keys_select_and_sort_as_a_stable_sort_does():
    rng = np.random.default_rng(0)
    for count, keep in rng.integers(0, 200, (60, 2)).tolist():
        closeness = rng.integers(-9, 9, count) / 4
        keys = np.array([key_of(value, place) for place, value in enumerate(closeness)], np.int64)
        kept = keep_lowest(keys, count, keep)
        sort_keys(keys, kept)
        assert list(map(position_of, keys[:kept])) == np.argsort(-closeness, kind="stable")[:keep].tolist()


@pytest.mark.parametrize(("share", "tiled"), [(0.5, True), (0.1, False)])
def test_the_table_holds_each_rows_closest_others_in_order(share, tiled, monkeypatch):
    monkeypatch.setattr(nearest_module, "_BLOCK_ENTRIES", 250)
    rng = np.random.default_rng(3)
    table, popularity_weights, weights = (
        random_table(3, (90, 120), share) - 3,
        rng.uniform(0.5, 1, 90),
        rng.random(120),
    )
    index = index_of(table, "cosine", 0, weights)
    assert tiles_pay(index) == tiled
    found = nearest(sparse(table), index, 6, threads=2, popularity_weights=popularity_weights)
    expected = similarities(table, "cosine", 0, weights) * popularity_weights * (1 - np.eye(90))
    np.testing.assert_array_equal(found.indices.reshape(90, 6), np.argsort(-expected)[:, :6])
    np.testing.assert_allclose(found.values.reshape(90, 6), -np.sort(-expected)[:, :6], atol=1e-6)


def test_a_column_that_every_row_has_costs_no_quadratic_work_and_hides_no_true_neighbour(monkeypatch):
    monkeypatch.setattr(nearest_module, "_STEPS_ALWAYS_ALLOWED", 0)
    monkeypatch.setattr(nearest_module, "_STEPS_PER_ENTRY", 10)
    table = np.column_stack([np.full(200, 0.1), np.where(np.eye(100).repeat(2, axis=0), 1, np.nan)])
    found = nearest(sparse(table), index_of(table, "cosine"), 199)
    assert len(found.indices) <= 10 * 400
    assert found.indices[found.indptr[:-1]].tolist() == [row ^ 1 for row in range(200)]


@pytest.mark.parametrize("columns", [None, np.array([7, 0, 7, 29])])
def test_weighted_sums_are_a_matrix_product(columns):
    rows, weights = sparse(random_table(4, (9, 20))), sparse(random_table(5, (20, 30)))
    product = dense(rows, 20) @ dense(weights, 30)
    expected = product if columns is None else product[:, columns]
    np.testing.assert_allclose(weighted_sums(rows, weights, 30, columns), expected, rtol=1e-5)

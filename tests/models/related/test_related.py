import numpy as np
import pytest

from models.base import Run
from models.content.vectors import Content
from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.data.metadata import Metadata
from models.factors.implicit_als import ImplicitAlsConfig
from models.hybrid import Blends
from models.related.baskets import Baskets
from models.related.fitted import Related, baskets_of
from models.related.together import count_together
from models.training.fits import fit_hybrid
from models.training.plan import Plan

N_ITEMS = 120


def lines_of(orders, **columns):
    """From `(user, items)` for each order."""
    rows = [(user, item, order) for order, (user, items) in enumerate(orders) for item in items]
    users, items, numbers = np.array(rows).T
    return Interactions.of(users, items, orders=numbers, **columns)


def dataset(lines, n_items=N_ITEMS, metadata=None):
    return Observations(lines, int(lines.users.max()) + 1, n_items, metadata or Metadata()).dataset(Plan())


def dense(lines, n_items=N_ITEMS, threads=1):
    data = dataset(lines, n_items)
    table = count_together(baskets_of(data), n_items, data.spec.present, threads)
    return table.to_scipy(n_items)[:N_ITEMS].toarray()


def shop(rng, count=1500):
    """Items of one family are equal modulo 30, and families 0 and 1, 2 and 3... are bought together."""
    orders = []
    for _ in range(count):
        family = rng.integers(30)
        items = [family + 30 * rng.integers(4), (family ^ 1) + 30 * rng.integers(4)]
        orders.append((rng.integers(500), [*items, *([7] if rng.random() < 0.5 else [])]))
    return orders


@pytest.mark.parametrize("seed", range(3))
def test_baskets_hold_each_orders_or_moments_distinct_items_in_order_of_time(seed):
    rng = np.random.default_rng(seed)
    users, items, orders = (
        rng.integers(9, size=400),
        rng.integers(12, size=400),
        rng.integers(-5, 5, 400).clip(-1),
    )
    times = np.where(orders >= 0, 10.5 - orders, rng.choice([np.nan, 3, 8, 20], 400))
    expected = {}
    for user, item, time in zip(users, items, np.nan_to_num(times), strict=True):
        expected.setdefault((user, time), set()).add(item)
    baskets = Baskets.of(Interactions.of(users, items, times=times, orders=orders))
    found = [sorted(each) for each in np.split(baskets.items, baskets.indptr[1:-1])]
    assert found == [sorted(expected[key]) for key in sorted(expected)]


@pytest.mark.parametrize("seed", range(3))
def test_the_table_is_its_formula_on_any_number_of_threads(seed):
    rng = np.random.default_rng(seed)
    orders = [(order % 40, rng.choice(25, rng.integers(1, 6), replace=False)) for order in range(200)]
    held = np.array([np.isin(np.arange(25), items) for _, items in orders], float)
    weighted = held / np.sqrt(held.sum(axis=1, keepdims=True))
    pairs, counts = weighted.T @ held * (1 - np.eye(25)), weighted.sum(axis=0)
    customers = sum(held[user::40].T @ held[user::40] > 0 for user in range(40))
    shares = (pairs.sum(axis=0) + counts) / (pairs.sum() + counts.sum())
    excess = np.maximum(pairs - 1.5 * np.outer(pairs.sum(axis=1) / (1 - shares), shares), 0.01 * pairs)
    expected = excess * (1 - 0.8 / customers.clip(1)) / np.outer((counts + 10) ** 0.7, (counts + 10) ** 0.3)
    for threads in (1, 2):
        np.testing.assert_allclose(dense(lines_of(orders), 25, threads), expected, rtol=1e-3, atol=1e-7)


def test_neither_a_bestseller_nor_a_bot_nor_a_huge_order_leads_a_list():
    orders = shop(np.random.default_rng(0))
    orders += [(600, [0, 50])] * 2000 + [(601, range(20_000))]
    leaders = np.argsort(-dense(lines_of(orders), 20_000), axis=1)[:, :2]
    partners = np.arange(N_ITEMS) % 30 ^ 1
    assert np.all((leaders % 30 == partners[:, None]) | (np.arange(N_ITEMS) == 7)[:, None])


def test_an_undated_history_is_one_basket():
    pairs = (
        [(user, 0) for user in range(40)]
        + [(user, 1) for user in range(10)]
        + [(user, 2) for user in range(6)]
    )
    assert dense(Interactions.of(*np.array(pairs).T), 3)[1].argmax() == 2


def test_views_returns_and_low_ratings_go_with_nothing():
    def rows(item, **columns):
        return Interactions.of(np.arange(30), np.full(30, item), **{"times": 5.0, **columns})

    returned = rows(3, times=9.0, weights=-1.0, quantities=-1.0)
    parts = [
        rows(0),
        rows(1),
        rows(2, weights=0.2, seen=False),
        rows(3),
        returned,
        rows(4),
        rows(4, values=1.0),
    ]
    table = dense(Interactions.of(*map(np.concatenate, zip(*parts, rows(1, values=5.0), strict=True))), 5)
    assert np.argwhere(table).tolist() == [[0, 1], [1, 0]]


def fitted(metadata=None, **more_members):
    data = dataset(lines_of(shop(np.random.default_rng(0), 3000)), metadata=metadata)
    hybrid = fit_hybrid(data, {"als": ImplicitAlsConfig(), **more_members}, Blends({}, {}), Run())[0]
    return Related.fit(data, hybrid, Content.fit(data.metadata, N_ITEMS), Run())


def test_taste_is_the_product_of_its_vectors_and_finds_alternatives_with_no_catalogue():
    taste = fitted().taste
    alike = np.array([taste.similar(item, N_ITEMS) for item in range(N_ITEMS)])
    products = np.maximum(taste.vectors @ taste.vectors.T, 0) * (1 - np.eye(N_ITEMS))
    np.testing.assert_allclose(alike, products, atol=1e-5)
    assert np.mean(alike.argmax(axis=1) % 30 == np.arange(N_ITEMS) % 30) > 0.9


def test_a_second_member_of_a_kind_leaves_taste_as_it_was():
    both = fitted(broad=ImplicitAlsConfig(factors=4))
    np.testing.assert_allclose(both.taste.vectors, fitted().taste.vectors, atol=1e-5)


def test_a_catalogue_counts_as_far_as_it_says_what_items_are():
    families = Metadata(item_categories={item: [str(item % 30)] for item in range(N_ITEMS)})
    shelves = np.random.default_rng(1).integers(5, size=N_ITEMS)
    noise = Metadata(item_categories={item: [str(shelf)] for item, shelf in enumerate(shelves)})
    assert fitted(noise).similar_weights["content"] < 0.2 < 0.5 < fitted(families).similar_weights["content"]

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.kernels.arrays import owners
from models.training import splits
from models.training.plan import Plan
from models.training.splits import held_out, latest_rows, split
from tests.support.planted import dataset, from_rows, planted


def pairs(users, items):
    return set(zip(users.tolist(), items.tolist(), strict=True))


def hits(held):
    return pairs(held.users[owners(held.hits.indptr)], held.hits.indices)


def trained(held):
    return pairs(owners(held.train.profiles.indptr), held.train.profiles.items)


@pytest.mark.parametrize("protocol", ["random", "time", "latest"])
def test_nothing_held_out_is_trained_on_and_the_halves_share_no_user(protocol):
    held = split(planted(), Plan(evaluation={"split": protocol}))
    first, second = (hits(half) | pairs(*half.ratings[:2]) for half in (held.validation, held.test))
    assert min(len(first), len(second)) > 200
    assert not (first | second) & trained(held)
    assert not {user for user, _ in first} & {user for user, _ in second}
    assert len(trained(held)) > 0.84 * planted().interactions.size


@pytest.mark.parametrize("protocol", ["random", "time", "latest"])
def test_the_split_follows_the_seed_and_not_the_order_of_rows(protocol):
    data = planted()
    shuffled = data._replace(
        interactions=data.interactions.take(np.random.default_rng(0).permutation(data.interactions.size))
    )
    one, same, other = (
        split(rows, Plan(evaluation={"split": protocol, "seed": seed}))
        for rows, seed in ((data, 0), (shuffled, 0), (data, 1))
    )
    assert trained(one) == trained(same) != trained(other)


def test_the_protocol_follows_the_times():
    assert split(planted(dated=False), Plan()).protocol == "random"
    assert split(planted(60, per_user=4), Plan()).protocol == "latest"
    assert split(planted(1000), Plan()).protocol == "time"
    assert split(planted(), Plan(feedback="recency")).protocol == "random"


def test_latest_rows_are_the_newest_dated_ones_and_never_a_whole_history():
    interactions = Interactions.of([0] * 6 + [1], [*range(6), 0], times=[5, np.nan, 1, np.nan, 9, 2, 3])
    assert_array_equal(np.flatnonzero(latest_rows(interactions, 0.5, seed=0)), [0, 4])


def test_a_repeat_purchase_is_a_hit_only_if_the_item_stays_in_lists():
    for seen, expected in ((False, {(0, 0), (0, 1)}), (True, {(0, 1)})):
        train = dataset(Observations(Interactions.of([0], [0], seen=seen), 1, 2))
        later = Interactions.of([0, 0], [0, 1], seen=seen)
        assert hits(held_out(train, later, later, seed=0)) == expected


def test_ratings_held_out_for_the_other_task_are_left_out_of_lists():
    train = dataset(from_rows([(0, 0, 1), (1, 3, 5)]))
    held = held_out(train, Interactions.of([0], [1], [5]), Interactions.of([0], [2], [5]), seed=0)
    assert (held.skipped.items.tolist(), hits(held)) == ([0, 1], {(0, 2)})


def test_a_big_log_holds_out_a_bounded_number_of_rows(monkeypatch):
    monkeypatch.setattr(splits, "MOST_ROWS", 1000)
    held = split(planted(2000, dated=False), Plan())
    assert 850 < len(held.validation.ratings.users) + len(held.test.ratings.users) < 1150


def test_one_dated_row_does_not_give_an_import_of_one_moment_an_order():
    times = np.append(np.full(199, 1000), 5000)
    rows = Interactions.of(np.arange(200) // 10, np.arange(200) % 30, times=times)
    assert split(Observations(rows, 20, 30), Plan()).protocol == "random"


def test_latest_rows_keep_orders_whole_and_leave_the_first():
    orders = [0, 0, 1, 1, 1, 2, 2, 2]
    interactions = Interactions.of([0] * 5 + [1] * 3, range(8), times=orders, orders=orders)
    assert_array_equal(np.flatnonzero(latest_rows(interactions, 0.4, seed=0)), [2, 3, 4])


def test_guests_lines_after_the_cut_stay_out_of_the_first_fit():
    times = planted().interactions.times
    guests = Interactions.of([0, 1, 2], [0, 1, 2], times=[times.min(), times.max(), np.nan])
    held = split(planted()._replace(guests=guests), Plan(evaluation={"split": "time"}))
    assert held.train.guests.items.tolist() == [0, 2]


def test_hits_again_are_those_that_the_user_had_had():
    train, later = dataset(Observations(Interactions.of([0], [0]), 1, 2)), Interactions.of([0, 0], [0, 1])
    assert hits(held_out(train, later, later, seed=0, again=True)) == {(0, 0)}

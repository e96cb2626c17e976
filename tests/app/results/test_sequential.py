import numpy as np
import pytest

from app.results.sequential import Sample, difference_interval, is_planned_size, winner

LOOKS = 30


def looks(rng, users, rate, tail=None):
    """An arm as it stands at each look, with conversions or with order values that have this tail."""
    values = (rng.random(users) < rate) * (tail(rng, users) if tail else 1.0)
    ends = np.linspace(0, users, LOOKS + 1).astype(int)[1:]
    sums = (np.cumsum(terms)[ends - 1].tolist() for terms in (values > 0, values, values**2))
    return list(map(Sample, ends.tolist(), *sums))


def winners(experiments, *arms):
    """Of each experiment, the first arm to be declared the winner, or None."""
    rng = np.random.default_rng(0)
    for _ in range(experiments):
        verdicts = map(winner, zip(*(looks(rng, *arm) for arm in arms), strict=True))
        yield next((arm for arm in verdicts if arm is not None), None)


def lognormal(rng, size):
    return rng.lognormal(3, 2, size)


def pareto(rng, size):
    return 10 * (1 + rng.pareto(1.2, size))


@pytest.mark.parametrize("tail", [None, lognormal, pareto])
@pytest.mark.parametrize("sizes", [(3000, 3000), (5400, 600), (2000, 2000, 2000)])
def test_equal_arms_seldom_have_a_winner_however_often_one_looks(sizes, tail):
    declared = [arm is not None for arm in winners(1000, *((users, 0.1, tail) for users in sizes))]
    assert np.mean(declared) <= 0.05


def test_a_lift_from_10_to_16_percent_is_found_with_3000_users_an_arm():
    found = list(winners(300, (3000, 0.10), (3000, 0.16)))
    assert 0 not in found
    assert found.count(1) >= 297


def test_a_handful_of_users_gives_no_interval():
    assert difference_interval(Sample(20, 20, 20, 20), Sample(20, 0, 0, 0)) is None


def test_only_a_clear_departure_from_the_planned_share_is_flagged():
    assert is_planned_size(3, 4, 0.5, 2)
    assert is_planned_size(5100, 10_000, 0.5, 2)
    assert not is_planned_size(4500, 10_000, 0.5, 2)

"""Returns, dislikes and low ratings."""

import numpy as np
import pytest

from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.data.interest import interest
from models.data.spec import FeedbackSpec

NAN = np.nan
STARS = FeedbackSpec("ratings", 1, 5, 1, 4, disliked_below=3, rating_limits=(1, 5))
# Value, weight, seen, quantity.
VIEW, CART, UNCART = (NAN, 0.25, False, 1), (NAN, 0.5, False, 1), (NAN, -0.5, False, 1)
DISLIKE, UNLIKE = (NAN, -1, True, 1), (NAN, -1, False, 1)


def buy(quantity=1, weight=1, seen=True):
    return NAN, weight, seen, quantity


def send_back(quantity=1):
    return NAN, 0, True, -quantity


def rate(value):
    return value, 1, True, 1


def entry(rows, times, spec=STARS):
    values, weights, seen, quantities = zip(*rows, strict=True)
    interactions = Interactions.of([0] * len(rows), 0, values, times, weights, seen, quantities)
    return aggregate(interactions.take(np.random.default_rng(0).permutation(len(rows))), 1, spec)


@pytest.mark.parametrize(
    ("rows", "strength", "hit", "seen"),
    [
        ([buy(), send_back()], 0, False, True),
        ([buy(12), send_back(1)], 1, True, True),
        ([buy(12), send_back(5), send_back(7)], 0, False, True),
        ([buy(0.1), buy(0.2), send_back(0.3)], 0, False, True),
        ([buy(), buy(), send_back()], 2, True, True),
        ([send_back(5), buy()], 1, True, True),
        ([VIEW, CART, buy(), send_back()], 0, False, True),
        ([(NAN, 2, False, 1), buy(weight=4), send_back()], 0, False, True),
        ([buy(2, seen=False), send_back()], 1, True, False),
        ([buy(), rate(5), send_back()], 1, True, True),
        ([VIEW, CART, UNCART], 0.25, False, False),
        ([CART, buy(), UNCART, UNCART, UNCART], 1, True, True),
        ([buy(), UNLIKE], 0, False, True),
        ([UNLIKE], 0, False, False),
        ([*[VIEW] * 9, buy(), DISLIKE, VIEW], 0, False, True),
        ([DISLIKE, buy()], 1, True, True),
        ([rate(5), DISLIKE], 0, False, True),
        ([DISLIKE, rate(5)], 1, True, True),
        ([buy(), buy(), rate(2)], 0, False, True),
        ([rate(3)], 1, False, True),
    ],
)
def test_later_rows_take_earlier_ones_back(rows, strength, hit, seen):
    found = entry(rows, np.arange(len(rows)))
    assert (found.strengths[0], found.hits[0], found.seen[0]) == (strength, hit, seen)


@pytest.mark.parametrize("times", [(NAN, NAN), (5, 5), (5, NAN), (NAN, 5)])
@pytest.mark.parametrize("against", [send_back(), DISLIKE])
def test_where_times_do_not_tell_the_purchase_came_first(times, against):
    assert entry([buy(), against], times).strengths[0] == 0


@pytest.mark.parametrize(("value", "wanted"), [(-7, 0), (1, 0), (2.5, 0), (3, 0.25), (4, 1), (1e9, 1)])
def test_a_rating_shows_the_same_interest_in_a_log_of_events(value, wanted):
    among_events = FeedbackSpec.derive(Interactions.of(range(9), 0))
    rated, unrated = (entry([rate(value)], NAN, spec) for spec in (STARS, among_events))
    assert interest(rated)[0] == wanted == pytest.approx(interest(unrated)[0])
    assert rated.hits[0] == unrated.hits[0] == (wanted == 1)
    assert rated.values[0] == np.clip(value, 1, 5)
    assert np.isnan(unrated.values[0])

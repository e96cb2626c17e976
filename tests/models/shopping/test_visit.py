from functools import cache

import numpy as np

from models.base import Run
from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.pipeline.scorers import RankingBlend
from models.pipeline.top import top_items
from models.training.fits import first_fit, second_fit
from models.training.plan import Plan
from models.training.splits import split
from tests.support.planted import DAY, START, planted

NOW = START + 310 * DAY
# Of another taste than user 0's.
VIEWED = [1, 4, 7, 10, 13]


def purchases():
    return planted(600, 240, rated=False)


@cache
def hybrid():
    first = first_fit(split(purchases(), Plan()), None, Run())
    return second_fit(purchases(), first.resolved(Plan()), first.hybrid.learned, Run())[0]


def regular(items, times, weight=0.1, seen=False):
    rows = purchases().interactions
    visit = Interactions.of([0] * len(items), items, times=times, weights=weight, seen=seen)
    both = Interactions.of(*map(np.concatenate, zip(rows.take(rows.users == 0), visit, strict=True)))
    return aggregate(both, 1, hybrid().spec, np.array([0]))


def of_that_taste(user):
    scores = RankingBlend(hybrid(), hybrid().learned.ranking).scores(user)
    return np.count_nonzero(top_items(scores, 10, user) % 3 == 1)


def test_five_views_change_a_regulars_list_though_training_saw_only_purchases():
    assert of_that_taste(regular([], [])) == 0
    five = of_that_taste(regular(VIEWED, NOW + np.arange(5)))
    assert five >= 4
    assert of_that_taste(regular(VIEWED[:1], NOW)) <= 1


def test_dislikes_draw_in_nothing():
    assert of_that_taste(regular(VIEWED, NOW + np.arange(5), weight=-1, seen=True)) == 0


def test_a_visit_ends_with_a_pause_or_with_age():
    visit = hybrid().members["visit"]
    assert visit.says_nothing(regular(VIEWED, NOW - 20 * DAY))
    user = regular(VIEWED, NOW + np.array([0, 60, 7200, 7260, 8000]))
    assert user.items[visit.encode(user).values > 0].tolist() == VIEWED[2:]


def test_it_shares_the_fit_of_ease():
    assert hybrid().members["visit"].weights is hybrid().members["ease"].weights


def test_scores_are_scaled_by_the_ten_nearest_and_the_length_of_the_visit():
    visit = hybrid().members["visit"]
    for viewed in (VIEWED[:1], VIEWED):
        encoded = visit.encode(regular(viewed, NOW))
        sums = hybrid().members["ease"].score(encoded)[0].clip(0)
        expected = 48 / (1 + (3 / len(viewed)) ** 2) * sums / (sums + np.sort(sums)[-10:].mean())
        np.testing.assert_allclose(visit.score(encoded)[0], expected, rtol=1e-5)

"""How the data is read depends on no one row or user, and follows what many users do."""

from dataclasses import replace

import numpy as np
import pytest

from models.base import Run
from models.baselines.popular import PopularConfig, TrendingConfig
from models.data.dataset import Observations
from models.data.interactions import Interactions
from tests.support.planted import DAY, START, dataset, from_rows, planted

NAN = np.nan
LATER = START + 5000 * DAY
NEW_USER, NEW_ITEM = 300, 80


def with_rows(observations, users, items, *columns, **named):
    added = Interactions.of(users, items, *columns, **named)
    rows = Interactions.of(*map(np.concatenate, zip(observations.interactions, added, strict=True)))
    return Observations(rows, int(rows.users.max()) + 1, int(rows.items.max()) + 1)


def changed(observations, **columns):
    return observations._replace(
        interactions=Interactions.of(**observations.interactions._asdict() | columns)
    )


LOGS = {
    "ratings": planted(),
    "events": planted(rated=False),
    "undated": planted(dated=False),
    "one moment": changed(planted(), times=START),
    "views": changed(planted(rated=False), weights=0.25, seen=False),
    "ones": changed(planted(), values=1),
}


@pytest.mark.parametrize("log", LOGS)
@pytest.mark.parametrize("value", [NAN, -1e9, 0, 3.3, 6, 10])
@pytest.mark.parametrize("time", [0, LATER, NAN])
def test_one_user_does_not_change_the_reading(log, value, time):
    count = 20_000 if np.isnan(value) else 80
    before = dataset(LOGS[log])
    after = dataset(with_rows(LOGS[log], [NEW_USER] * count, np.arange(count) % 80, value, time))
    # The step only matters where ratings are predicted.
    apart = {"present": 0} | ({"step": 1} if before.spec.feedback == "implicit" else {})
    assert replace(after.spec, **apart) == replace(before.spec, **apart)
    assert log == "undated" or after.spec.present == pytest.approx(before.spec.present, abs=DAY)
    assert after.dated == before.dated
    assert after.profiles.strengths.max() <= 15


@pytest.mark.parametrize("newcomers", [1, 5, 200])
def test_only_a_real_burst_after_a_gap_trends_and_the_rest_keep_their_order(newcomers):
    log = planted(rated=False)
    burst = with_rows(log, NEW_USER + np.arange(newcomers), NEW_ITEM + np.zeros(newcomers), times=LATER)
    config = TrendingConfig(half_life_days=100)
    before, after = (np.argsort(-config.fit(dataset(each), Run()).scores)[:10] for each in (log, burst))
    assert (after[0] == NEW_ITEM) == (newcomers == 200)
    assert len(set(before) & set(after)) >= 9


def test_the_scale_follows_half_of_the_users():
    values = np.arange(150) % 10 + 1
    spec = dataset(with_rows(planted(), np.arange(150), NEW_ITEM, values)).spec
    assert (spec.low, spec.high, spec.liked_from, spec.disliked_below) == (1, 10, 8, 5.5)


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([4, 5], (1, 5)),
        ([2, 3, 3, 4, 10], (1, 5)),
        ([2, 9], (1, 9)),
        ([3, 4, 5] * 30, (1, 5)),
        ([1, 2, 3] * 30, (1, 3)),
        ([0] * 3 + [*range(4, 11)] * 50, (0, 10)),
        ([10] * 5 + [*range(1, 6)] * 50, (1, 5)),
        (np.linspace(-10, 10, 997), (-10, 10)),
    ],
)
def test_the_scale_is_one_to_five_until_enough_ratings_say_otherwise(values, scale):
    spec = dataset(from_rows([(user, 0, value) for user, value in enumerate(values)])).spec
    assert (spec.low, spec.high) == scale


@pytest.mark.parametrize(("raters", "feedback"), [(19, "implicit"), (20, "ratings")])
def test_a_log_of_events_has_ratings_once_enough_users_give_them(raters, feedback):
    spec = dataset(with_rows(planted(rated=False), np.arange(raters), NEW_ITEM, 1)).spec
    assert (spec.feedback, spec.low, spec.high) == (feedback, 1, 5)


def test_an_enormous_play_count_is_read_as_a_large_one():
    plays = changed(planted(), values=planted().interactions.values * 100)
    data = dataset(with_rows(plays, [NEW_USER], [0], 1e9), feedback="implicit")
    assert data.profiles.strengths.max() == data.spec.most_strength == 500


def test_guests_count_for_what_sells_but_not_after_the_rows_of_a_first_fit():
    guests = Interactions.of(range(5), 7, times=[START, START, NAN, LATER, LATER])
    log, plain = planted()._replace(guests=guests), PopularConfig().fit(dataset(planted()), Run()).scores
    for observations, count in ((log, 5), (log.take(np.ones(log.interactions.size, bool)), 3)):
        assert PopularConfig().fit(dataset(observations), Run()).scores[7] == plain[7] + count

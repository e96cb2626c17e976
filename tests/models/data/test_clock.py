import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.base import Run
from models.baselines.newest import NewestConfig
from models.baselines.popular import TrendingConfig
from models.baselines.rising import RisingConfig
from models.data.aggregate import aggregate
from models.data.clock import Clock
from models.data.interactions import Interactions
from models.data.repeats import EARLIER_LONG, IDLE, SPAN
from models.shopping.repeat import RepeatConfig
from tests.support.planted import DAY, START, dataset, from_rows
from tests.support.shoppers import DAYS, shoppers


@pytest.mark.parametrize("seed", range(20))
def test_it_keeps_the_order_and_never_passes_the_present(seed):
    rng = np.random.default_rng(seed)
    times = START + DAY * rng.pareto(0.7, rng.integers(1, 3000)).cumsum()
    shown = Clock.of(times, times[-1], rng.choice([np.inf, DAY]))(times)
    assert (np.diff(shown) > -1e-3).all()
    assert (shown >= times - 1e-3).all()
    assert shown[-1] == times[-1]


@pytest.mark.parametrize("days", [np.arange(5000) / 10, np.repeat([0, 30, 60], 500), [0, 0, 0, 60, 60.1]])
def test_a_steady_or_a_small_log_keeps_the_calendar(days):
    times = np.append(START + DAY * np.array(days, float), np.nan)
    assert_allclose(Clock.of(times, times[-2])(times), times, rtol=0, atol=1)


def test_rising_compares_the_present_with_the_usual():
    steady = [(day, 0, np.nan, START + day * DAY) for day in range(200)]
    sudden = [(day, 1, np.nan, START + day * DAY) for day in range(190, 200)]
    faded = [(day, 2, np.nan, START + day * DAY) for day in range(170)]
    assert np.argsort(
        RisingConfig().fit(dataset(from_rows(steady + sudden + faded)), Run()).scores
    ).tolist() == [2, 0, 1]


@pytest.mark.parametrize("gap", [30, 5000])
@pytest.mark.parametrize("weight", [0.1, 1])
@pytest.mark.parametrize(
    "config",
    [TrendingConfig(), TrendingConfig(first_time=True), RisingConfig(), NewestConfig(), RepeatConfig()],
)
def test_a_few_live_rows_after_an_old_export_do_not_fade_its_scores(config, weight, gap):
    export = shoppers()
    live = Interactions.of(
        300 + np.arange(5), [90] * 5, times=START + (DAYS + gap) * DAY, weights=weight, seen=weight == 1
    )
    rows = Interactions.of(*map(np.concatenate, zip(export.interactions, live, strict=True)))
    later = dataset(export._replace(interactions=rows, n_users=305, n_items=91))
    assert later.spec.present == live.times[0]
    users = dataset(export).profiles
    before, after = (
        config.fit(data, Run()).score_profiles(users)[:, :90] for data in (dataset(export), later)
    )
    assert after.std() > 0.4 * before.std()
    assert np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.95


def test_shifting_a_history_is_shifting_its_rows():
    export = shoppers().interactions
    own, now = export.take(export.users < 5), START + (DAYS + 5000) * DAY
    views = Interactions.of(range(5), range(5), times=now, weights=0.1, seen=False)
    rows = Interactions.of(
        *map(np.concatenate, zip(own, views, Interactions.of([0], [9], times=now), strict=True))
    )
    clock, spec = Clock.of(export.times, now), dataset(shoppers()).spec
    shifted = clock.shifted(aggregate(rows, 5, spec))
    expected = aggregate(Interactions.of(*rows._replace(times=clock(rows.times))), 5, spec)
    assert_allclose(shifted.times, expected.times, rtol=0, atol=1)
    assert_allclose(shifted.repeats[:, [SPAN, IDLE]], expected.repeats[:, [SPAN, IDLE]], atol=0.01)
    assert_allclose(shifted.repeats[:, EARLIER_LONG], expected.repeats[:, EARLIER_LONG], rtol=0.3)
    assert 0 < shifted.repeats[:, IDLE].max() < 30


@pytest.mark.parametrize("retrained", [False, True])
def test_a_regular_item_that_is_bought_again_after_an_old_export_scores_as_without_the_gap(retrained):
    export, who = shoppers(), np.arange(9)
    model = RepeatConfig().fit(dataset(export), Run())
    regulars = model.score_profiles(dataset(export).profiles.take(who)).argmax(axis=1)

    def scores(gap):
        live = Interactions.of(who, regulars, times=START + (DAYS + gap) * DAY)
        rows = Interactions.of(*map(np.concatenate, zip(export.interactions, live, strict=True)))
        data = dataset(export._replace(interactions=rows))
        fitted = RepeatConfig().fit(data, Run()) if retrained else model
        return fitted.score_profiles(data.profiles.take(who))[who, regulars]

    assert_allclose(scores(5000), scores(5), atol=0.3)

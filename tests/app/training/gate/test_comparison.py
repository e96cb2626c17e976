import numpy as np
import pytest

from app.db.control import versions
from app.training.gate.comparison import Reference, lost_signal
from app.training.gate.gains import lost, measure_gains
from models.base import Run
from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.training.fits import first_fit
from models.training.plan import Plan
from models.training.splits import split
from tests.support.planted import DAY, START, planted
from tests.support.training import buy, configure, retrain, situation, train

MEMBERS = {"ease": {"kind": "ease"}, "popular": {"kind": "popular"}}
END, HOUR = START + 300 * DAY, 3600
REGULARS = planted(500, 150, rated=False).interactions


def noise(users, each, days=30, values=None):
    """Rows on random items, after the regulars' last."""
    rng = np.random.default_rng(1)
    items = rng.random((len(users), 150)).argsort()[:, :each].ravel()
    times = END + rng.integers(0, days * DAY, len(items))
    ratings = np.nan if values is None else rng.choice(values, len(items))
    return Interactions.of(np.repeat(users, each), items, ratings, times)


def joined(*parts):
    return Interactions.of(*map(np.concatenate, zip(*parts, strict=True)))


class Fit:
    def __init__(self, rows, members=MEMBERS):
        self.observations, plan = Observations(rows, 6000, 150), Plan(models=members)
        fit = first_fit(split(self.observations, plan), plan.models, Run())
        self.plan = fit.resolved(plan)
        self.gains = measure_gains(fit.validation, fit.hybrid.learned, self.plan)

    def objection(self, live, is_outdated=False):
        known = np.bincount(live.observations.interactions.users, minlength=6000) > 1
        reference = Reference(live.gains, live.plan, lambda: known, is_outdated)
        return lost_signal(self.gains, reference, self.observations, self.plan, Run())


@pytest.mark.parametrize("days", [1, 30])
def test_a_wave_of_newcomers_lowers_the_gain_and_goes_live(service, days):
    configure(service, models=MEMBERS)
    buy(service, REGULARS.users, REGULARS.items, REGULARS.times)
    newcomers = noise(np.arange(500, 6000), 4, days)
    # Some have looked in before, which does not make them regulars.
    early = np.arange(newcomers.size) % 44 == 0
    buy(service, newcomers.users[early], newcomers.items[early], np.full(early.sum(), START))
    train(service)
    before = situation(service).live
    buy(service, newcomers.users[~early], newcomers.items[~early], newcomers.times[~early])
    assert retrain(service, after=HOUR).result["active"]
    assert lost(situation(service).live.gains, before.gains)


def test_events_on_random_items_are_held_back(service):
    configure(service, models=MEMBERS)
    buy(service, REGULARS.users, REGULARS.items, REGULARS.times)
    train(service)
    junk = noise(np.arange(500), 20)
    buy(service, junk.users, junk.items, junk.times)
    assert "nDCG" in retrain(service, after=HOUR).result["reason"]
    with service.database.read() as connection:
        assert [row.status for row in versions.list_versions(connection)] == ["held_back", "ready"]


def test_shuffled_items_are_held_back_however_old_the_live_version_is():
    shuffled = REGULARS._replace(items=np.random.default_rng(0).permutation(REGULARS.items))
    assert "knew" in Fit(Interactions.of(*shuffled)).objection(Fit(REGULARS), is_outdated=True)


def test_a_lower_gain_that_is_still_clear_is_not_held_back_for_ever():
    live, new = Fit(REGULARS), Fit(REGULARS)
    live.gains = {"impersonal": {"value": 5 * new.gains["impersonal"]["value"], "error": 0.01}}
    assert new.objection(live)
    assert new.objection(live, is_outdated=True) is None


def test_new_users_with_long_histories_of_noise_are_held_back():
    new = Fit(joined(REGULARS, noise(np.arange(500, 2000), 25)))
    assert "new users" in new.objection(Fit(REGULARS))


def test_new_users_with_shuffled_ratings_are_held_back():
    members, rated = {"cf": {"kind": "user_knn"}}, planted(500, 150).interactions
    new = Fit(joined(rated, noise(np.arange(500, 2000), 25, values=rated.values)), members)
    assert "squared error" in new.objection(Fit(rated, members))


@pytest.mark.parametrize("seed", range(3))
def test_a_growing_drifting_log_passes_every_time(seed):
    """Users join and leave, items come into fashion and fade, and later users have weaker tastes."""
    rng = np.random.default_rng(seed)
    joins = 400 * np.sqrt(rng.random(3000))
    users = np.repeat(np.arange(3000), rng.geometric(1 / np.interp(joins, [0, 400], [30, 4])))
    days = joins[users] + rng.exponential(40, len(users))
    taste = np.interp(joins, [0, 400], [3, 1])[users, None] * (users[:, None] % 5 == np.arange(150) % 5)
    fashion = -np.abs(days[:, None] - rng.uniform(0, 400, 150)) / 80
    items = (taste + fashion + rng.gumbel(size=taste.shape)).argmax(axis=1)
    rows = Interactions.of(users, items, np.nan, START + DAY * days)
    live = Fit(rows.take(days < 100))
    for day in range(150, 401, 50):
        new = Fit(rows.take(days < day))
        assert new.objection(live) is None, day
        live = new

from dataclasses import replace

import numpy as np
import pytest

from app.training import run
from app.training.gate.served import Measured
from app.versions.schedule import request_training
from models.base import Run
from models.data.dataset import Observations
from models.data.interactions import NO_INTERACTIONS, Interactions
from models.training.fits import first_fit, second_fit
from models.training.plan import Plan
from models.training.splits import split
from tests.support.planted import DAY, START, planted
from tests.support.training import plant, rate, run_jobs, situation, train

MEMBERS = {kind: {"kind": kind} for kind in ("ease", "popular", "trending")}
ROWS = planted(600, 150, rated=False).interactions
N_ITEMS, NEW, LATER = 170, 150, START + 700 * DAY


def plus(*columns, **named):
    extra = Interactions.of(*columns, **named)
    return Interactions.of(*map(np.concatenate, zip(ROWS, extra, strict=True)))


def fault(rows, members=MEMBERS, spoil=lambda hybrid: hybrid, defaults=False, guests=NO_INTERACTIONS, **plan):
    observations = Observations(rows, int(rows.users.max()) + 1, N_ITEMS, guests=guests)
    plan = Plan(models=members, **plan)
    fit = first_fit(split(observations, plan), plan.models, Run())
    hybrid, profiles = second_fit(observations, fit.resolved(plan), fit.hybrid.learned, Run())
    measured = Measured.of(fit, defaults or members is None)
    return measured.fault_of(spoil(hybrid), profiles, "item {}".format, guests)


def with_scores(hybrid, name, scores):
    """As if one impersonal model had come out with these scores."""
    broken = {name: replace(hybrid.model(name), scores=np.asarray(scores, np.float32))}
    members = hybrid.members | broken if name in hybrid.members else hybrid.members
    return replace(hybrid, members=members, baselines=hybrid.baselines | broken)


def favouring(item):
    def spoil(hybrid):
        learned = hybrid.learned._replace(ranking={"ease": 0.7, "trending": 0.3})
        return replace(with_scores(hybrid, "trending", np.arange(N_ITEMS) == item), learned=learned)

    return spoil


@pytest.mark.parametrize("item", [NEW, int(np.bincount(ROWS.items).argsort()[40])], ids=["new", "middling"])
def test_one_item_in_everybodys_list_is_caught(item):
    assert f"'item {item}'" in fault(plus([0], [item], times=LATER), spoil=favouring(item))


def test_a_real_trend_after_a_gap_passes_also_when_it_is_in_every_list():
    rows = plus(np.arange(500, 700), np.full(200, NEW), times=LATER + 60 * np.arange(200))
    assert fault(rows, members=None) is None
    assert fault(rows, spoil=favouring(NEW)) is None


def test_a_trend_among_guests_passes():
    guests = Interactions.of(np.arange(200), np.full(200, NEW), times=LATER + 60 * np.arange(200))
    assert fault(ROWS, spoil=favouring(NEW), defaults=True, guests=guests) is None


def test_a_new_collection_that_fills_the_lists_passes():
    users, items = np.repeat(np.arange(600, 680), 12), NEW + np.tile(np.arange(12), 80)
    rows, members = plus(users, items, times=LATER + users), {"trending": {"kind": "trending"}}
    assert fault(rows, members, evaluation={"split": "time"}) is None


def test_a_true_bestseller_in_every_list_passes():
    rows = plus(np.arange(550), np.full(550, NEW), times=START + DAY * (np.arange(550) % 300), seen=False)
    assert fault(rows, spoil=favouring(NEW), defaults=True) is None


@pytest.mark.parametrize("kind", ["popular", "trending", "item_mean", "bias", "user_knn"])
def test_a_member_that_gives_everybody_the_same_items_passes(kind):
    rated = planted(600, 150).interactions
    rows = Interactions.of(
        *map(np.concatenate, zip(rated, Interactions.of([0], [NEW], 5, LATER), strict=True))
    )
    assert fault(rows, {kind: {"kind": kind}}) is None


@pytest.mark.parametrize("users", [1, 5, 40])
def test_tiny_data_passes(users):
    assert fault(planted(users, 20, 4).interactions, members=None) is None


def test_a_fit_whose_lists_are_junk_is_caught():
    def spoil(hybrid):
        rng = np.random.default_rng(0)
        other = Interactions.of(*ROWS._replace(items=rng.permutation(NEW)[ROWS.items]))
        return second_fit(Observations(other, 600, N_ITEMS), Plan(models=MEMBERS), hybrid.learned, Run())[0]

    assert "nDCG of its lists" in fault(ROWS, spoil=spoil)


def test_a_visitors_list_in_catalogue_order_is_caught():
    def spoil(hybrid):
        return with_scores(with_scores(hybrid, "trending", np.zeros(N_ITEMS)), "popular", np.zeros(N_ITEMS))

    assert "visitors" in fault(planted(1500, 150, rated=False).interactions, spoil=spoil)


@pytest.fixture
def spoiled(monkeypatch):
    """Call it to have every second fit clip its ratings to a wrong scale."""

    def fit(*arguments):
        hybrid, profiles = second_fit(*arguments)
        return replace(hybrid, spec=replace(hybrid.spec, low=5.0, high=10.0)), profiles

    return lambda: monkeypatch.setattr(run, "second_fit", fit)


def test_a_faulty_fit_is_held_back_also_on_request_unless_it_is_forced(service, spoiled):
    plant(service)
    good = train(service).result["version"]
    spoiled()
    assert "departs" in train(service).result["reason"]
    assert situation(service).live.name == good
    request_training(service.database, force=True)
    assert run_jobs(service)[0].result["active"]


def test_the_reason_names_the_item(trained, monkeypatch):
    monkeypatch.setattr(Measured, "_intruder", lambda self, served, *_: served.n_items - 1)
    rate(trained, (1, "odd one", 5))
    assert "'odd one'" in train(trained).result["reason"]


def test_a_faulty_first_version_goes_live_with_a_warning(embedded, spoiled):
    plant(embedded)
    spoiled()
    assert train(embedded).result["warning"] == situation(embedded).live.reason

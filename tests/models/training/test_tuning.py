from dataclasses import replace
from itertools import count

import pytest

from models.base import Run
from models.training.fits import first_fit
from models.training.losses import validation_losses as losses
from models.training.plan import Plan
from models.training.splits import split
from models.training.tuning import tune
from tests.support.planted import from_rows, planted


def start(models, observations=None):
    plan = Plan(models=models)
    return first_fit(split(observations or planted(), plan), plan.models, Run()), plan.models


def tuned_for(rounds, fit, configured, monkeypatch):
    """Tuning on a clock that each round of trials moves by a second."""
    clock, proposals = [0.0], []

    def mapper(function, tasks):
        tasks = list(tasks)
        proposals.extend(task[0] for task in tasks)
        results = [function(task) for task in tasks]
        clock[0] += 1
        return results

    monkeypatch.setattr("models.training.tuning.monotonic", lambda: clock[0])
    return tune(fit, configured, rounds, Run(), mapper), proposals


def test_tuning_gains_where_there_is_room(monkeypatch):
    fit, configured = start({"hurried": {"kind": "mf", "epochs": 5}})
    tuned, _ = tuned_for(12, fit, configured, monkeypatch)
    assert losses(tuned)["rating"] < 0.9 * losses(fit)["rating"]


def test_tuning_never_loses_on_validation_rows_and_keeps_what_the_user_set(monkeypatch):
    fit, configured = start({"cf": {"kind": "item_knn", "neighbors": 3}, "plain": {"kind": "bias"}})
    tuned, proposals = tuned_for(10, fit, configured, monkeypatch)
    assert all(losses(tuned)[task] <= loss for task, loss in losses(fit).items())
    tried = [config for config in proposals if config.kind == "item_knn"]
    assert {(config.neighbors, config.recent) for config in tried} == {(3, None)}
    assert len({config.damping for config in tried}) == 10
    assert all(0.01 <= config.damping <= 2 for config in tried)
    assert tuned.resolved(Plan()).models["cf"] == tuned.hybrid.members["cf"].config


def test_the_default_members_are_tuned_without_a_look_at_the_test_rows(monkeypatch):
    fit, _ = start(None)
    blind = replace(fit, split=replace(fit.split, test=None))
    tuned, proposals = tuned_for(3, blind, None, monkeypatch)
    assert proposals
    assert all(losses(tuned)[task] <= loss for task, loss in losses(fit).items())


def test_a_fit_that_runs_past_the_limit_is_stopped(monkeypatch):
    fit, configured = start({"cf": {"kind": "item_knn"}})
    ticks = count()
    monkeypatch.setattr("models.training.tuning.monotonic", lambda: next(ticks))
    assert tune(fit, configured, 2, Run()) is fit
    assert next(ticks) == 3


@pytest.mark.parametrize(
    ("models", "observations"), [({"top": {"kind": "popular"}}, None), (None, from_rows([(0, 0, 3)]))]
)
def test_nothing_to_tune_returns_at_once(models, observations):
    fit, configured = start(models, observations)
    assert tune(fit, configured, 3600, Run()) is fit

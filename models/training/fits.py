"""Training as two fits: one that makes every choice on held-out rows, and one on all rows that is served."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from models.base import Config, FitError, Model, Run
from models.baselines.bias import BiasConfig
from models.baselines.item_mean import ItemMeanConfig
from models.baselines.popular import PopularConfig, TrendingConfig
from models.data.dataset import Dataset, Observations
from models.data.profiles import Profiles
from models.hybrid import UNWEIGHTED, Blends, Hybrid
from models.training.defaults import default_members, optional_members
from models.training.plan import Plan
from models.training.splits import Split
from models.training.validation import Validation
from models.training.weights import learn_weights

T = TypeVar("T")
R = TypeVar("R")

BASELINES: dict[str, Config] = {
    config.kind: config for config in (ItemMeanConfig(), BiasConfig(), PopularConfig(), TrendingConfig())
}


class Mapper(Protocol):
    """`map`, or a cluster's. The function is pure and carries the data; the results keep their order."""

    def __call__(self, function: Callable[[T], R], tasks: Iterable[T], /) -> Iterable[R]: ...


@dataclass(frozen=True)
class FirstFit:
    """The first fit. Only `split.test` is left to judge it on."""

    split: Split
    hybrid: Hybrid
    validation: Validation
    fit_seconds: dict[str, float]  # by member or baseline

    def resolved(self, plan: Plan, pinned: Collection[str] = ()) -> Plan:
        """The plan with this fit's split and members. An optional member needs a weight or a pin."""
        evaluation = plan.evaluation.model_copy(update={"split": self.split.protocol})
        optional = {} if plan.models else optional_members(self.split.train)
        idle = {name for name in optional if not self.hybrid.learned.ranking.get(name)} - {*pinned}
        members = {name: model.config for name, model in self.hybrid.members.items() if name not in idle}
        return plan.model_copy(update={"evaluation": evaluation, "models": members})


def first_fit(held: Split, members: Mapping[str, Config] | None, run: Run, mapper: Mapper = map) -> FirstFit:
    """Fit on the split's training rows, and learn the weights on its validation half."""
    run = replace(run, seed=held.seed, validation=held.validation.ratings)
    members = members or default_members(held.train)
    hybrid, seconds = fit_hybrid(held.train, members, UNWEIGHTED, run.part(0, 0.9), mapper)
    return weigh(held, hybrid, seconds, run)


def weigh(held: Split, hybrid: Hybrid, fit_seconds: dict[str, float], run: Run) -> FirstFit:
    """Learn the weights of members that were fitted on the split's training rows."""
    return FirstFit(held, *learn_weights(hybrid, held, run.threads), fit_seconds)


def weigh_on_both_halves(fit: FirstFit, run: Run) -> FirstFit:
    """The weights to serve. They learn from the test users too, so the fit has to be measured before this."""
    if fit.split.both is None:
        return fit
    return weigh(replace(fit.split, validation=fit.split.both), fit.hybrid, fit.fit_seconds, run)


def second_fit(
    observations: Observations, resolved: Plan, learned: Blends, run: Run, mapper: Mapper = map
) -> tuple[Hybrid, Profiles]:
    """The hybrid to serve, and the histories that it was fitted on."""
    data = observations.dataset(resolved, threads=run.threads)
    run = replace(run, seed=resolved.evaluation.seed, validation=None)
    return fit_hybrid(data, resolved.models or {}, learned, run, mapper)[0], data.profiles


def fit_hybrid(
    data: Dataset, members: Mapping[str, Config], learned: Blends, run: Run, mapper: Mapper = map
) -> tuple[Hybrid, dict[str, float]]:
    """Fit the members and the baselines, each distinct fit once, and time them."""
    wanted = [_without_views(config) for config in (*BASELINES.values(), *members.values())]
    # What builds on another kind takes the first member of that kind.
    bases = {
        config: next((other for other in wanted if other.kind == base.kind), base)
        for config in wanted
        if (base := config.builds_on)
    }
    fits = list(dict.fromkeys(bases.get(config, config) for config in wanted))
    # The baselines take no time worth showing.
    steps = [
        max(place - len(BASELINES), 0) / max(len(fits) - len(BASELINES), 1) for place in range(len(fits) + 1)
    ]
    tasks = [(config, run.part(steps[place], steps[place + 1])) for place, config in enumerate(fits)]
    results = dict(zip(fits, mapper(_Fit(data), tasks), strict=True))
    for config, base in bases.items():
        started = time.perf_counter()
        results[config] = config.build(results[base][0], data), time.perf_counter() - started

    def fitted(configs: Mapping[str, Config]) -> dict[str, Model[Any]]:
        return {name: _viewed(results[_without_views(config)][0], config) for name, config in configs.items()}

    seconds = {name: results[_without_views(config)][1] for name, config in {**BASELINES, **members}.items()}
    return Hybrid(
        fitted(members), fitted(BASELINES), data.spec, data.n_items, learned.among(members)
    ), seconds


@dataclass(frozen=True)
class _Fit:
    data: Dataset

    def __call__(self, task: tuple[Config, Run]) -> tuple[Model[Any], float]:
        config, run = task
        run.progress(0.0)
        started = time.perf_counter()
        try:
            model = config.fit(self.data, run)
        except MemoryError:
            raise FitError(f"{config.kind} ran out of memory; give it smaller sizes") from None
        return model, time.perf_counter() - started


def _without_views(config: Config) -> Config:
    fields = type(config).model_fields
    return config.model_copy(update={name: fields[name].default for name in config.view_parameters})


def _viewed(model: Model[Any], wanted: Config) -> Model[Any]:
    views = {name: getattr(wanted, name) for name in wanted.view_parameters}
    return replace(model, config=model.config.model_copy(update=views))

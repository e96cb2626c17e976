"""Searching the ranges that config classes mark with `Tune`, on validation rows and within a time limit."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from time import monotonic
from typing import Any, NamedTuple, get_args

import optuna
from optuna.distributions import FloatDistribution, IntDistribution
from pydantic import ValidationError

from models.base import Config, FitError, Model, Run, Tune
from models.hybrid import Blends
from models.training.defaults import default_members
from models.training.fits import FirstFit, Mapper, first_fit, weigh
from models.training.losses import Losses, gains_beyond_chance, validation_losses
from models.training.splits import Split

# A few dozen fits is a usual budget, so the sampler must start learning sooner than its default of ten.
_RANDOM_TRIALS = 4


class _OutOfTime(Exception):
    """Raised through a fit's progress calls."""


class _Fitted(NamedTuple):
    model: Model[Any]
    seconds: float
    losses: Losses


def tune(
    start: FirstFit,
    configured: Mapping[str, Config] | None,
    seconds: float,
    run: Run,
    mapper: Mapper = map,
) -> FirstFit:
    """A fit whose blends are no worse on the validation rows than those of `start`.

    `configured` is the configured members; what they set stays as it is. Members take turns. Each is searched
    alone, for the tasks in which it has weight, and a better one replaces it only if the hybrid gains.
    """
    deadline = monotonic() + seconds

    def watch_clock(_: float = 0.0) -> None:
        left = deadline - monotonic()
        run.progress(min(1.0, 1 - left / seconds))
        if left <= 0:
            raise _OutOfTime

    def attempts() -> Iterator[tuple[Config | None, bool, Run]]:
        for search in searches:
            watch_clock()
            yield search.propose(), "ranking" in search.untuned, bounded

    best, bounded = start, replace(run, seed=start.split.seed, progress=watch_clock)
    searches = list(_searches(start, configured)) if seconds > 0 else []
    with suppress(_OutOfTime):
        while searches:
            for search, fitted in zip(searches, mapper(_Attempt(start.split), attempts()), strict=True):
                if search.improved_by(fitted) and fitted:
                    best = _better(start, best, _with_member(best, search.name, fitted, bounded))
    return best


def _searches(start: FirstFit, configured: Mapping[str, Config] | None) -> Iterator["_Search"]:
    blends = start.hybrid.learned.by_task()
    for name, base in (configured or default_members(start.split.train)).items():
        rating, ranking = ({name: 1.0} if name in each else {} for each in blends.values())
        alone = validation_losses(start, Blends(rating, ranking))
        weighty: Losses = {task: alone[task] for task in blends if task in alone and blends[task][name] > 0}
        # Time spent on a default member that neither blend uses would be lost to those that count.
        untuned = weighty or (alone if configured else {})
        resolved = start.hybrid.members[name].config
        fixed = base.model_dump(exclude_unset=True, exclude_none=True) if configured else {}
        ranges = {parameter: span for parameter, span in _ranges(resolved).items() if parameter not in fixed}
        if untuned and ranges:
            yield _Search(name, base, resolved, ranges, untuned, start.split.seed)


def _ranges(resolved: Config) -> dict[str, IntDistribution | FloatDistribution]:
    """A parameter that is still None after a fit is switched off, and stays so."""
    return {
        name: IntDistribution(int(mark.low), int(mark.high), mark.log)
        if int in (field.annotation, *get_args(field.annotation))
        else FloatDistribution(mark.low, mark.high, mark.log)
        for name, field in type(resolved).model_fields.items()
        for mark in field.metadata
        if isinstance(mark, Tune) and getattr(resolved, name) is not None
    }


class _Search:
    """One member's Optuna study, which knows the untuned fit as its first trial."""

    def __init__(
        self, name: str, base: Config, resolved: Config, ranges: dict[str, Any], untuned: Losses, seed: int
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.name, self.untuned, self._base, self._ranges = name, untuned, base, ranges
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        self._study = optuna.create_study(sampler=sampler, direction="maximize")
        nearest = {key: min(max(getattr(resolved, key), span.low), span.high) for key, span in ranges.items()}
        self._study.add_trial(optuna.trial.create_trial(params=nearest, distributions=ranges, value=0.0))

    def propose(self) -> Config | None:
        """None for values that the kind refuses together."""
        self._pending = self._study.ask(self._ranges)
        try:
            return self._base.model_validate(self._base.model_dump() | self._pending.params)
        except ValidationError:
            return None

    def improved_by(self, fitted: _Fitted | None) -> bool:
        """Tell the study how the last proposal did. A failed fit counts as the worst."""
        gain, best = _gain(self.untuned, fitted.losses) if fitted else -inf, self._study.best_value
        self._study.tell(self._pending, gain)
        return gain > best


@dataclass(frozen=True)
class _Attempt:
    held: Split

    def __call__(self, attempt: tuple[Config | None, bool, Run]) -> _Fitted | None:
        config, with_lists, run = attempt
        if config is None:
            return None
        # Lists are the dear part of validation.
        held = (
            self.held if with_lists else replace(self.held, validation=self.held.validation.without_lists())
        )
        try:
            fit = first_fit(held, {config.kind: config}, run)
        except FitError:
            return None
        return _Fitted(fit.hybrid.members[config.kind], fit.fit_seconds[config.kind], validation_losses(fit))


def _with_member(fit: FirstFit, name: str, fitted: _Fitted, run: Run) -> FirstFit:
    run.progress(0)
    hybrid = replace(fit.hybrid, members=fit.hybrid.members | {name: fitted.model})
    return weigh(fit.split, hybrid, fit.fit_seconds | {name: fitted.seconds}, run)


def _better(start: FirstFit, best: FirstFit, rival: FirstFit) -> FirstFit:
    """The rival wins if it trails the start in no task, and gains more on it than the best does."""
    untuned, old, new = map(validation_losses, (start, best, rival))
    no_worse = all(new[task] <= loss for task, loss in untuned.items())
    # Among many trials some look a little better by chance, and those do no better on other rows.
    wins = no_worse and _gain(untuned, new) > _gain(untuned, old) and gains_beyond_chance(start, rival)
    return rival if wins else best


def _gain(untuned: Losses, losses: Losses) -> float:
    """The relative gains, summed over the tasks of `untuned`."""
    return sum((loss - losses[task]) / (abs(loss) or 1) for task, loss in untuned.items())

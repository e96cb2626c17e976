"""Searching the ranges that config classes mark with `Tune`, on validation rows and within a time limit."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from pydantic import ValidationError

from models.base import Config, FitError, Model, Run, Task, Tune
from models.defaults import default_members
from models.evaluation.splits import Split
from models.hybrid import Blends
from models.pipeline import Mapper, Trial, first_fit, weigh

if TYPE_CHECKING:
    import optuna

# A few dozen fits is a usual budget, so the sampler must start learning sooner than its default of ten.
_RANDOM_TRIALS = 4


class _OutOfTime(Exception):
    """Raised through a fit's progress calls."""


class _Fitted(NamedTuple):
    model: Model[Any]
    seconds: float
    loss: float


def validation_losses(trial: Trial, blends: Blends) -> dict[str, float]:
    """RMSE and minus nDCG, for each task that these weights do and that has validation rows."""
    metrics = trial.validation.metrics(blends)
    return {task: each["rmse"] if task == "rating" else -each["ndcg"] for task, each in metrics.items()}


def tune(
    start: Trial, asked: Mapping[str, Config] | None, seconds: float, run: Run, mapper: Mapper = map
) -> Trial:
    """A trial whose blends are no worse on the validation rows than those of `start`.

    `asked` is the configured members; what they set stays as it is. Members take turns. Each is searched
    for the blend in which it weighs more, and a better one replaces it only if the hybrid gains.
    """
    deadline = monotonic() + seconds

    def watch_clock(_: float) -> None:
        left = deadline - monotonic()
        run.progress(min(1.0, 1 - left / seconds))
        if left <= 0:
            raise _OutOfTime

    best, bounded = start, replace(run, seed=start.split.seed, progress=watch_clock)
    searches = _searches(start, asked) if seconds > 0 else []
    with suppress(_OutOfTime):
        while searches:
            tasks = ((search.propose(), search.task, bounded) for search in searches)
            for search, fitted in zip(searches, mapper(_Attempt(start.split), tasks), strict=True):
                if search.improved_by(fitted) and fitted:
                    best = _better(start, best, _with_member(best, search.name, fitted, bounded))
                watch_clock(0)
    return best


def _searches(start: Trial, asked: Mapping[str, Config] | None) -> list["_Search"]:
    searches, bases = [], asked or default_members(start.split.train)
    for name, model in start.hybrid.members.items():
        weights = {
            task: blend[name] for task, blend in start.hybrid.learned._asdict().items() if name in blend
        }
        alone = Blends(*({name: 1.0} if task in weights else {} for task in Blends._fields))
        losses = validation_losses(start, alone)
        ranges = _ranges(model.config, asked[name].model_fields_set if asked else set())
        # Time spent on a default member that neither blend uses would be lost to those that count.
        if losses and ranges and (asked or any(weights.values())):
            task: Any = max(losses, key=weights.__getitem__)
            searches.append(
                _Search(name, task, bases[name], model.config, ranges, losses[task], start.split.seed)
            )
    return searches


def _ranges(resolved: Config, fixed: set[str]) -> dict[str, "optuna.distributions.BaseDistribution"]:
    """A parameter that is still None after a fit is switched off, and stays so."""
    from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

    ranges: dict[str, BaseDistribution] = {}
    for name, field in type(resolved).model_fields.items():
        for mark in field.metadata:
            if isinstance(mark, Tune) and name not in fixed and getattr(resolved, name) is not None:
                if int in (field.annotation, *get_args(field.annotation)):
                    ranges[name] = IntDistribution(int(mark.low), int(mark.high), mark.log)
                else:
                    ranges[name] = FloatDistribution(mark.low, mark.high, mark.log)
    return ranges


class _Search:
    """One member's Optuna study, which knows the untuned fit as its first trial."""

    def __init__(
        self,
        name: str,
        task: Task,
        base: Config,
        resolved: Config,
        ranges: dict[str, Any],
        loss: float,
        seed: int,
    ) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.name, self.task, self._base, self._ranges, self._least = name, task, base, ranges, loss
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        self._study = optuna.create_study(sampler=sampler)
        nearest = {key: min(max(getattr(resolved, key), span.low), span.high) for key, span in ranges.items()}
        self._study.add_trial(optuna.trial.create_trial(params=nearest, distributions=ranges, value=loss))

    def propose(self) -> Config | None:
        """None for values that the kind refuses together."""
        self._pending = self._study.ask(self._ranges)
        try:
            return self._base.model_validate(self._base.model_dump() | self._pending.params)
        except ValidationError:
            return None

    def improved_by(self, fitted: _Fitted | None) -> bool:
        """Tell the study how the last proposal did. A failed fit counts as the worst."""
        loss = fitted.loss if fitted else float("inf")
        self._study.tell(self._pending, loss)
        improved, self._least = loss < self._least, min(loss, self._least)
        return improved


@dataclass(frozen=True)
class _Attempt:
    held: Split

    def __call__(self, attempt: tuple[Config | None, Task, Run]) -> _Fitted | None:
        config, task, run = attempt
        if config is None:
            return None
        # Lists are the dear part of validation, so a search for ratings goes without.
        held = (
            self.held
            if task == "ranking"
            else replace(self.held, validation=self.held.validation.without_lists())
        )
        try:
            trial = first_fit(held, {"tried": config}, run)
        except FitError:
            return None
        loss = validation_losses(trial, trial.hybrid.learned)[task]
        return _Fitted(trial.hybrid.members["tried"], trial.fit_seconds["tried"], loss)


def _with_member(trial: Trial, name: str, fitted: _Fitted, run: Run) -> Trial:
    run.progress(0)
    hybrid = replace(trial.hybrid, members=trial.hybrid.members | {name: fitted.model})
    return weigh(trial.split, hybrid, trial.fit_seconds | {name: fitted.seconds}, run)


def _better(start: Trial, best: Trial, rival: Trial) -> Trial:
    """The rival wins if it trails the start in no task, and its relative gains on the best sum above 0."""
    first, old, new = (validation_losses(trial, trial.hybrid.learned) for trial in (start, best, rival))
    gain = sum((old[task] - new[task]) / (abs(first[task]) or 1) for task in first)
    return rival if gain > 0 and all(new[task] <= first[task] for task in first) else best

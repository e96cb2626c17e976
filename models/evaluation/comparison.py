"""Running a study: every point of the grid on every fold, then each fold's hybrid of the best points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, product
from typing import NamedTuple

from models.base import Config, FitError, Run, ignore_progress
from models.evaluation.folds import Fold, Folds
from models.evaluation.measurement import TASKS, Measurement, ReportOptions, learning_curve, measure
from models.evaluation.report import assemble
from models.evaluation.schema import Report
from models.kernels.parallel import map_in_threads
from models.training.defaults import default_members
from models.training.fits import Mapper, first_fit, fit_hybrid
from models.training.losses import validation_losses

# Small fits spend much of their time in serial steps, so they do better side by side than sharing the cores.
# Past these sizes, several at once would take too much memory.
_SMALL_ROWS, _SMALL_ITEMS = 1_000_000, 5_000

_Task = tuple[int, Mapping[str, Config] | None]  # a fold and the members to fit on it


class _Outcome(NamedTuple):
    measurement: Measurement
    protocol: str
    loss: float  # on the validation rows: of ratings if they were asked for and predicted, else of lists


def compare(folds: Folds, run: Run, mapper: Mapper = map) -> Report:
    """The study's report. Its item map holds rows."""
    study, numbers = folds.study, range(folds.study.n_folds)
    options = ReportOptions(study.k, sorted({1, *study.activity_edges}))
    judge, grid = _Judge(folds, options), study.grid_points()
    points = {label: config for each in grid.values() for label, config in each.items()}
    grid_share = len(points) / (len(points) + len(folds.plan.models or {}) + 1)

    cells = list(product(numbers, points))
    alone = [(number, {label: points[label]}) for number, label in cells]
    tried = dict(zip(cells, _judge_all(judge, alone, run.part(0, grid_share), mapper), strict=True))

    def members(number: int) -> Mapping[str, Config] | None:
        best = {
            name: each[min(each, key=lambda label: tried[number, label].loss)] for name, each in grid.items()
        }
        return folds.plan.models and {**folds.plan.models, **best}

    blended = _judge_all(
        judge, [(number, members(number)) for number in numbers], run.part(grid_share, 1), mapper
    )
    measurements = [
        _with_points(
            blended[number].measurement, {label: tried[number, label].measurement for label in points}
        )
        for number in numbers
    ]
    return assemble(measurements, folds.names(blended[0].protocol), options, folds.plan.evaluation.seed)


@dataclass
class _Judge:
    """Fits and measures some members on one fold. Tasks come fold by fold, so it keeps the last one built."""

    folds: Folds
    options: ReportOptions
    _built: dict[int, Fold] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_built": {}}

    def __call__(self, task: tuple[_Task, Run]) -> _Outcome:
        (number, members), run = task
        fold = self._built.get(number) or self.folds.build(number, run.threads)
        self._built = {number: fold}
        tasks = self.folds.study.tasks
        members = members or default_members(fold.split.train)
        able = {name: config for name, config in members.items() if config.tasks & set(tasks)}
        if not able:
            raise FitError(f"tasks: none of the models {', '.join(members)} does {tasks[0]}.")
        first = first_fit(fold.split, able, run.part(0, 0.45))
        losses = validation_losses(first)
        loss = next((losses[task] for task in TASKS if task in tasks and task in losses), 0.0)
        if fold.whole is None:
            return _Outcome(measure(first, self.options, run.part(0.45, 1)), fold.split.protocol, loss)

        resolved = {name: model.config for name, model in first.hybrid.members.items()}
        refit = replace(run.part(0.45, 0.9), seed=fold.split.seed)
        hybrid, seconds = fit_hybrid(fold.whole, resolved, first.hybrid.learned, refit)
        second = replace(
            first, split=replace(fold.split, train=fold.whole), hybrid=hybrid, fit_seconds=seconds
        )
        measured = measure(second, self.options, run.part(0.9, 1))
        # Only the first fit had validation rows to draw a curve on.
        for name, model in first.hybrid.members.items():
            curve = {"learning_curve": learning_curve(model)}
            measured.members[name] = measured.members[name].model_copy(update=curve)
        return _Outcome(measured, fold.split.protocol, loss)


def _judge_all(judge: _Judge, tasks: Sequence[_Task], run: Run, mapper: Mapper) -> list[_Outcome]:
    data = judge.folds.observations
    outcomes: list[_Outcome] = []
    if mapper is map and data.interactions.size <= _SMALL_ROWS and data.n_items <= _SMALL_ITEMS:
        serial, done = replace(run, threads=1, progress=ignore_progress), count(1)

        def on_one_core(task: _Task) -> _Outcome:
            outcome = judge((task, serial))
            run.progress(next(done) / len(tasks))
            return outcome

        # The tasks that would leave cores idle are left over, and get all cores each.
        outcomes = map_in_threads(on_one_core, tasks[: len(tasks) - len(tasks) % run.threads], run.threads)
    places = range(len(outcomes), len(tasks))
    rest = ((tasks[place], run.part(place / len(tasks), (place + 1) / len(tasks))) for place in places)
    for outcome in mapper(judge, rest):
        outcomes.append(outcome)
        run.progress(len(outcomes) / len(tasks))
    return outcomes


def _with_points(blended: Measurement, points: Mapping[str, Measurement]) -> Measurement:
    """Add the grid's points, each measured alone, beside the hybrid and its members."""
    tallies = {
        task: blended.tallies[task]
        | {label: each.tallies[task][label] for label, each in points.items() if label in each.tallies[task]}
        for task in TASKS
    }
    members = {
        label: each.members[label].model_copy(update={"role": "grid", "weights": {}})
        for label, each in points.items()
    }
    return replace(blended, tallies=tallies, members=blended.members | members)

"""From one task's tallies to its metrics, their bootstrap intervals, and its slices."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from models.base import Task
from models.evaluation.schema import HYBRID, Difference, Interval, Slice, Slices
from models.evaluation.tallies import EDGES, LIST_METRICS, Tally
from models.kernels.arrays import Floats
from models.kernels.parallel import serial_blas
from models.metrics import rating_metrics

CONFIDENCE = 0.95
# With fewer users than this, a bootstrap's intervals are much too narrow.
FEWEST_USERS = 20
_RESAMPLES = 1_000

Formula = Callable[[Floats], dict[str, Floats]]


class Summary(NamedTuple):
    """Each mapping goes by model, then by metric."""

    metrics: dict[str, dict[str, float]]
    intervals: dict[str, dict[str, Interval]]
    differences: dict[str, dict[str, Difference]]
    slices: Slices


def summarise(task: Task, folds: Sequence[dict[str, Tally]], edges: Sequence[int], seed: int) -> Summary:
    """Pool the folds. A user's rows are resampled together, whichever folds they fell in."""
    folds = [fold for fold in folds if fold]
    if not folds:
        return Summary({}, {}, {}, Slices())
    pooled = {name: reduce(Tally.plus, (fold[name] for fold in folds)) for name in folds[0]}
    by_user, by_item = (rating_metrics, rating_metrics) if task == "rating" else (_list_means, _recall)
    metrics = {name: _floats(by_user(tally.by_group.sum(axis=1))) for name, tally in pooled.items()}
    with serial_blas():
        intervals, differences = _bootstrap(pooled, by_user, metrics, seed)
    if task == "ranking":
        for name, tally in pooled.items():
            metrics[name]["coverage"] = tally.coverage / len(folds)
    slices = Slices(
        user_activity=_slices({name: tally.by_activity for name, tally in pooled.items()}, edges, by_user),
        item_popularity=_slices(
            {name: tally.by_popularity for name, tally in pooled.items()}, EDGES, by_item
        ),
    )
    return Summary(metrics, intervals, differences, slices)


def _list_means(sums: Floats) -> dict[str, Floats]:
    return dict(zip(LIST_METRICS, sums[1:] / sums[0], strict=True))


def _recall(sums: Floats) -> dict[str, Floats]:
    return {"recall": sums[1] / sums[0]}


def _floats(metrics: dict[str, Floats]) -> dict[str, float]:
    return {metric: float(value) for metric, value in metrics.items()}


def _bootstrap(
    tallies: dict[str, Tally], formula: Formula, metrics: dict[str, dict[str, float]], seed: int
) -> tuple[dict[str, dict[str, Interval]], dict[str, dict[str, Difference]]]:
    """Percentile intervals. Every model meets the same resamples, which pairs the differences."""
    groups = np.flatnonzero(next(iter(tallies.values())).by_group[0])
    size = len(groups)
    if size < FEWEST_USERS:
        return {}, {}
    draws = np.random.default_rng(seed).integers(size, size=(size, _RESAMPLES))
    cells = (draws * _RESAMPLES + np.arange(_RESAMPLES)).ravel()
    times_drawn = np.bincount(cells, minlength=len(cells)).reshape(size, _RESAMPLES).astype(np.float64)
    samples = {name: formula(tally.by_group[:, groups] @ times_drawn) for name, tally in tallies.items()}

    def middle(values: Floats) -> Interval:
        low, high = np.quantile(values, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return float(low), float(high)

    def difference(name: str, metric: str) -> Difference:
        value = metrics[name][metric] - metrics[HYBRID][metric]
        return Difference(value=value, interval=middle(samples[name][metric] - samples[HYBRID][metric]))

    others = [name for name in samples if name != HYBRID] if HYBRID in samples else []
    return (
        {name: {metric: middle(values) for metric, values in each.items()} for name, each in samples.items()},
        {name: {metric: difference(name, metric) for metric in samples[name]} for name in others},
    )


def _slices(sums: dict[str, Floats], edges: Sequence[int], formula: Formula) -> list[Slice]:
    sizes = next(iter(sums.values()))[0]
    return [
        Slice(
            label=_label(edges, place),
            size=round(sizes[place]),
            metrics={name: _floats(formula(terms[:, place])) for name, terms in sums.items()},
        )
        for place in np.flatnonzero(sizes).tolist()
    ]


def _label(edges: Sequence[int], place: int) -> str:
    """The first edge is 1, so the first slice has no training pair."""
    if place == 0:
        return "new"
    low = edges[place - 1]
    if place == len(edges):
        return f"{low}+"
    return str(low) if edges[place] == low + 1 else f"{low}-{edges[place] - 1}"

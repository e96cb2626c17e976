"""Putting a report together from one measurement, or one for each fold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from models.base import Run, Task
from models.evaluation.measurement import TASKS, Measurement, ReportOptions, measure
from models.evaluation.schema import (
    HYBRID,
    HoldOut,
    ListFigures,
    ListName,
    Member,
    Protocol,
    Report,
    WeightCurve,
    WeightPoint,
)
from models.evaluation.summary import CONFIDENCE, FEWEST_USERS, Summary, summarise
from models.metrics import YARDSTICKS, Spread
from models.training.fits import FirstFit

_SUBJECTS: dict[Task, str] = {"rating": "Predicted ratings", "ranking": "Lists"}
_CALLED: dict[ListName, str] = {
    "similar": "similar items",
    "together": "items bought together",
    "buy_again": "items to buy again",
    "include_seen": "new and bought items",
}
_NOTABLE_LOSS = 0.05
_WIDEST_SPREAD = 0.1


def build_report(fit: FirstFit, run: Run) -> Report:
    """The report of a training run's first fit. Its item map holds rows: see `Report.with_item_keys`."""
    options = ReportOptions()
    splits: dict[Task, str] = {"rating": "random", "ranking": fit.split.protocol}
    return assemble([measure(fit, options, run)], splits, options, fit.split.seed)


def assemble(
    folds: Sequence[Measurement], splits: Mapping[Task, str], options: ReportOptions, seed: int
) -> Report:
    """`splits` names the hold-out of each task that was asked for."""
    summaries = {
        task: summarise(task, [fold.tallies[task] for fold in folds], options.activity_edges, seed)
        for task in TASKS
    }
    hold_outs = {
        task: _hold_out(folds, task, splits[task]) if summaries[task].metrics else HoldOut(split="none")
        for task in TASKS
    }
    members = _members(folds)
    protocol = Protocol(
        seed=seed,
        train=round(fmean(fold.facts.pairs for fold in folds)),
        folds=len(folds),
        k=options.k,
        confidence=CONFIDENCE,
        rating=hold_outs["rating"],
        ranking=hold_outs["ranking"],
    )
    return Report.model_validate(
        {
            "protocol": protocol,
            "notes": [note for task in splits for note in _notes(task, summaries[task], folds[0])],
            **{task: summary.metrics for task, summary in summaries.items()},
            "intervals": {task: summary.intervals for task, summary in summaries.items()},
            "differences": {task: summary.differences for task, summary in summaries.items()},
            "slices": {task: summary.slices for task, summary in summaries.items()},
            "weight_curve": _weight_curve(folds, members),
            "members": members,
            "item_map": folds[0].item_map,
            "data": folds[0].facts,
        }
    )


def _hold_out(folds: Sequence[Measurement], task: Task, split: str) -> HoldOut:
    validation, test, users = zip(*(fold.hold_out_sizes[task] for fold in folds), strict=True)
    return HoldOut(
        split=split, validation=sum(validation), test=sum(test), users=len(np.unique(np.concatenate(users)))
    )


def _members(folds: Sequence[Measurement]) -> dict[str, Member]:
    def averaged(each: list[Member]) -> Member:
        weights = {
            task: fmean(member.weights[task] for member in each if task in member.weights)
            for task in TASKS
            if any(task in member.weights for member in each)
        }
        means: dict[str, object] = {"weights": weights}
        for cost in ("fit_seconds", "microseconds_per_rating", "microseconds_per_list"):
            known = [getattr(member, cost) for member in each if getattr(member, cost) is not None]
            means[cost] = fmean(known) if known else None
        return each[0].model_copy(update=means)

    names = dict.fromkeys(name for fold in folds for name in fold.members)
    return {name: averaged([fold.members[name] for fold in folds if name in fold.members]) for name in names}


def _weight_curve(folds: Sequence[Measurement], members: Mapping[str, Member]) -> WeightCurve:
    """Between the two members that lead by weight, then by validation error: test rows do not pick them."""
    folds = [fold for fold in folds if fold.error_products]
    if not folds or len(folds[0].validation_errors) < 2:
        return WeightCurve()

    def precedence(name: str) -> tuple[float, float]:
        return -members[name].weights["rating"], sum(fold.validation_errors[name] for fold in folds)

    a, b = sorted(folds[0].validation_errors, key=precedence)[:2]
    rows = sum(fold.hold_out_sizes["rating"].test for fold in folds)
    aa, ab, bb = (
        sum(fold.error_products[pair] for fold in folds) / rows for pair in ((a, a), (a, b), (b, b))
    )
    weights = np.arange(101) / 100
    errors = np.sqrt(
        np.maximum(weights**2 * aa + 2 * weights * (1 - weights) * ab + (1 - weights) ** 2 * bb, 0)
    )
    points = [WeightPoint(weight=weight, rmse=rmse) for weight, rmse in zip(weights, errors, strict=True)]
    return WeightCurve(between=[a, b], points=points)


def _notes(task: Task, summary: Summary, first: Measurement) -> Iterator[str]:
    subject, (metric, gain, baseline) = _SUBJECTS[task], YARDSTICKS[task]
    if task == "rating" and first.facts.feedback == "implicit":
        yield "The data is read as events (implicit feedback), so there are no ratings to predict."
    elif not summary.metrics:
        lacking = (
            "no rating could be" if task == "rating" else "no returning user had a liked item that could be"
        )
        yield f"{subject} were not measured, because there is so little data that {lacking} held out."
    elif task == "rating" and sum(count > 0 for _, count in first.facts.rating_counts) == 1:
        yield "All training ratings are equal, so predicting them says nothing about a model."
    elif not summary.intervals:
        yield (
            f"{subject} were measured on too few users (fewer than {FEWEST_USERS}), "
            "so any difference between the models may be chance."
        )
    elif HYBRID not in summary.metrics:
        yield f"{subject} come from the baselines alone, because none of the hybrid's members can make them."
    elif (gap := summary.differences.get(baseline)) and max(gain * end for end in gap[metric].interval) >= 0:
        yield f"{subject} from the hybrid are not clearly better than those of the baseline {baseline}."


def with_lists(
    report: Report,
    lists: Mapping[ListName, ListFigures],
    spreads: Mapping[ListName, Spread],
    item_id: Callable[[int], str],
) -> Report:
    """Add a shop's other lists, and a note on each that is unfit or loses to a simple rule."""
    lists, notes = dict(lists), list(report.notes)
    # Even lists that are dealt out evenly repeat items when the catalogue is small.
    limit = max(_WIDEST_SPREAD, 4 * report.protocol.k / max(report.data.items, 1))
    for name, (spread, item) in spreads.items():
        lists[name] = lists.get(name, ListFigures()).model_copy(update={"spread": spread})
        if spread > limit:
            notes.append(
                f"The item {item_id(item)!r} is in {spread:.0%} of the bestsellers' lists of "
                f"{_CALLED[name]}, so product pages will look alike. If it is no real product, such as "
                "postage, hide it."
            )
    for name, figures in lists.items():
        own, best = next(iter(figures.ndcg), ""), max(figures.ndcg, key=figures.ndcg.__getitem__, default="")
        if own and figures.ndcg[own] < (1 - _NOTABLE_LOSS) * figures.ndcg[best]:
            notes.append(f"On the test rows, the lists of {_CALLED[name]} did worse than {best}.")
    return report.model_copy(update={"lists": lists, "notes": notes})

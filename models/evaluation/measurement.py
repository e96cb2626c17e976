"""One fit on one set of test rows, reduced to what a report needs. It is small enough to send anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from models.base import Model, Run, Task
from models.data.dataset import Dataset
from models.evaluation.facts import array_bytes, data_facts, item_map
from models.evaluation.schema import Facts, ItemMap, Member
from models.evaluation.tallies import EDGES, Tally, tally_lists, tally_ratings
from models.hybrid import Hybrid
from models.kernels.arrays import Ints
from models.pipeline.query import LIST_LENGTH
from models.training.fits import FirstFit
from models.training.splits import HeldOut

TASKS: tuple[Task, ...] = ("rating", "ranking")


class ReportOptions(NamedTuple):
    """The length of the lists, and where the slices of users begin."""

    k: int = LIST_LENGTH
    activity_edges: Sequence[int] = EDGES


class HoldOutSize(NamedTuple):
    """The size of one task's hold-out."""

    validation: int
    test: int
    users: Ints


@dataclass(frozen=True)
class Measurement:
    tallies: dict[Task, dict[str, Tally]]
    hold_out_sizes: dict[Task, HoldOutSize]
    members: dict[str, Member]
    error_products: dict[tuple[str, str], float]  # of each two rating members, summed over the test rows
    validation_errors: dict[str, float]  # squared and summed, by rating member
    facts: Facts
    item_map: ItemMap | None


def measure(fit: FirstFit, options: ReportOptions, run: Run) -> Measurement:
    """Judge the fit's models, and their blends at the learned weights, on its test rows."""
    hybrid, train, test = fit.hybrid, fit.split.train, fit.split.test
    k, edges = options
    ratings, products = tally_ratings(
        hybrid, _shown(hybrid, train, "rating"), train, test.ratings, edges, run
    )
    lists = tally_lists(fit, _shown(hybrid, train, "ranking"), k, edges, run)
    tallies: dict[Task, dict[str, Tally]] = {"rating": ratings, "ranking": lists}
    names = dict.fromkeys([*hybrid.members, *ratings, *lists])
    validation = fit.validation
    return Measurement(
        tallies,
        _hold_out_sizes(fit.split.validation, test),
        {name: _member(fit, name, tallies) for name in names if name in fit.fit_seconds},
        products,
        {
            name: float(np.square(validation.predictions[name] - validation.ratings, dtype=np.float64).sum())
            for name in hybrid.learned.rating
        },
        data_facts(train),
        item_map(hybrid, train),
    )


def _shown(hybrid: Hybrid, train: Dataset, task: Task) -> list[str]:
    """Every member, and the baselines that the data gives something to go by."""

    def is_idle(baseline: str) -> bool:
        if "rating" in hybrid.model(baseline).config.tasks:
            return not len(train.rated.values)
        # Without times it would only repeat `popular`.
        return baseline == "trending" and not train.dated

    return [
        name
        for name in hybrid.names(task, with_baselines=True)
        if name in hybrid.members or not is_idle(name)
    ]


def _hold_out_sizes(validation: HeldOut, test: HeldOut) -> dict[Task, HoldOutSize]:
    return {
        "rating": HoldOutSize(
            len(validation.ratings.users), len(test.ratings.users), np.unique(test.ratings.users)
        ),
        "ranking": HoldOutSize(len(validation.hits.indices), len(test.hits.indices), test.users),
    }


def _member(fit: FirstFit, name: str, tallies: dict[Task, dict[str, Tally]]) -> Member:
    model, blends = fit.hybrid.model(name), fit.hybrid.learned._asdict()

    def microseconds(task: Task) -> float | None:
        tally = tallies[task].get(name)
        return None if tally is None else 1e6 * tally.seconds / tally.by_group[0].sum()

    return Member(
        role="member" if name in fit.hybrid.members else "baseline",
        parameters=model.config.model_dump(mode="json"),
        weights={task: blends[task][name] for task in TASKS if tallies[task] and name in blends[task]},
        fit_seconds=fit.fit_seconds[name],
        memory_bytes=array_bytes(model),
        microseconds_per_rating=microseconds("rating"),
        microseconds_per_list=microseconds("ranking"),
        learning_curve=learning_curve(model),
    )


def learning_curve(model: Model[Any]) -> dict[str, list[float]]:
    curves = model.learning_curve().items()
    return {rows: rmse.tolist() for rows, rmse in curves if len(rmse) and np.isfinite(rmse).all()}

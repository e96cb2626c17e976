"""A report as headed tables of text, which Markdown and the terminal share."""

from collections.abc import Iterator
from typing import NamedTuple

from models.evaluation.schema import HYBRID, Difference, HoldOut, ListName, Report, Slices
from models.metrics import YARDSTICKS, Yardstick


class Table(NamedTuple):
    title: str
    caption: str
    columns: list[str]
    rows: list[list[str]]


class _Task(NamedTuple):
    title: str
    names: dict[str, str]  # of the metrics, the leading one first
    yardstick: Yardstick
    by_item: str  # the metric that is sliced by item popularity

    @property
    def lead(self) -> str:
        return self.yardstick.metric


def _named(names: str) -> dict[str, str]:
    return {name.lower().removesuffix(" %"): name for name in names.split(", ")}


_TASKS = {
    "ranking": _Task(
        "Lists",
        _named("nDCG, Precision, Recall, MAP, MRR, Coverage, Novelty"),
        YARDSTICKS["ranking"],
        "recall",
    ),
    "rating": _Task(
        "Predicted ratings", _named("RMSE, MSE, MAE, MAPE %, SMAPE %, Accuracy"), YARDSTICKS["rating"], "rmse"
    ),
}
_SHOP_LISTS: dict[ListName, str] = {
    "together": "Bought together",
    "similar": "Similar items",
    "buy_again": "Buy again",
    "include_seen": "New or bought before",
    "recommend": "New to the user",
}
_LISTS = (
    "Lists of {k}, from every item that the user has not seen. Figures rise with the rows held out per user, "
    "so compare them only within a report."
)


def title(report: Report) -> str:
    return f"Report on version {report.model_version}" if report.model_version else "Study"


def introduction(report: Report) -> str:
    data, protocol = report.data, report.protocol
    folds = f" in each of {protocol.folds} folds" if protocol.folds > 1 else ""
    sources = {
        f"{protocol.train:,} pairs of {data.users:,} users and {data.items:,} items": data.users,
        f"{data.guest_orders:,} guests' orders": data.guest_orders,
    }
    fitted = " and on ".join(source for source, count in sources.items() if count) or "no rows"
    return (
        f"Fitted on {fitted}{folds}, with {data.feedback} feedback and seed {protocol.seed}. "
        f"Accuracy is measured on test rows, which "
        f"the measured fit had not seen. Intervals ({protocol.confidence:.0%}) come from resampling users."
    )


def tables(report: Report, brief: bool = False) -> Iterator[Table]:
    """`brief` gives only each task's comparison."""
    for key, task in _TASKS.items():
        figures = {name: dict(metrics) for name, metrics in getattr(report, key).items()}
        ranked = {name: figures[name] for name in _best_first(figures, task)}
        if ranked:
            yield _comparison(report, key, ranked)
        if ranked and not brief:
            yield _metrics(task, ranked, report.protocol.k if key == "ranking" else None)
            yield from _slices(task, list(ranked), getattr(report.slices, key))
    if report.lists:
        yield _shop_lists(report)
    if brief:
        return
    if report.weight_curve.points:
        first, second = report.weight_curve.between
        rows = [[f"{point.weight:.1f}", f"{point.rmse:.4f}"] for point in report.weight_curve.points[::10]]
        yield Table("Weight curve", f"A blend of {first} and {second} alone.", [first, "RMSE"], rows)
    yield _members(report)


def _best_first(figures: dict[str, dict[str, float]], task: _Task) -> list[str]:
    return sorted(
        figures, key=lambda name: (-task.yardstick.direction * figures[name][task.lead], name != HYBRID)
    )


def _comparison(report: Report, key: str, figures: dict[str, dict[str, float]]) -> Table:
    task, intervals, differences = (
        _TASKS[key],
        getattr(report.intervals, key),
        getattr(report.differences, key),
    )
    held: HoldOut = getattr(report.protocol, key)
    rows = [
        [
            name,
            f"{metrics[task.lead]:.4f}",
            "{:.4f} to {:.4f}".format(*intervals[name][task.lead]) if name in intervals else "",
            _verdict(differences[name][task.lead], task) if name in differences else "",
        ]
        for name, metrics in figures.items()
    ]
    caption = (
        f"Split: {held.split}. {held.test:,} test rows of {held.users:,} users; {held.validation:,} other "
        f"rows chose the measured weights. {'Higher' if task.yardstick.direction > 0 else 'Lower'} is better."
    )
    return Table(
        task.title, caption, ["Model", task.names[task.lead], "Interval", "Against the hybrid"], rows
    )


def _verdict(difference: Difference, task: _Task) -> str:
    low, high = difference.interval
    if low <= 0 <= high:
        return "same" if low == high else f"unclear {difference.value:+.4f}"
    return f"{'better' if task.yardstick.direction * low > 0 else 'worse'} {difference.value:+.4f}"


def _metrics(task: _Task, figures: dict[str, dict[str, float]], k: int | None) -> Table:
    others = list(task.names)[1:]
    rows = [[name, *(f"{metrics[metric]:.4f}" for metric in others)] for name, metrics in figures.items()]
    caption = _LISTS.format(k=k) if k else ""
    return Table(
        f"{task.title}: other metrics", caption, ["Model", *map(task.names.__getitem__, others)], rows
    )


def _slices(task: _Task, names: list[str], slices: Slices) -> Iterator[Table]:
    for parts, metric, by, counted in (
        (slices.user_activity, task.lead, "user activity", "items that the user"),
        (slices.item_popularity, task.by_item, "item popularity", "users that the item"),
    ):
        if len(parts) > 1:
            rows = [[name, *(f"{part.metrics[name][metric]:.4f}" for part in parts)] for name in names]
            yield Table(
                f"{task.title}: {task.names[metric]} by {by}",
                f"By the number of {counted} has in training.",
                ["Model", *(part.label for part in parts)],
                [*rows, ["(cases)", *(f"{part.size:,}" for part in parts)]],
            )


def _shop_lists(report: Report) -> Table:
    compared = list(dict.fromkeys(name for each in report.lists.values() for name in list(each.ndcg)[1:]))
    rows = []
    for name, called in _SHOP_LISTS.items():
        if figures := report.lists.get(name):
            ndcgs = [next(iter(figures.ndcg.values()), None), *map(figures.ndcg.get, compared)]
            measured = [*(_cell(ndcg, ".4f") for ndcg in ndcgs), _cell(figures.cases or None, ",")]
            rows.append([called, *(measured if compared else ()), _cell(figures.spread, ".1%")])
    caption = (
        "Spread is the share of the lists that hold the commonest item. On a product page, lower is better."
    )
    if not compared:
        return Table("Other lists", caption, ["List", "Spread"], rows)
    caption = (
        f"nDCG on the test orders and purchases, beside what a shop could show without a model. {caption}"
    )
    return Table(
        "Other lists", caption, ["List", "Medley", *map(str.capitalize, compared), "Cases", "Spread"], rows
    )


def _cell(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _members(report: Report) -> Table:
    rows = [
        [
            name,
            *(_cell(member.weights.get(task), ".0%") for task in _TASKS),
            f"{member.fit_seconds:.2f}",
            f"{member.memory_bytes / 1e6:,.1f}",
            _cell(member.microseconds_per_list, ",.0f"),
            _cell(member.microseconds_per_rating, ",.2f"),
        ]
        for name, member in report.members.items()
    ]
    columns = ["Model", "Lists", "Ratings", "Fit s", "MB", "µs/list", "µs/rating"]
    return Table(
        "Weights and costs",
        "Each model's weight in the two blends. Scoring is timed in batches.",
        columns,
        rows,
    )

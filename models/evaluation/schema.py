"""The report, as it is stored and served. It holds no user ids."""

from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from models.base import Task
from models.kernels.arrays import Ints
from models.metrics import DIRECTIONS, YARDSTICKS
from models.training.fits import BASELINES

HYBRID = "hybrid"

M = TypeVar("M")
Interval = tuple[float, float]
ListName = Literal["together", "similar", "recommend", "include_seen", "buy_again"]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class HoldOut(Part):
    """The rows that one task held out, summed over the folds."""

    split: str
    """`random`, `time`, `latest`, `folds`, `files`, or `none` if the task was not measured."""
    validation: int = 0
    """Rows on which the weights and parameters were chosen."""
    test: int = 0
    """Rows that played no part in those choices. Every measure of accuracy comes from these."""
    users: int = 0
    """The users measured."""


class Protocol(Part):
    """How the figures were measured."""

    seed: int
    train: int
    """The rows that the measured models were fitted on; with folds, their mean."""
    folds: int
    k: int
    """The length of the lists."""
    confidence: float
    """The level of the intervals, which come from resampling users."""
    rating: HoldOut
    ranking: HoldOut


class Facts(Part):
    """The training rows, after each user's rows on one item are merged into a pair."""

    feedback: str
    users: int
    items: int
    pairs: int
    guest_orders: int = 0
    """These are not among the users and the pairs."""
    ratings: int
    hits: int
    density: float
    median_per_user: float
    median_per_item: float
    top_tenth_share: float
    """The share of the pairs that the most popular tenth of the items has."""
    scale: Interval | None
    liked_from: float | None
    mean_rating: float | None
    rating_counts: list[tuple[float, int]]
    """How many ratings lie at each step of the scale."""


class RatingMetrics(Part):
    mse: float
    rmse: float
    mae: float
    mape: float
    """In percent, over the ratings that are not 0."""
    smape: float
    """In percent."""
    accuracy: float
    """The share of predictions that round to the true step of the scale."""


class RankingMetrics(Part):
    """Means over users, of lists drawn from every item that the user has not seen."""

    ndcg: float
    precision: float
    recall: float
    map: float
    mrr: float
    coverage: float
    """The share of the catalogue that is in some measured user's list."""
    novelty: float
    """The mean of `-log2(share of users who have the item)`."""


class Difference(Part):
    """A model's figure minus the hybrid's, on the same users. It is clear when the interval leaves out 0."""

    value: float
    interval: Interval


class ByTask(Part, Generic[M]):
    rating: M
    ranking: M


class Slice(Part):
    """The figures for the users, or the items, that have a certain number of training pairs."""

    label: str
    size: int
    """Test ratings. For ranking, lists (by user activity) or held-out hits (by item popularity)."""
    metrics: dict[str, dict[str, float]]
    """By model, then by metric."""


class Slices(Part):
    user_activity: list[Slice] = []
    item_popularity: list[Slice] = []


class Member(Part):
    """What was fitted, and its cost. With folds, times and weights are means; the rest is the first's."""

    role: Literal["member", "baseline", "grid"]
    """Whether it is in the hybrid, a baseline for comparison, or one point of a study's grid."""
    parameters: dict[str, Any]
    """With every automatic choice filled in."""
    weights: dict[str, float]
    """Its share of each blend that it is in."""
    fit_seconds: float
    memory_bytes: int
    """The size of the fitted arrays."""
    microseconds_per_rating: float | None
    microseconds_per_list: float | None
    learning_curve: dict[str, list[float]]
    """RMSE by epoch under `train` and `validation`, for a kind that records it."""


class WeightPoint(Part):
    weight: float
    rmse: float


class WeightCurve(Part):
    """Test RMSE as the first of two members goes from weight 0 to 1. Empty without two rating members."""

    between: list[str] = []
    points: list[WeightPoint] = []


class MapItem(Part):
    key: int | None = None
    """Stands for the item while the report is stored; a reply gives `item` and `title` in its place."""
    item: str | None = None
    title: str | None = None


class ItemMap(Part):
    """One member's similarities between the most popular items, ordered so that similar ones are close."""

    model: str
    items: list[MapItem]
    similarities: list[list[float]]


class ListFigures(Part):
    """One kind of list, beside what a shop could show without a model."""

    cases: int = 0
    """The test orders, or the test users, that `ndcg` is a mean over."""
    ndcg: dict[str, float] = {}
    """Medley's list comes first. Empty where the test rows cannot judge the list."""
    spread: float | None = None
    """The share of Medley's lists that hold the commonest item."""


class Judging(Part):
    """How one task is judged."""

    metric: str
    """The task's main metric."""
    direction: int
    """1 if higher is better, and -1 if lower is."""
    baseline: str
    """The baseline that the hybrid should beat."""


class Report(Part):
    """Every member, the hybrid and the baselines, on test rows that played no part in training."""

    model_version: str | None = None
    """`null` for a study."""
    pinned: list[Task] = []
    """The blends that serve with pinned weights. The hybrid's figures are for the learned ones."""
    protocol: Protocol
    notes: list[str]
    """What these figures cannot show."""
    rating: dict[str, RatingMetrics]
    ranking: dict[str, RankingMetrics]
    intervals: ByTask[dict[str, dict[str, Interval]]]
    """By task, model and metric. Left out when too few users were measured."""
    differences: ByTask[dict[str, dict[str, Difference]]]
    slices: ByTask[Slices]
    weight_curve: WeightCurve
    members: dict[str, Member]
    item_map: ItemMap | None
    data: Facts
    lists: dict[ListName, ListFigures] = {}
    """The lists of items' pages and, where users buy again, the lists that hold repeats. A study has none."""
    yardsticks: dict[Task, Judging] = {task: Judging(**each._asdict()) for task, each in YARDSTICKS.items()}
    directions: dict[str, int] = DIRECTIONS
    """For each metric: 1 if higher is better, and -1 if lower is."""
    baselines: list[str] = list(BASELINES)
    """The models that every version has for comparison."""

    def with_item_keys(self, keys: Ints) -> Self:
        """The item map with each training row replaced by the item's lasting key."""
        if self.item_map is None:
            return self
        return self.with_items([MapItem(key=int(keys[item.key])) for item in self.item_map.items])

    def with_ranking_weights(self, weights: dict[str, float]) -> Self:
        members = {
            name: member.model_copy(update={"weights": member.weights | {"ranking": weights[name]}})
            for name, member in self.members.items()
            if "ranking" in member.weights
        }
        return self.model_copy(update={"members": self.members | members})

    def with_items(self, items: list[MapItem]) -> Self:
        item_map = self.item_map and self.item_map.model_copy(update={"items": items})
        return self.model_copy(update={"item_map": item_map})

"""The shapes of answers. They are plain dictionaries, so that a reply costs one call of the JSON writer."""

from typing import Annotated, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from pydantic.config import JsonDict, JsonValue
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from models.base import Task
from models.pipeline.trace import Status

Source = Annotated[Literal["personal", "fallback"], Field(description="A fallback comes with its `reason`.")]
Reason = Literal[
    "no model yet",
    "unreadable model",
    "unknown user",
    "unknown item",
    "no evidence",
    "no member for this",
]
VersionName = Annotated[str | None, Field(description="The version that answered; null with no model.")]
Parts = Annotated[dict[str, float], Field(description="Each member's share. They sum to the whole.")]
_ATTRIBUTION = "Send this back in `POST /ratings` with the clicks and purchases that the list leads to."


def _documented(example: JsonDict, extra: Literal["allow"] | None = None) -> ConfigDict:
    return ConfigDict(use_attribute_docstrings=True, json_schema_extra={"examples": [example]}, extra=extra)


@with_config(_documented({"item": "12", "title": "Trail shoes", "effect": 0.41}))
class Cause(TypedDict):
    """One of the user's own items."""

    item: str
    title: str | None
    effect: float
    """How much lower the score or rating would be without it."""


@with_config(_documented({"item": "7", "score": 2.31, "title": "Wool socks"}, extra="allow"))
class Entry(TypedDict):
    """A listed item, with whatever `fields` asked for."""

    item: str
    score: float
    title: str | None
    predicted_rating: NotRequired[float | None]
    categories: NotRequired[list[str]]
    parts: NotRequired[Parts]
    because: NotRequired[list[Cause]]
    rules: NotRequired[list[str]]
    """The rules that moved it: `pin`, `explore`, and each boost that matches."""


@with_config(_documented({"item": "9", "status": "seen", "detail": "The user has rated it or acted on it."}))
class WhyNot(TypedDict):
    """Why an item is not in the list, or where it ranks."""

    item: str
    status: Literal[Status, "unknown"]
    """`listed` is on this page, and `ranked` on another."""
    detail: str
    rank: NotRequired[int]
    """From 1, among the items that qualify."""
    score: NotRequired[float]


class ExperimentArm(TypedDict):
    name: str
    arm: str


class Labels(TypedDict):
    attribution: NotRequired[Annotated[str, Field(description=_ATTRIBUTION)]]
    experiment: NotRequired[ExperimentArm]


_LIST: JsonValue = [{"item": "7", "score": 2.31, "title": "Wool socks"}]


@with_config(_documented({"user": "1", "source": "personal", "model_version": "5f2c9a", "items": _LIST}))
class Recommendations(Labels):
    user: str | None
    source: Source
    reason: NotRequired[Reason]
    model_version: VersionName
    items: list[Entry]
    why_not: NotRequired[WhyNot]
    unknown_categories: NotRequired[list[str]]
    """The names in `category` that no item has."""
    unknown_items: NotRequired[list[str]]
    """Ids in `ratings`, `items` or `candidates` that are not in the catalogue. Such candidates come last."""


class BatchRecommendations(TypedDict):
    results: list[Recommendations]


@with_config(
    _documented(
        {
            "user": "1",
            "item": "7",
            "rating": 4.2,
            "interval": [2.9, 5.0],
            "source": "personal",
            "model_version": "5f2c9a",
        }
    )
)
class Prediction(TypedDict):
    user: str
    item: str
    rating: float | None
    """Null only while there is neither a rating nor a configured scale."""
    interval: Annotated[list[float], Field(min_length=2, max_length=2)] | None
    """Holds the true rating nine times in ten."""
    source: Source
    reason: NotRequired[Reason]
    model_version: VersionName
    parts: NotRequired[Parts]
    because: NotRequired[list[Cause]]


class Predictions(TypedDict):
    predictions: list[Prediction]


@with_config(
    _documented(
        {"item": "3", "source": "personal", "model": "item_knn", "model_version": "5f2c9a", "items": _LIST}
    )
)
class SimilarItems(Labels):
    item: str
    source: Source
    reason: NotRequired[Reason]
    model: str | None
    """What found the items, such as `taste + content` or `together`."""
    model_version: VersionName
    items: list[Entry]
    why_not: NotRequired[WhyNot]
    unknown_categories: NotRequired[list[str]]
    """The names in `category` that no item has."""


class Neighbor(TypedDict):
    user: str
    score: float


@with_config(
    _documented(
        {
            "user": "1",
            "source": "personal",
            "model": "user_knn",
            "model_version": "5f2c9a",
            "users": [{"user": "8", "score": 0.62}],
        }
    )
)
class SimilarUsers(TypedDict):
    user: str
    source: Source
    reason: NotRequired[Reason]
    model: str | None
    model_version: VersionName
    users: list[Neighbor]


_BLENDS: JsonDict = {"rating": {"mf": 0.88, "cf": 0.12}, "ranking": {"mf": 0.5, "cf": 0.5}}


class BlendWeights(TypedDict):
    """By member. Each blend sums to 1, or is empty when no member does its task."""

    rating: dict[str, float]
    ranking: dict[str, float]


@with_config(
    _documented(
        {
            **_BLENDS,
            "pinned": [],
            "suspended": {},
            "learned": _BLENDS,
            "had_weights": _BLENDS["ranking"],
            "had_offset": 0.0,
            "damping": {"mf": 0.4, "cf": 1.0},
            "model_version": "5f2c9a",
        }
    )
)
class HybridWeights(BlendWeights):
    """The weights in force."""

    pinned: list[Task]
    suspended: dict[Task, dict[str, float]]
    """Pins that name a member which the live version lacks. The learned weights apply until one has it."""
    learned: BlendWeights
    had_weights: dict[str, float]
    """The ranking weights in force for items that the user has had, on the scale of `ranking`."""
    had_offset: float
    """Added to the score of those items. It is learned, also under a pin."""
    damping: dict[str, float]
    """By member, from 0 to 1: how much its most extreme scores are reduced. It is always learned."""
    model_version: VersionName


@with_config(_documented({"weights": _BLENDS, "rating": {"rmse": 0.91}, "ranking": {"ndcg": 0.21}}))
class Outcome(TypedDict):
    """Metrics on the validation rows; null for a task that has none."""

    weights: BlendWeights
    rating: dict[str, float] | None
    ranking: dict[str, float] | None
    items: NotRequired[list[Entry]]
    """The list of the `user` that was asked for."""


class Preview(TypedDict):
    live: Outcome
    proposed: Outcome
    model_version: VersionName

"""What a caller, or a stored scenario, may ask of a list."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    ConfigDict,
    Field,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from app.filters import Filter
from app.records import MAX_BATCH, Id, Name
from models.registry import KINDS
from models.related.fitted import CONTENT, TASTE, TOGETHER
from models.strict import Strict
from models.training.fits import BASELINES
from models.training.plan import MAX_MEMBERS, MemberName

MAX_N = 1_000
MAX_OFFSET = 100_000
MAX_NAMES = 100  # of categories or fields
MAX_RULES = 20  # boosts, or limited attributes
MAX_PINS = 100
PREDICTED_RATING = "predicted_rating"
# What `fields` may name besides the attributes.
BUILT_IN_FIELDS = frozenset({"item", "score", "title", PREDICTED_RATING})
_RIVALS = ("model", "weights"), ("include_seen", "only_seen")

Length = Annotated[int, Field(ge=1, le=MAX_N)]
Ids = Annotated[list[Id], Field(max_length=MAX_BATCH)]
Names = Annotated[list[Name], Field(max_length=MAX_NAMES)]
RankBy = Literal["ranking", "rating"]
Shares = Annotated[
    dict[MemberName, Annotated[float, Field(strict=True, ge=0, le=1e9)]],
    Field(min_length=1, max_length=MAX_MEMBERS),
]


# It stands in URLs and in the labels of metrics.
SLUG = "[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}"
Slug = Annotated[str, Field(pattern=f"^{SLUG}$")]
Limits = Annotated[
    dict[Name, Annotated[int, Field(strict=True, ge=1, le=MAX_N)]], Field(max_length=MAX_RULES)
]


class Boost(Strict):
    """Raises or lowers the items that match a filter."""

    filter: Filter
    by: Annotated[float, Field(strict=True, ge=-1e6, le=1e6)]
    """What is added to their score. In a user's list, 1 is a standard deviation."""


Boosts = Annotated[list[Boost], Field(max_length=MAX_RULES)]


class Page(Strict):
    """How much of a list, and from which model."""

    n: Length = 10
    """How many to return. A list is shorter only when too few qualify."""
    offset: Annotated[int, Field(ge=0, le=MAX_OFFSET)] = 0
    """How many to skip. Pages join with no gap or repeat."""
    model: MemberName | None = None
    """Use only this member of the hybrid. For lists, `popular` and `trending` are always available."""


class ItemOptions(Page):
    """Which items may be listed, the rules that arrange them, and what to show of them."""

    category: Names = Field([])
    """Only items in any of these categories."""
    exclude: Ids = Field([])
    """Items to leave out."""
    filter: Filter | None = None
    """Conditions on attributes, such as `{"price": {"lte": 50}, "brand": ["a", "b"], "in_stock": true}`."""
    fields: Names = Field([])
    """What to add to each entry: `categories`, an attribute or, in a user's list, `predicted_rating`."""
    boost: Boosts | None = None
    """Adds to the score of matching items, such as `[{"filter": {"margin": {"gte": 8}}, "by": 0.5}]`."""
    pin: Annotated[list[Id], Field(max_length=MAX_PINS)] = Field([])
    """Items to put first, unless they are hidden, filtered out or seen."""
    limit_per: Limits | None = None
    """The most items in the whole list with one value of an attribute, such as `{"family": 1}`."""
    explore: Annotated[float, Field(ge=0, le=1)] = 0
    """The share of places for the best-matching items that have almost no feedback."""
    diversity: Annotated[float, Field(ge=0, le=1)] = 0
    """How strongly to favour items that differ from those above them. At 0 the list is in order of score."""
    weights: Shares | None = None
    """The members' weights for this list, such as `{"ease": 3, "popular": 1}`."""
    explain: bool = False
    """Add to each entry the `parts` of its score, the items behind it (`because`), and its `rules`."""

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weights and self.model:
            raise ValueError("give either model or weights")
        if self.weights and not any(self.weights.values()):
            raise ValueError("weights: at least one must be above 0")
        return self


class UserOptions(Strict):
    """What only a user's list takes."""

    include_seen: bool = False
    """Keep the items that the user has rated or bought."""
    only_seen: bool = False
    """Buy again: list only the items that the user has had, the likeliest first."""
    rank_by: RankBy = "ranking"
    """The blend to order by: `ranking` finds what the user will pick, `rating` what they would like most."""


class Scenario(UserOptions, ItemOptions):
    """Options that are stored under a name. A list of similar items ignores those that need a user."""

    # Two schemas of one name, for requests and for replies, would break generated clients.
    model_config = ConfigDict(json_schema_mode_override="validation")

    # With a return type, the schema would lose the fields.
    @model_serializer(mode="wrap")
    def _as_given(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        dumped: dict[str, Any] = serialize(self)
        return {name: value for name, value in dumped.items() if name in self.model_fields_set}


def model_names(members: Collection[str]) -> set[str]:
    """What `model` and `weights` may name in some kind of list. With no members yet, that is any kind."""
    return {*(members or KINDS), *BASELINES, TOGETHER, TASTE, CONTENT}


def overlaid(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """The options of both, the upper ones winning. That goes for two ways to make one choice, too."""
    overruled = {name for rivals in _RIVALS if any(map(upper.get, rivals)) for name in rivals}
    return {name: value for name, value in lower.items() if name not in overruled} | dict(upper)


class Selection(ItemOptions):
    """A request for any list of items."""

    scenario: Slug | None = None
    """Use the options stored under this name. The request's own options win, and both filters apply."""
    why_not: Id | None = None
    """An item's id. The reply's `why_not` then says why it is not in the list, or where it ranks."""
    preview: bool = False
    """Only look: the list does not count in `/results`, and its user does not join an experiment."""

    _scenario_filter: Filter | None = PrivateAttr(None)

    def from_scenario(self, options: Mapping[str, Any], scenario_filter: Filter | None) -> Self:
        """A request of this kind with those of the options that it takes. They are valid already."""
        request = self.model_construct(
            **{name: options[name] for name in options.keys() & type(self).model_fields}
        )
        request._scenario_filter = scenario_filter
        return cast(Self, request)

    @property
    def filters(self) -> dict[str, Filter]:
        """The request's and its scenario's, each under the name that `why_not` calls it."""
        filters = {"filter": self.filter, "the scenario": self._scenario_filter if self.scenario else None}
        return {source: conditions for source, conditions in filters.items() if conditions}

    @cached_property
    def key(self) -> str:
        """Equal for equal options, which dictionaries and lists keep from being hashed themselves."""
        return repr([self, sorted(self.model_fields_set), self.filters] if self.scenario else self)


class ListOptions(UserOptions, Selection):
    """A request for a user's list."""

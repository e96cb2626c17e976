"""What a caller may ask of a list or a prediction, over HTTP or on the command line."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, Json, model_validator

from app.filters import Filter
from app.records import MAX_BATCH, Id, Name, Timestamp
from models.data.spec import MAX_RATING
from models.strict import Strict
from models.training.plan import MAX_MEMBERS, MemberName

MAX_N = 1_000
MAX_OFFSET = 100_000
MAX_NAMES = 100  # of categories or fields
MAX_VISIT = 1_000  # rows of a visit, or items of a cart
MAX_BATCH_ENTRIES = 200_000  # users times n

Length = Annotated[int, Field(ge=1, le=MAX_N)]
Ids = Annotated[list[Id], Field(max_length=MAX_BATCH)]
Names = Annotated[list[Name], Field(max_length=MAX_NAMES)]
RankBy = Literal["ranking", "rating"]
Shares = Annotated[
    dict[MemberName, Annotated[float, Field(strict=True, ge=0, le=1e9)]],
    Field(min_length=1, max_length=MAX_MEMBERS),
]


class Page(Strict):
    """How much of a list, and from which model."""

    n: Length = 10
    """How many to return. A list is shorter only when too few qualify."""
    offset: Annotated[int, Field(ge=0, le=MAX_OFFSET)] = 0
    """How many to skip. Pages join with no gap or repeat."""
    model: MemberName | None = None
    """One member to answer alone. For lists, `popular` and `trending` always work."""


class Selection(Page):
    """Which items may be listed, and what to show of them."""

    category: Names = Field([])
    """Only items in any of these categories."""
    exclude: Ids = Field([])
    """Items to leave out."""
    filter: Filter | None = None
    """Conditions on attributes, such as `{"price": {"lte": 50}, "brand": ["a", "b"], "in_stock": true}`."""
    fields: Names = Field([])
    """What to add to each entry: `categories`, an attribute or, in a user's list, `predicted_rating`."""

    @cached_property
    def key(self) -> str:
        """Equal for equal options, which dictionaries and lists keep from being hashed themselves."""
        return repr(self)


class ListOptions(Selection):
    """What every kind of recommendation takes."""

    include_seen: bool = False
    """Keep the items that the user has rated or bought."""
    diversity: Annotated[float, Field(ge=0, le=1)] = 0
    """How far to prefer items unlike those above them. At 0 the list is in order of score."""
    explain: bool = False
    """Add `parts`, each member's share of the score, and `because`, the user's items that count most."""
    rank_by: RankBy = "ranking"
    """The blend to order by: `ranking` finds what the user will pick, `rating` what they would like most."""
    why_not: Id | None = None
    """An item to account for: the reply's `why_not` says why it is not in the list, or where it ranks."""


class SelectionQuery(Selection):
    """As a query string or a command line has it."""

    filter: Json[Filter] | None = None
    """Conditions in JSON, such as `{"price": {"lte": 50}, "brand": ["a", "b"], "in_stock": true}`."""


class ListQuery(SelectionQuery, ListOptions):
    pass


class VisitRow(Strict):
    """A rating or, without `rating`, an event."""

    item: Id
    rating: Annotated[float, Field(strict=True, ge=-MAX_RATING, le=MAX_RATING)] | None = None
    timestamp: Timestamp | None = None
    """By default the present, later rows being later."""
    event: Name | None = None


class ListRequest(ListOptions):
    """A list for a user, a visit or a cart."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"user": "1", "items": ["3", "7"], "n": 5}]})

    user: Id | None = None
    ratings: Annotated[list[VisitRow], Field(max_length=MAX_VISIT)] = Field([])
    """A visit: feedback that counts for this list, on top of the user's own, and is not stored."""
    items: Annotated[list[Id], Field(max_length=MAX_VISIT)] = Field([])
    """A cart or a page. These items drive the list in place of the history, and are left out of it."""
    candidates: Ids | None = None
    """Rank only these items."""


class BatchRequest(ListOptions):
    """A list for each of many users."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"users": ["1", "2"], "n": 5}]})

    users: Ids
    candidates: Ids | None = None
    """Rank only these items."""

    @model_validator(mode="after")
    def _fits(self) -> "BatchRequest":
        if len(self.users) * self.n > MAX_BATCH_ENTRIES:
            raise ValueError(f"users times n must be at most {MAX_BATCH_ENTRIES:,}; split the batch")
        return self


class PredictOptions(Strict):
    model: MemberName | None = None
    """One member to answer alone. `bias` and `item_mean` always work."""
    explain: bool = False
    """Add `parts`, each member's share of the rating, and `because`, the user's items that move it most."""


class Pair(Strict):
    user: Id
    item: Id


class PairQuery(PredictOptions, Pair):
    pass


class PairsRequest(PredictOptions):
    """Predictions for many pairs."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"pairs": [{"user": "1", "item": "2"}]}]})

    pairs: Annotated[list[Pair], Field(max_length=MAX_BATCH)]


class Pins(Strict):
    """Weights by member, scaled to sum to 1. A member left out gets 0; a blend left out stays as it is."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"rating": {"mf": 0.88, "cf": 0.12}}]})

    rating: Shares | None = None
    """For `/predict` and `rank_by=rating`."""
    ranking: Shares | None = None
    """For `/recommend`."""


class PreviewRequest(Pins):
    """Weights to try."""

    user: Id | None = None
    """Also show this user's list, under the live weights and under these."""
    n: Length = 10
    rank_by: RankBy = "ranking"

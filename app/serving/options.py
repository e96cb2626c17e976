"""The requests for lists, predictions and weights, as HTTP and the command line give them."""

from typing import Annotated

from pydantic import ConfigDict, Field, Json

from app.errors import Invalid
from app.filters import Filter
from app.list_options import Boosts, Ids, Length, Limits, ListOptions, RankBy, Selection, Shares
from app.records import MAX_BATCH, Id, Name, Timestamp
from models.data.spec import MAX_RATING
from models.strict import Strict
from models.training.plan import MemberName

MAX_VISIT = 1_000  # rows of a visit, or items of a cart
MAX_BATCH_ENTRIES = 200_000  # users times n


class _InJson(Selection):
    """A query string or a command line holds objects as JSON text."""

    filter: Json[Filter] | None = None
    """Conditions in JSON, such as `{"price": {"lte": 50}, "brand": ["a", "b"], "in_stock": true}`."""
    boost: Json[Boosts] | None = None
    """In JSON: adds to the score of matching items, such as `[{"filter": {"brand": "a"}, "by": 0.5}]`."""
    limit_per: Json[Limits] | None = None
    """In JSON: the most items in the whole list with one value of an attribute, such as `{"family": 1}`."""
    weights: Json[Shares] | None = None
    """In JSON: the members' weights for this list, such as `{"ease": 3, "popular": 1}`."""


class ListQuery(_InJson, ListOptions):
    pass


class ItemQuery(_InJson):
    """A request for the list on an item's page."""

    user: Id | None = None
    """Who is looking. It puts them in the scenario's experiment, and does not make the list personal."""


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
    """A cart. The list is what goes with these items, and leaves them out."""
    candidates: Ids | None = None
    """Items to reorder. All come back, also those the user has seen, unless `n` or `include_seen` is set."""


class BatchRequest(ListOptions):
    """A list for each of many users."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"users": ["1", "2"], "n": 5}]})

    users: Ids
    candidates: Ids | None = None
    """Rank only these items, also those that a user has seen unless `include_seen` is false."""


def check_batch_size(users: int, n: int) -> None:
    """`n` may come from a scenario, so the request alone cannot tell."""
    if users * n > MAX_BATCH_ENTRIES:
        raise Invalid(f"users times n must be at most {MAX_BATCH_ENTRIES:,}; split the batch.", "users")


class PredictOptions(Strict):
    model: MemberName | None = None
    """Use only this member of the hybrid. `bias` and `item_mean` are always available."""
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

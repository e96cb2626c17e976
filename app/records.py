"""The rows that users hand over, and the rules that they obey on every way in."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)
from pydantic_core import InitErrorDetails

from models.data.spec import MAX_RATING
from models.strict import Strict

Side = Literal["user", "item"]
Graph = Literal["trust", "links"]
SIDE_OF: dict[Graph, Side] = {"trust": "user", "links": "item"}

MAX_BATCH = 10_000
MAX_ID_LENGTH = 255
MAX_NAME_LENGTH = 255  # of an event, a category or an attribute
MAX_TITLE_LENGTH = 2_000
MAX_TEXT_LENGTH = 100_000  # of a description or an attribute's value
MAX_LIST_LENGTH = 1_000
MAX_ATTRIBUTES = 1_000
MAX_WEIGHT = 1e9  # of an edge, a reputation or an importance; the least is 0
MAX_QUANTITY = 1e9  # either way
MAX_VALUE = 1e15  # of a line, either way
MAX_ATTRIBUTION_LENGTH = 1_000
DEFAULT_EVENT = "interaction"
PURCHASE_EVENT = "purchase"
RETURN_EVENT = "return"

# Both patterns mean the same to Python and to RE2, so that whole columns can be checked with them.
CONTROL_CHARACTER = r"[\x00-\x1f\x7f-\x9f]"
DOT_SEGMENT = r"(^|/)\.\.?(/|$)"

# Times are stored as Unix microseconds. An undated row sorts before every dated one, so "the latest wins"
# and "dated beats undated" are one comparison.
SECOND = 1_000_000
DAY = 86_400 * SECOND
UNDATED = -(2**62)
EARLIEST = -62_135_596_800 * SECOND  # the year 1
MAX_AHEAD = DAY  # allows for a local time without its zone; a later time is refused

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_control_character = re.compile(CONTROL_CHARACTER).search
_dot_segment = re.compile(DOT_SEGMENT).search


def to_micros(moment: datetime) -> int:
    """A time without a zone is UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime | None:
    return None if micros == UNDATED else _EPOCH + micros * _MICROSECOND


def now() -> int:
    return to_micros(datetime.now(UTC))


def _id_as_text(given: object) -> object:
    if isinstance(given, bool | float):
        raise ValueError('an id is text or a whole number, such as "42" or 42')
    return str(given) if isinstance(given, int) else given


def _printable(text: str) -> str:
    if _control_character(text):
        raise ValueError("holds a control character, such as a tab or a line break; remove it")
    return text


def _fit_for_a_path(text: str) -> str:
    if text.isalnum():  # most ids, and much quicker than the patterns
        return text
    if _dot_segment(_printable(text)):
        raise ValueError("an id cannot have '.' or '..' as a segment, because URLs drop those")
    return text


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character; remove it")
    return text


def _not_a_bare_date(given: object) -> object:
    if isinstance(given, str) and given.isdigit() and len(given) <= len("20240131"):
        raise ValueError(
            "could be a date or Unix seconds; write a date as 2024-01-31, or seconds as a number"
        )
    return given


def _not_far_ahead(moment: datetime) -> datetime:
    if not EARLIEST <= to_micros(moment) <= now() + MAX_AHEAD:
        raise ValueError("must lie between the year 1 and a day from now; check the clock and the unit")
    return moment


def one_message(message: str) -> WrapValidator:
    """Says what a union accepts, in place of one complaint from each of its members."""

    def check(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValidationError:
            raise ValueError(message) from None

    return WrapValidator(check)


def _or_none(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(given)
    except ValidationError:
        return None


# In a URL an id is always text; in JSON it may also be a whole number.
UrlId = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), AfterValidator(_fit_for_a_path)]
Id = Annotated[
    UrlId,
    BeforeValidator(_id_as_text),
    WithJsonSchema(
        {"anyOf": [{"type": "string", "minLength": 1, "maxLength": MAX_ID_LENGTH}, {"type": "integer"}]},
        mode="validation",
    ),
]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), AfterValidator(_printable)]
Attribution = Annotated[
    str, Field(min_length=1, max_length=MAX_ATTRIBUTION_LENGTH), AfterValidator(_printable)
]
Title = Annotated[str, Field(max_length=MAX_TITLE_LENGTH), AfterValidator(_storable)]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), AfterValidator(_storable)]
Weight = Annotated[float, Field(strict=True, ge=0, le=MAX_WEIGHT)]
Timestamp = Annotated[
    datetime,
    BeforeValidator(_not_a_bare_date),
    AfterValidator(_not_far_ahead),
    WithJsonSchema(
        {"anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}]}, mode="validation"
    ),
]
Number = (
    Annotated[int, Field(strict=True, ge=-(2**63), lt=2**63)]
    | Annotated[float, Field(strict=True, allow_inf_nan=False)]
)
Attribute = Annotated[
    StrictBool | Number | Text | Annotated[list[Text], Field(max_length=MAX_LIST_LENGTH)],
    one_message(
        f"an attribute is a finite number, a boolean, text of up to {MAX_TEXT_LENGTH:,} characters "
        f"without a NUL, or a list of up to {MAX_LIST_LENGTH:,} texts"
    ),
]
Attributes = Annotated[dict[Name, Attribute | None], Field(max_length=MAX_ATTRIBUTES)]


class Reply(BaseModel):
    """Something that Medley hands back. Every field is always there."""

    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class FeedbackRow(Strict):
    """A rating or, without `rating`, an event."""

    user: Id | None = None
    """Only an event with an `order` may have none. It is then a guest's line, which belongs to nobody."""
    item: Id
    rating: Annotated[float, Field(strict=True, ge=-MAX_RATING, le=MAX_RATING)] | None = None
    timestamp: Timestamp | None = None
    """ISO 8601 (UTC unless it names a zone), or Unix seconds or milliseconds. By default, the present."""
    event: Name | None = None
    """What happened, such as `view` or `purchase`; by default `interaction`. A rating has no use for it."""
    order: Id | None = None
    """Rows with one order were bought together. Without it, a user's rows of one moment are an order."""
    quantity: Annotated[float, Field(strict=True, ge=-MAX_QUANTITY, le=MAX_QUANTITY)] | None = None
    """How many; by default 1. A negative one makes the event a `return`, and 0 counts for nothing."""
    value: Annotated[float, Field(strict=True, ge=-MAX_VALUE, le=MAX_VALUE)] | None = None
    """The money of the whole line."""
    attribution: Annotated[Attribution | None, WrapValidator(_or_none)] = None
    """The `attribution` of the list that led to this row. An unreadable one is dropped, and the row kept."""

    @model_validator(mode="after")
    def _has_an_owner(self) -> Self:
        if self.user is None and (self.order is None or self.rating is not None):
            missing = InitErrorDetails(type="missing", loc=("user",), input=None)
            raise ValidationError.from_exception_data("FeedbackRow", [missing])
        return self


class ItemFields(Strict):
    """`null` clears a field, or removes an attribute."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"title": "Trail shoes", "categories": ["shoes"], "attributes": {"price": 89.5}}]
        }
    )

    title: Title | None = None
    description: Text | None = None
    categories: Annotated[list[Name], Field(max_length=MAX_LIST_LENGTH)] | None = None
    attributes: Attributes | None = None
    importance: Weight | None = None
    """Lifts the item in the lists of an `item_knn` member with `item_weight: "importance"`."""
    hidden: StrictBool | None = None
    """A hidden item is in no list, but its ratings still count."""


class Item(ItemFields):
    model_config = ConfigDict(json_schema_extra={"examples": [{"item": "42", "attributes": {"price": 79}}]})

    item: Id


class UserFields(Strict):
    """`null` clears a field, or removes an attribute."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"attributes": {"country": "NZ"}}]})

    reputation: Weight | None = None
    """How much the user counts in an `item_knn` member with `user_weight: "trust"`."""
    attributes: Attributes | None = None


class User(UserFields):
    model_config = ConfigDict(json_schema_extra={"examples": [{"user": "7", "reputation": 2}]})

    user: Id


class Edge(Strict):
    """A user who trusts another, or an item that links to another."""

    source: Id
    target: Id
    weight: Weight = 1.0


check_id = TypeAdapter[str](Id).validate_python

"""The shape of a filter on item attributes, such as `{"price": {"lte": 50}, "brand": ["a", "b"]}`."""

from typing import Annotated, Any, Self

from pydantic import Field, SerializerFunctionWrapHandler, StrictBool, model_serializer, model_validator

from app.errors import Invalid
from app.items.attributes import amount_in, flag_in
from app.records import MAX_LIST_LENGTH, Name, Number, Text, one_message
from models.strict import Strict

MAX_CONDITIONS = 32

Value = StrictBool | Number | Text
Values = Annotated[list[Value], Field(max_length=MAX_LIST_LENGTH)]


class Comparison(Strict):
    """Every part that is given must hold."""

    lt: Number | None = None
    lte: Number | None = None
    gt: Number | None = None
    gte: Number | None = None
    ne: Value | Values | None = None
    """Neither this value nor any of these. An item without the attribute passes."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if all(part is None for _, part in self):
            raise ValueError("a comparison is empty")
        return self

    # With a return type, the schema would lose the fields.
    @model_serializer(mode="wrap")
    def _as_given(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        parts: dict[str, Any] = serialize(self)
        return {name: part for name, part in parts.items() if part is not None}


# A value must be equal, and a list means any of its values.
Condition = Annotated[
    Value | Values | Comparison,
    one_message(
        f"a condition is a value, a list of up to {MAX_LIST_LENGTH:,} values, "
        'or a comparison such as {"lte": 50}, with lt, lte, gt, gte (numbers) or ne'
    ),
]
Filter = Annotated[dict[Name, Condition], Field(max_length=MAX_CONDITIONS)]


def check_types(name: str, condition: Condition, types: frozenset[str], field: str) -> None:
    """Refuse a condition that no value of the attribute's `types` could meet."""
    if isinstance(condition, Comparison):
        bounds = (condition.lt, condition.lte, condition.gt, condition.gte)
        asked, fits = "a bound, which needs numbers", "numbers" in types or bounds == (None,) * 4
    else:
        values = condition if isinstance(condition, list) else [condition]
        asked, fits = "that value", not values or any(types & _fitting(value) for value in values)
    if types and not fits:
        held = " and ".join(sorted(types))
        raise Invalid(
            f"{field}: the attribute {name!r} holds {held}, so no item can meet {asked}. "
            "Change the condition, or store the attribute with another type.",
            field,
        )


def _fitting(value: Value) -> set[str]:
    if isinstance(value, bool):
        return {"booleans", "numbers"}
    if not isinstance(value, str):
        return {"text", "numbers", "booleans"} if value in (0, 1) else {"text", "numbers"}
    if flag_in(value) is not None:
        return {"text", "numbers", "booleans"}
    return {"text"} if amount_in(value) is None else {"text", "numbers"}

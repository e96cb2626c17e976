"""The shape of a filter on item attributes, such as `{"price": {"lte": 50}, "brand": ["a", "b"]}`."""

from typing import Annotated, Any, Self

from pydantic import Field, SerializerFunctionWrapHandler, StrictBool, model_serializer, model_validator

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

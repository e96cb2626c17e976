"""The base of every schema that users fill in."""

from typing import Any

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler


def _fail_fast(part: object) -> None:
    """Set that option on every collection within a part of pydantic's core schema."""
    if isinstance(part, list | tuple):
        for each in part:
            _fail_fast(each)
    elif isinstance(part, dict):
        kind = part.get("type")
        if kind in ("list", "tuple", "set", "frozenset", "dict"):
            part["fail_fast"] = True
        _fail_fast(part["schema"] if kind == "default" else list(part.values()))


class Strict(BaseModel):
    """Refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler, /) -> Any:
        """A list or mapping stops at its first bad entry, since a million errors would take gigabytes."""
        schema = handler(source)
        _fail_fast(handler.resolve_ref_schema(schema))
        return schema

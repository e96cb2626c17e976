"""Failures that a user can act on. HTTP shows them as problem documents, the command as one line."""

from collections.abc import Sequence
from typing import ClassVar


class MedleyError(Exception):
    """The message says what is wrong and how to fix it; `field` names the input at fault."""

    status: ClassVar[int] = 500

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFound(MedleyError):
    status = 404


class Conflict(MedleyError):
    """The request is sound, but the present state does not allow it."""

    status = 409


class TooLarge(MedleyError):
    status = 413


class Invalid(MedleyError):
    status = 422


class Unavailable(MedleyError):
    """Storage is out of reach or full; the same request may work later."""

    status = 503


def field_path(location: Sequence[str | int]) -> str:
    """Pydantic's `("ratings", 3, "user")` as `ratings[3].user`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).removeprefix(
        "."
    )

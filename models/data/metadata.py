"""What is known about users and items apart from their feedback."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from models.kernels.arrays import Bools, Floats, Sparse

Attributes = Mapping[str, str | float | bool | Sequence[str]]


@dataclass(frozen=True)
class Metadata:
    """Mappings go by row and leave out the rows that have nothing; None means that no row has a value."""

    item_texts: Mapping[int, str] = field(default_factory=dict)  # title and description
    item_categories: Mapping[int, Sequence[str]] = field(default_factory=dict)
    item_attributes: Mapping[int, Attributes] = field(default_factory=dict)
    user_attributes: Mapping[int, Attributes] = field(default_factory=dict)
    importance: Floats | None = None  # per item, NaN where unset
    hidden: Bools | None = None  # per item
    reputation: Floats | None = None  # per user, NaN where unset
    trust: Sparse | None = None  # users by users, source to target
    links: Sparse | None = None  # items by items, source to target
    # What is costly to work out from the fields above, kept for the next fit that asks.
    derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

"""What a write did."""

from pydantic import ConfigDict

from models.plan import Strict


class Counts(Strict):
    """The three add up to the rows that were given."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    added: int = 0
    replaced: int = 0
    """Stored rows that changed."""
    unchanged: int = 0
    """Rows that were already stored, or that gave way to a later one."""

    @classmethod
    def of(cls, given: int, added: int, replaced: int = 0) -> "Counts":
        return cls(added=added, replaced=replaced, unchanged=given - added - replaced)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: count + getattr(other, name) for name, count in self})

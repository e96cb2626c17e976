"""What a write did."""

from app.records import Reply


class Counts(Reply):
    """The three add up to the rows that were given."""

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

"""What a write did."""

from app.db.counters import Column
from app.records import Reply

# What a merge did with a row. CONFLICTING: it disagrees with another of the given rows, which won.
# OUTDATED: a later one is stored. ERASED: its user was erased. OVERTAKEN: a live write ruled it out.
ADDED, REPLACED, UNCHANGED, CONFLICTING, OUTDATED, ERASED, OVERTAKEN = range(7)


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

    @classmethod
    def of_outcomes(cls, outcomes: Column) -> "Counts":
        each = outcomes.tolist()
        return cls.of(len(each), each.count(ADDED), each.count(REPLACED))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: count + getattr(other, name) for name, count in self})

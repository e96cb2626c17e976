"""Which column of a table holds which field."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class Layout:
    fields: dict[str, int] = field(default_factory=dict)
    clock: int | None = None  # the time of day, where it stands apart from the date
    attributes: dict[int, str] = field(default_factory=dict)
    category_flags: dict[int, str] = field(default_factory=dict)  # 1 where the item is in that category
    blank: list[int] = field(default_factory=list)  # without a name, and empty as far as they were seen
    nothing: dict[str, str] = field(default_factory=dict)  # by field, a pattern for cells that mean no value
    stand_ins: dict[int, str] = field(default_factory=dict)  # columns that fill a field's empty cells
    item_ids: Mapping[str, str] = field(default_factory=dict)  # by the other names that rows may use
    # Rows with the same cell in `group` belong together, and only the first need fill the `shared` columns.
    group: int | None = None
    shared: list[int] = field(default_factory=list)
    has_variants: bool = False  # rows with one id are variants of one product
    has_other_events: bool = False  # rows without an item are about something else
    rates_by_event: bool = False  # the rating's column holds a rating only where the event says so

    def use_of(self, column: int) -> str | None:
        if column in self.attributes:
            return "attribute"
        if column in self.category_flags:
            return "categories"
        if column == self.clock:
            return "timestamp"
        own = (role for role, index in self.fields.items() if index == column)
        return next(own, self.stand_ins.get(column))

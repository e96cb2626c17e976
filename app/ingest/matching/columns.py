"""A table's columns while they are being given their fields, and the refusals that name them."""

from collections.abc import Callable, Mapping

from app.errors import Invalid
from app.ingest.columns.layout import Layout
from app.ingest.columns.rejects import REJECT_COLUMNS
from app.ingest.formats.tables import Batch, Table
from app.ingest.known.headers import ID_FIELDS, ROLES, simplify
from app.ingest.matching.sample import Sample
from app.ingest.options import ImportOptions, Kind, column_option, flag

# Gives the id of each stored item by every name that an order may use for it, the id included.
StoredItems = Callable[[], Mapping[str, str]]


class Columns:
    """`layout` keeps what was found before a refusal."""

    def __init__(
        self, table: Table, first: Batch, kind: Kind, options: ImportOptions, stored_items: StoredItems
    ) -> None:
        self.stored_items = stored_items
        self.table, self.kind, self.options = table, kind, options
        self.sample = Sample(first)
        self.layout = Layout()

    @property
    def has_choices(self) -> bool:
        return any(map(self.options.column, ROLES[self.kind]))

    def is_open(self, role: str) -> bool:
        """Whether a column may still be found for this field."""
        return role in ROLES[self.kind] and role not in self.layout.fields and not self.options.column(role)

    def free(self) -> list[int]:
        names = self.table.names
        return [i for i, name in enumerate(names) if not self.layout.use_of(i) and name not in REJECT_COLUMNS]

    def name(self, column: int) -> str:
        return simplify(self.table.names[column])

    def best(self, ranks: list[set[str]]) -> list[int]:
        """The free columns with the surest of these headers."""
        free = self.free()
        return next(filter(None, ([i for i in free if self.name(i) in rank] for rank in ranks)), [])

    def named(self, headers: str) -> list[int]:
        """The free columns with these headers, in that order."""
        return [i for header in headers.split() for i in self.best([{header}])]

    def apply_options(self) -> None:
        for role in {role for roles in ROLES.values() for role in roles} - set(ROLES[self.kind]):
            if self.options.column(role) is not None:
                raise about(role, f"{flag_of(role)} does not apply to {self.kind}.")
        for role in ROLES[self.kind]:
            chosen = self.options.column(role)
            is_needed = role in ID_FIELDS and (role, self.kind) != ("user", "ratings")
            if chosen is None or (chosen.lower() == "none" and not is_needed):
                continue
            column = self._find(chosen, role)
            if other := self.layout.use_of(column):
                raise about(role, f"{flag_of(role)} and {flag_of(other)} name the same column.")
            self.layout.fields[role] = column

    def _find(self, chosen: str, role: str) -> int:
        names = self.table.names
        if chosen.isdecimal() and 1 <= int(chosen) <= len(names):
            return int(chosen) - 1
        found = [index for index, name in enumerate(names) if name == chosen]
        found = found or [i for i, name in enumerate(names) if name and simplify(name) == simplify(chosen)]
        if len(found) != 1:
            fault = "names several columns; give a number" if found else "names no column"
            raise about(role, f"{flag_of(role)} {chosen!r} {fault}. {self._listed()}")
        return found[0]

    def in_doubt(self, role: str, columns: list[int]) -> Invalid:
        labels = " or ".join(map(self.table.label, columns))
        return about(role, f"the {role} could be {labels}. Choose with {flag_of(role)}.")

    def missing(self, role: str, advice: str = "") -> Invalid:
        free = self.free()
        rated = [i for i in free if self.sample.holds(i, r"^-?\d\d?([.,]\d+)?$") or self.sample.empty[i]]
        if (
            self.kind == "ratings"
            and self.layout.fields.keys() <= {"user", "item"}
            and not advice
            and len(rated) >= max(2, len(free) - 1)
        ):
            advice = " If each item has a column, pass --grid."
        problem = f"no column is clearly the {role}. If one is, name it with {flag_of(role)}."
        return about(role, f"{problem}{advice} {self._listed()}")

    def _listed(self) -> str:
        names = self.table.names
        if not any(names):
            return f"It has no header, and its columns go from 1 to {len(names)}."
        return f"Its columns are {', '.join(map(self.table.label, range(min(len(names), 30))))}."


def other_kind(likely: Kind, sign: str, advice: str = "") -> Invalid:
    return Invalid(f"it looks like a file of {likely}, since {sign}. Import it as `{likely}`.{advice}")


def flag_of(role: str) -> str:
    return flag(column_option(role))


def about(role: str, message: str) -> Invalid:
    return Invalid(message, column_option(role))

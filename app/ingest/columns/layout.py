"""Which column of a table holds which field."""

import re
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Invalid
from app.ingest.columns.numbers import MISSING, is_number
from app.ingest.columns.rejects import REJECT_COLUMNS
from app.ingest.columns.times import CLOCK, TIME_IN_TEXT
from app.ingest.formats.tables import Batch, Table, as_text, matches
from app.ingest.known.headers import FIELDS, ID_FIELDS, RANKS, simplify
from app.ingest.options import ImportOptions, Kind, column_option, flag

_SAMPLE_ROWS = 1000
_AN_ID = re.compile(r"[\W_][iI][dD]$|[a-z]I[dD]$")
_NO_ITEM = re.compile("order|invoice|transaction|row|record|rating|review|event|session|store|shop")
# The columns of the MovieLens files that have no header, by kind, separator and width.
_GENRES = [
    "unknown",
    "Action",
    "Adventure",
    "Animation",
    "Children's",
    "Comedy",
    "Crime",
    "Documentary",
    "Drama",
    "Fantasy",
    "Film-Noir",
    "Horror",
    "Musical",
    "Mystery",
    "Romance",
    "Sci-Fi",
    "Thriller",
    "War",
    "Western",
]
_MOVIELENS = {
    ("items", "|", 24): ["item", "title", "release_date", "video_release_date", "url", *_GENRES],
    ("users", "|", 5): ["user", "age", "gender", "occupation", "zip"],
    ("users", "::", 5): ["user", "gender", "age", "occupation", "zip"],
}


@dataclass
class Layout:
    fields: dict[str, int] = field(default_factory=dict)
    clock: int | None = None  # the time of day, where it stands apart from the date
    attributes: dict[int, str] = field(default_factory=dict)
    category_flags: dict[int, str] = field(default_factory=dict)  # 1 where the item is in that category
    blank: list[int] = field(default_factory=list)  # without a name, and empty as far as they were seen

    def use_of(self, column: int) -> str | None:
        if column in self.attributes:
            return "attribute"
        if column in self.category_flags:
            return "categories"
        if column == self.clock:
            return "timestamp"
        return next((role for role, index in self.fields.items() if index == column), None)


class LayoutSearch:
    """Options come first, then headers, and without headers the usual order. `layout` keeps what was found
    before a refusal."""

    def __init__(self, table: Table, first: Batch, kind: Kind, options: ImportOptions) -> None:
        self._table, self._kind, self._options = table, kind, options
        self._samples = [pc.utf8_trim_whitespace(as_text(cells[:_SAMPLE_ROWS])) for cells in first.columns]
        self._empty = [not matches(as_text(cells), r"\S").any() for cells in first.columns]
        self.layout = Layout()

    def run(self) -> None:
        roles = self._apply_options()
        if any(self._table.names) or self._name_movielens_columns():
            self._match_headers(roles)
        else:
            self._follow_order(roles)
        if "attributes" in FIELDS[self._kind]:
            self._name_attributes()
        elif unread := [self._table.label(column) for column in self._free() if not self._empty[column]]:
            self._table.notes.append(f"Not read: {', '.join(unread)}.")
            if "rating" in roles and "rating" not in self.layout.fields:
                self._table.notes.append("Every row is an event. --rating-column names a column of ratings.")

    def _free(self) -> list[int]:
        names = self._table.names
        return [i for i, name in enumerate(names) if not self.layout.use_of(i) and name not in REJECT_COLUMNS]

    def _apply_options(self) -> list[str]:
        """Returns the fields about which the user said nothing."""
        for role in {role for roles in FIELDS.values() for role in roles} - set(FIELDS[self._kind]):
            if self._options.column(role) is not None:
                raise _about(role, f"{_flag(role)} does not apply to {self._kind}.")
        for role in FIELDS[self._kind]:
            chosen = self._options.column(role)
            if chosen is None or (chosen.lower() == "none" and role not in ID_FIELDS):
                continue
            column = self._find(chosen, role)
            if other := self.layout.use_of(column):
                raise _about(role, f"{_flag(role)} and {_flag(other)} name the same column.")
            self.layout.fields[role] = column
        return [role for role in FIELDS[self._kind] if self._options.column(role) is None]

    def _find(self, chosen: str, role: str) -> int:
        names = self._table.names
        if chosen.isdecimal() and 1 <= int(chosen) <= len(names):
            return int(chosen) - 1
        found = [index for index, name in enumerate(names) if name == chosen]
        found = found or [i for i, name in enumerate(names) if name and simplify(name) == simplify(chosen)]
        if len(found) != 1:
            fault = "names several columns; give a number" if found else "names no column"
            raise _about(role, f"{_flag(role)} {chosen!r} {fault}. {self._columns()}")
        return found[0]

    def _match_headers(self, roles: list[str]) -> None:
        simple = [simplify(name) for name in self._table.names]
        doubts = []
        for role in roles:
            ranks = ([i for i in self._free() if simple[i] in rank] for rank in RANKS[self._kind][role])
            found = next(filter(None, ranks), [])
            if len(found) == 1:
                self.layout.fields[role] = found[0]
            elif found:
                labels = " or ".join(map(self._table.label, found))
                doubts.append(_about(role, f"the {role} could be {labels}. Choose with {_flag(role)}."))
        if doubts:
            raise doubts[0]
        if self._kind == "ratings":
            self._complete_feedback(simple)
        for role in roles:
            if role in ID_FIELDS and role not in self.layout.fields:
                raise self._missing(role)

    def _complete_feedback(self, simple: list[str]) -> None:
        fields = self.layout.fields
        # Anything can be an item, so `wine_id` is one if no other column could be.
        ids = [
            i for i in self._free() if _AN_ID.search(self._table.names[i]) and not _NO_ITEM.search(simple[i])
        ]
        if "user" in fields and "item" not in fields and len(ids) == 1:
            fields["item"] = ids[0]
        clocks = [i for i in self._free() if simple[i].endswith(("time", "zeit")) and self._holds(i, CLOCK)]
        if "timestamp" in fields and len(clocks) == 1 and not self._holds(fields["timestamp"], r":|^\d+$"):
            self.layout.clock = clocks[0]

    def _name_movielens_columns(self) -> bool:
        names = _MOVIELENS.get((self._kind, self._table.separator or "", len(self._table.names)), [])
        checks = {"gender": "^[MF]$", "age": r"^\d+$"} | dict.fromkeys(_GENRES, "^[01]$")
        if not names or not all(
            self._holds(i, checks[name]) for i, name in enumerate(names) if name in checks
        ):
            return False
        self._table.names = list(names)
        self.layout.category_flags = {i: name for i, name in enumerate(names) if name in _GENRES[1:]}
        if "unknown" in names:
            self._table.names[names.index("unknown")] = ""
        return True

    def _follow_order(self, roles: list[str]) -> None:
        for role in (role for role in roles if role in ID_FIELDS):
            column = next(iter(self._free()), None)
            if column is None or self._holds(column, rf"{TIME_IN_TEXT}|^-?\d+[.,]\d*[1-9]$"):
                raise self._missing(role)
            self.layout.fields[role] = column
        by_content = {"number": ("rating", "weight"), "time": ("timestamp",), "text": ("title", "categories")}
        unexplained = []
        if not any(map(self._options.column, FIELDS[self._kind])):
            self.layout.blank = [column for column in self._free() if self._empty[column]]
        for column in (column for column in self._free() if not self._empty[column]):
            content = self._content(column)
            open_roles = [r for r in by_content[content] if r in roles and r not in self.layout.fields]
            if open_roles:
                self.layout.fields[open_roles[0]] = column
            elif len(roles) == len(FIELDS[self._kind]) or set(by_content[content]) & set(roles):
                unexplained.append(column)
        if unexplained:
            raise unnamed_column(unexplained[0], self._kind)

    def _content(self, column: int) -> str:
        if self._kind == "ratings" and self._holds(column, rf"{TIME_IN_TEXT}|^\d{{8,}}(\.\d+)?$"):
            return "time"
        return "number" if 2 * is_number(self._filled(column)).sum() > len(self._filled(column)) else "text"

    def _filled(self, column: int) -> pa.Array:
        return self._samples[column].filter(~matches(self._samples[column], MISSING))

    def _holds(self, column: int, pattern: str) -> bool:
        """Whether most cells match: a few bad rows do not change what a column is."""
        return bool(2 * matches(self._filled(column), pattern).sum() > len(self._filled(column)))

    def _name_attributes(self) -> None:
        for column in self._free():
            if name := self._table.names[column]:
                # `In Stock` and `IN_STOCK` are `in_stock`. A name in camel case was chosen by a programmer.
                exact = self._table.typed or re.fullmatch("[a-z]+[A-Z]\\w*", name)
                name = name if exact else "_".join(name.lower().split())
                if name in self.layout.attributes.values():
                    raise Invalid(f"two columns are named {name!r}. Rename one.")
                self.layout.attributes[column] = name

    def _missing(self, role: str) -> Invalid:
        grid = (
            " If each item has a column, pass --grid."
            if self._kind == "ratings" and len(self._free()) > 2
            else ""
        )
        return _about(
            role, f"no column is clearly the {role}. Name it with {_flag(role)}. {self._columns()}{grid}"
        )

    def _columns(self) -> str:
        names = self._table.names
        if not any(names):
            return f"It has no header, and its columns go from 1 to {len(names)}."
        return f"Its columns are {', '.join(map(self._table.label, range(min(len(names), 30))))}."


def unnamed_column(column: int, kind: Kind) -> Invalid:
    flags = [_flag(role) for role in FIELDS[kind] if column_option(role) in ImportOptions.model_fields]
    return Invalid(
        f"it has no header to say what column {column + 1} is. Add one, or number the columns with "
        f"{', '.join(flags)} (`none` for one that it lacks)."
    )


def _flag(role: str) -> str:
    return flag(column_option(role))


def _about(role: str, message: str) -> Invalid:
    return Invalid(message, column_option(role))

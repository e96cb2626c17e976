"""Fields for the columns of a table that has no header."""

from app.errors import Invalid
from app.ingest.columns.times import TIME_IN_TEXT
from app.ingest.known.headers import FIELDS, ID_FIELDS, ORDER_ROLES
from app.ingest.known.sources import GENRES, HEADERLESS, HEADERLESS_CELLS
from app.ingest.matching.columns import Columns, flag_of, other_kind
from app.ingest.options import ImportOptions, Kind, column_option

_BY_CONTENT = {"number": ("rating", "weight"), "time": ("timestamp",), "text": ("title", "categories")}


def name_known_columns(columns: Columns) -> None:
    table = columns.table
    names = HEADERLESS.get((columns.kind, table.separator or "", len(table.names)), "").split()
    checks = {i: HEADERLESS_CELLS[name] for i, name in enumerate(names) if name in HEADERLESS_CELLS}
    if names and all(columns.sample.holds(*check) for check in checks.items()):
        table.names = [name.strip("-") for name in names]
        columns.layout.category_flags = {i: name for i, name in enumerate(names) if name in GENRES.split()}


def match_positions(columns: Columns) -> None:
    """The ids come first, and the other columns are told by their content."""
    layout, sample, kind = columns.layout, columns.sample, columns.kind
    for role in (role for role in FIELDS[kind] if role in ID_FIELDS and columns.is_open(role)):
        column = next(iter(columns.free()), None)
        if column is None or sample.holds(column, rf"{TIME_IN_TEXT}|^-?\d+[.,]\d*[1-9]$"):
            raise columns.missing(role)
        layout.fields[role] = column
    filled = [column for column in columns.free() if not sample.empty[column]]
    if not columns.has_choices:
        layout.blank = [column for column in columns.free() if sample.empty[column]]
        if kind in ("items", "users") and filled:
            _refuse_feedback(columns, filled)
    for column in filled:
        roles = [role for role in _BY_CONTENT[_content(columns, column)] if role in FIELDS[kind]]
        if open_role := next(filter(columns.is_open, roles), None):
            layout.fields[open_role] = column
        elif not columns.has_choices or not all(map(columns.options.column, roles)):
            raise unnamed_column(column, kind)


def _refuse_feedback(columns: Columns, others: list[int]) -> None:
    sample = columns.sample
    ids_repeat = 1.5 * sample.values(0) <= len(sample.filled(0))
    rated = (
        1 < len(others) <= 3 and sample.holds(others[0], r"^\S*\d\S*$") and sample.holds_numbers(others[1])
    )
    if rated or (ids_repeat and sample.variation(others[0], within=0)):
        raise other_kind("ratings", "each row joins two ids")


def _content(columns: Columns, column: int) -> str:
    if columns.kind == "ratings" and columns.sample.holds(column, rf"{TIME_IN_TEXT}|^\d{{8,}}(\.\d+)?$"):
        return "time"
    return "number" if columns.sample.holds_numbers(column) else "text"


def unnamed_column(column: int, kind: Kind) -> Invalid:
    roles = [role for role in FIELDS[kind] if role not in ORDER_ROLES]
    flags = [flag_of(role) for role in roles if column_option(role) in ImportOptions.model_fields]
    return Invalid(
        f"it has no header to say what column {column + 1} is. Add one, or number the columns with "
        f"{', '.join(flags)} (`none` for one that it lacks)."
    )

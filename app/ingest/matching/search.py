"""Options come first, then headers, and without headers the usual order."""

from app.ingest.known.headers import FIELDS
from app.ingest.matching.by_header import is_order_export, match_headers, name_attributes
from app.ingest.matching.by_position import match_positions, name_known_columns
from app.ingest.matching.columns import Columns


def find_layout(columns: Columns) -> None:
    table, layout, fields = columns.table, columns.layout, columns.layout.fields
    columns.apply_options()
    if not any(table.names):
        name_known_columns(columns)
    (match_headers if any(table.names) else match_positions)(columns)
    if columns.kind == "ratings" and "user" not in fields and "order" not in fields:
        raise columns.missing("user")
    if "order" in fields:
        layout.group = fields["order"]
        shared = ("user", "timestamp", "status")
        layout.shared = [i for i in range(len(table.names)) if layout.use_of(i) in shared]
    if "status" in fields:
        table.notes.append("The lines of a cancelled, failed or wholly refunded order get a quantity of 0.")
    for column, role in layout.stand_ins.items():
        table.notes.append(f"Where {table.label(fields[role])} is empty, {table.label(column)} stands in.")
    # An order's other columns describe the order and its customer, and must not become an item's attributes.
    if "attributes" in FIELDS[columns.kind] and not (columns.kind == "items" and is_order_export(columns)):
        name_attributes(columns)
        return
    if unread := [table.label(column) for column in columns.free() if not columns.sample.empty[column]]:
        table.notes.append(f"Not read: {', '.join(unread)}.")
    may_be_rated = unread or "value" in fields
    is_feedback = "attributes" not in FIELDS[columns.kind]
    if (
        is_feedback
        and may_be_rated
        and columns.is_open("rating")
        and not fields.keys() & {"order", "quantity", "event"}
    ):
        table.notes.append("Every row is an event. The option --rating-column names a column of ratings.")

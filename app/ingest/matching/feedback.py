"""What the headers of feedback leave open, settled by the cells."""

import re

from app.ingest.columns.times import CLOCK, DATE
from app.ingest.known.headers import EVENT_VALUES, GUEST, LOOSE_MONEY, OTHER_DATE, OTHER_ID, RANKS
from app.ingest.matching.columns import Columns, other_kind

_AN_ID = re.compile(r"[\W_][iI][dD]$|[a-z]I[dD]$")
_UNIX_TIME = r"^1\d{9}(\d{3}){0,3}(\.\d+)?$"


def complete_feedback(columns: Columns) -> None:
    fields, names = columns.layout.fields, columns.table.names
    # Anything can be an item, so `wine_id` is one if no other column could be.
    ids = [i for i in columns.free() if _AN_ID.search(names[i]) and not OTHER_ID.search(columns.name(i))]
    if "user" in fields and "item" not in fields and len(ids) == 1:
        fields["item"] = ids[0]
    _find_event_value(columns)
    _check_order(columns)
    _find_time(columns)
    _find_money(columns)
    if "user" not in fields:
        _check_all_are_guests(columns)


def _find_event_value(columns: Columns) -> None:
    """Other recommenders give each event a number, which is no money and at times a rating."""
    fields = columns.layout.fields
    if "event" not in fields or "order" in fields or "quantity" in fields or not columns.is_open("rating"):
        return
    if "value" in fields and columns.name(fields["value"]) in EVENT_VALUES:
        columns.layout.rates_by_event = not columns.options.value_column
        if columns.layout.rates_by_event:
            fields["rating"] = fields["value"]
    elif found := columns.best([EVENT_VALUES]):
        fields["rating"], columns.layout.rates_by_event = found[0], True


def _check_order(columns: Columns) -> None:
    """`order` may also be a place in a sequence, and then many users have the same."""
    fields = columns.layout.fields
    is_guess = "order" in fields and "user" in fields and not columns.options.order_column
    if is_guess and (columns.sample.variation(fields["user"], within=fields["order"]) or 0) > 0.5:
        del fields["order"]
    if not (fields.keys() & {"order", "quantity"} or columns.options.status_column):
        fields.pop("status", None)
    for role in ("quantity", "value", "price"):
        guessed = role in fields and not columns.options.column(role)
        if (
            guessed
            and len(columns.sample.filled(fields[role]))
            and not columns.sample.holds(fields[role], r"\d")
        ):
            del fields[role]


def _find_time(columns: Columns) -> None:
    layout, sample = columns.layout, columns.sample
    if columns.is_open("timestamp"):
        dated = [
            i
            for i in columns.free()
            if not OTHER_DATE.search(columns.name(i))
            and sample.holds(
                i, f"{DATE}|{_UNIX_TIME}" if re.search("time|date|at$", columns.name(i)) else DATE
            )
        ]
        if len(dated) > 1:
            raise columns.in_doubt("timestamp", dated)
        if dated:
            layout.fields["timestamp"] = dated[0]
    clocks = [
        i for i in columns.free() if columns.name(i).endswith(("time", "zeit")) and sample.holds(i, CLOCK)
    ]
    if (
        "timestamp" in layout.fields
        and len(clocks) == 1
        and not sample.holds(layout.fields["timestamp"], r":|^\d+$")
    ):
        layout.clock = clocks[0]


def _find_money(columns: Columns) -> None:
    layout, fields = columns.layout, columns.layout.fields
    if columns.options.value_column or ("value" in fields and not columns.options.price_column):
        if not columns.options.price_column:
            fields.pop("price", None)
    elif "price" in fields:
        fields.pop("value", None)
    elif "order" in fields or "quantity" in fields:
        for role in filter(columns.is_open, LOOSE_MONEY):
            found = [i for i in columns.best(LOOSE_MONEY[role]) if columns.sample.holds(i, r"\d")]
            # A total that each line of an order repeats is the order's.
            if found and role == "value" and "order" in fields:
                found = [i for i in found if columns.sample.variation(i, within=fields["order"]) != 0]
            if found:
                fields[role] = found[0]
                break
    if "order" in fields:
        layout.nothing["user"] = "|".join(filter(None, (layout.nothing.get("user"), GUEST)))


def _check_all_are_guests(columns: Columns) -> None:
    """Baskets need no customers. But a column that keeps to one value in each order may well name them."""
    fields, sample = columns.layout.fields, columns.sample
    if "order" not in fields or "rating" in fields:
        described = any(columns.best(RANKS["items"][role]) for role in ("title", "description", "categories"))
        is_catalogue = "item" in fields and sample.variation(fields["item"], within=fields["item"]) is None
        if described and is_catalogue and not columns.has_choices and "timestamp" not in fields:
            raise other_kind("items", "it describes each item once and names no user")
        raise columns.missing("user")
    likely = [
        i
        for i in columns.free()
        if not sample.variation(i, within=fields["order"])
        and not sample.holds(i, rf"{DATE}|^-?\d+[.,]\d*[1-9]0?$|^[01]$")
        and sample.values(i) > 1
    ]
    if likely and columns.is_open("user") and sample.variation(fields["order"], within=fields["order"]) == 0:
        raise columns.missing("user", " If the orders have no customers, pass --user-column none.")
    columns.table.notes.append("No column names a user, so every line is a guest's.")

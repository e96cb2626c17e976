"""Fields for the columns of a table that has a header."""

import re

from app.errors import Invalid
from app.ingest.columns.cells import texts
from app.ingest.known.headers import HANDLES, ID_FIELDS, OF_VARIANT, ORDER_ROLES, RANKS, ROLES, TYPE_SUFFIX
from app.ingest.known.sources import Source, source_of
from app.ingest.matching.columns import Columns, flag_of, other_kind
from app.ingest.matching.feedback import complete_feedback


def match_headers(columns: Columns) -> None:
    kind, layout = columns.kind, columns.layout
    handles = [i for i in range(len(columns.table.names)) if columns.name(i) in HANDLES]
    if kind in ("items", "users") and not columns.has_choices:
        _refuse_feedback(columns)
    source = source_of(kind, columns.table.names)
    _follow_source(columns, source)
    doubts = []
    for role in filter(columns.is_open, ROLES[kind]):
        found = columns.best(RANKS[kind][role])
        # Whichever of an order's numbers is taken, the same lines belong together.
        if len(found) == 1 or (found and role in ORDER_ROLES):
            layout.fields[role] = found[0]
        elif found:
            doubts.append(columns.in_doubt(role, found))
    if doubts:
        raise doubts[0]
    if kind == "ratings":
        complete_feedback(columns)
        if not source.has_money and not columns.options.value_column:
            layout.fields.pop("value", None)
    for role in ROLES[kind]:
        if role in ID_FIELDS and role not in layout.fields and (kind, role) != ("ratings", "user"):
            raise columns.missing(role)
    if kind == "items" and handles:
        _group_variants(columns, handles[0])


def _follow_source(columns: Columns, source: Source) -> None:
    layout = columns.layout
    found = {role: columns.named(headers) for role, headers in source.fields.items() if columns.is_open(role)}
    if ids := found.get("item"):
        as_ordered = columns.named(source.as_ordered)
        if as_ordered and _is_ordered_by(columns, as_ordered, ids[0]):
            found["item"] = as_ordered
            columns.table.notes.append("The items are named as in the orders that are stored.")
        elif columns.kind == "ratings" and "sku" in columns.name(ids[0]):
            layout.item_ids = columns.stored_items()
    for role, (first, *others) in ((role, each) for role, each in found.items() if each):
        layout.fields[role] = first
        layout.stand_ins |= dict.fromkeys(others, role)
    layout.nothing = {role: f"^{re.escape(cell)}$" for role, cell in source.nothing.items()}
    layout.has_other_events = source.has_other_events


def _is_ordered_by(columns: Columns, names: list[int], own_id: int) -> bool:
    """Whether more stored items go by these columns than by the catalogue's own ids."""
    stored = set(columns.stored_items().values())
    held: dict[int, set[str]] = {column: set() for column in (*names, own_id)}
    for batch in columns.table.batches() if stored else ():
        for column, ids in held.items():
            ids |= stored.intersection(texts(batch.columns[column], columns.table))
    return sum(len(held[column]) for column in names) > len(held[own_id])


def _group_variants(columns: Columns, handle: int) -> None:
    """A shop lists a product's variants and pictures under one handle, and describes it in the first row."""
    layout, everything = columns.layout, range(len(columns.table.names))
    if layout.fields["item"] == handle:
        layout.has_variants = True
    elif (
        columns.sample.variation(layout.fields["item"], within=handle) is not None
        or "item" in layout.stand_ins.values()
    ):
        layout.group, layout.has_variants = handle, True
        own = [i for i in everything if OF_VARIANT.match(columns.name(i))]
        layout.shared = [i for i in everything if i not in own or i == layout.fields["item"]]


def _refuse_feedback(columns: Columns) -> None:
    """An item may name its seller and have a rating, but then it has a title too, and stands once."""
    found = {role: columns.best(ranks) for role, ranks in RANKS["ratings"].items()}
    own, other = ("item", "user") if columns.kind == "items" else ("user", "item")
    if not (found["item"] and (found["user"] or found["order"])) or not found[own]:
        return
    sample, partner = columns.sample, (found[other] or found["order"])
    if not partner:
        return
    prose = (columns.best(RANKS["items"][role]) for role in ("title", "description", "categories"))
    described = any(column not in found["item"] for each in prose for column in each)
    happened = any(found[role] for role in ("rating", "timestamp", "event", "order", "quantity"))
    is_bare = len(columns.free()) <= sum(map(bool, found.values())) + 1 and not described
    is_order = bool(found["order"] and found["quantity"])
    repeats = sample.variation(partner[0], within=found[own][0])
    if repeats or is_order or (is_bare and (happened or len(columns.free()) == 2)):
        labels = (columns.table.label(each[0]) for each in (found["user"] or found["order"], found["item"]))
        has_titles = columns.kind == "items" and described and is_order_export(columns)
        advice = f" To read only its items' titles, name them with {flag_of('title')}." if has_titles else ""
        raise other_kind("ratings", f"each row joins {' and '.join(labels)}", advice)


def is_order_export(columns: Columns) -> bool:
    return all(columns.best(RANKS["ratings"][role]) for role in ("order", "user", "quantity"))


def name_attributes(columns: Columns) -> None:
    table, layout = columns.table, columns.layout
    for column in sorted({*columns.free(), *layout.stand_ins} - {*layout.fields.values()}):
        if name := TYPE_SUFFIX.sub("", table.names[column]):
            # `In Stock?` and `IN_STOCK` are `in_stock`. A name in camel case was chosen by a programmer.
            if not table.typed and not re.fullmatch("[a-z]+[A-Z]\\w*", name):
                name = "_".join(name.lower().removeprefix("g:").removesuffix("?").split()) or name
            if name in layout.attributes.values():
                raise Invalid(f"two columns are named {name!r}. Rename one.")
            layout.attributes[column] = name

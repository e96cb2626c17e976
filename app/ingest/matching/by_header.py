"""Fields for the columns of a table that has a header."""

import re

from app.errors import Invalid
from app.ingest.known.headers import ID_FIELDS, ORDER_ROLES, RANKS, ROLES, TYPE_SUFFIX
from app.ingest.known.sources import Source, source_of
from app.ingest.matching.columns import Columns, other_kind
from app.ingest.matching.feedback import complete_feedback

_HANDLES = {"handle", "urlhandle"}


def match_headers(columns: Columns) -> None:
    kind, layout = columns.kind, columns.layout
    handles = [i for i in range(len(columns.table.names)) if columns.name(i) in _HANDLES]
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
    for role, headers in source.fields.items():
        found = [i for header in headers.split() for i in columns.best([{header}])]
        if found and columns.is_open(role):
            layout.fields[role] = found[0]
            layout.stand_ins |= dict.fromkeys(found[1:], role)
            if source.note and role == "item":
                columns.table.notes.append(source.note)
    layout.nothing = {role: f"^{re.escape(cell)}$" for role, cell in source.nothing.items()}
    layout.has_other_events = source.has_other_events


def _group_variants(columns: Columns, handle: int) -> None:
    """A shop lists a product's variants and pictures under one handle, and describes it in the first row."""
    layout, everything = columns.layout, range(len(columns.table.names))
    if layout.fields["item"] == handle:
        layout.has_variants = True
        if skus := [i for i in columns.best([{"variantsku", "sku"}]) if not columns.sample.empty[i]]:
            columns.table.notes.append(
                f"Each handle is one item. If the orders name items by SKU, pass --item-column {skus[0] + 1}."
            )
    elif columns.sample.variation(layout.fields["item"], within=handle) is not None:
        layout.group, layout.has_variants = handle, True
        own = [i for i in everything if re.match(r"variant|option\dvalue", columns.name(i))]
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
    texts = (columns.best(RANKS["items"][role]) for role in ("title", "description", "categories"))
    described = any(column not in found["item"] for each in texts for column in each)
    happened = any(found[role] for role in ("rating", "timestamp", "event", "order", "quantity"))
    is_bare = len(columns.free()) <= sum(map(bool, found.values())) + 1 and not described
    is_order = bool(found["order"] and found["quantity"])
    repeats = sample.variation(partner[0], within=found[own][0])
    if repeats or is_order or (is_bare and (happened or len(columns.free()) == 2)):
        labels = (columns.table.label(each[0]) for each in (found["user"] or found["order"], found["item"]))
        raise other_kind("ratings", f"each row joins {' and '.join(labels)}")


def name_attributes(columns: Columns) -> None:
    table, layout = columns.table, columns.layout
    for column in sorted([*columns.free(), *layout.stand_ins]):
        if name := TYPE_SUFFIX.sub("", table.names[column]):
            # `In Stock?` and `IN_STOCK` are `in_stock`. A name in camel case was chosen by a programmer.
            if not table.typed and not re.fullmatch("[a-z]+[A-Z]\\w*", name):
                name = "_".join(name.lower().removeprefix("g:").removesuffix("?").split()) or name
            if name in layout.attributes.values():
                raise Invalid(f"two columns are named {name!r}. Rename one.")
            layout.attributes[column] = name

"""What becomes of several rows with one id."""

from typing import Any

from app.ingest.known.headers import PICTURE_ATTRIBUTE, STOCK_ATTRIBUTE
from app.records import MAX_LIST_LENGTH

Record = dict[str, Any]


def overlaid(earlier: Record, later: Record) -> Record:
    attributes = earlier.get("attributes", {}) | later.get("attributes", {})
    return earlier | later | ({"attributes": attributes} if attributes else {})


def disagreement(earlier: Record, later: Record) -> str | None:
    """The first field or attribute to which the two give different values."""
    for name, value in later.items():
        if name == "attributes":
            if found := disagreement(earlier.get(name, {}), value):
                return found
        elif earlier.get(name, value) != value:
            return name
    return None


def with_variant(product: Record, variant: Record) -> Record:
    """The product keeps its own fields, and has all that any variant has, from the lowest price."""
    attributes = dict(product.get("attributes", {}))
    for name, value in variant.get("attributes", {}).items():
        attributes[name] = _combined(name, attributes[name], value) if name in attributes else value
    return variant | product | ({"attributes": attributes} if attributes else {})


def _combined(name: str, earlier: Any, later: Any) -> Any:
    if isinstance(earlier, bool) and isinstance(later, bool):
        return earlier or later
    if isinstance(earlier, int | float) and isinstance(later, int | float):
        if name.endswith("in_stock"):
            return max(earlier, later)
        # An oversold variant takes nothing from the others.
        return max(earlier, 0) + max(later, 0) if STOCK_ATTRIBUTE.search(name) else min(earlier, later)
    if earlier == later or PICTURE_ATTRIBUTE.search(name):
        return earlier
    values = (str(each) for cell in (earlier, later) for each in (cell if isinstance(cell, list) else [cell]))
    return list(dict.fromkeys(values))[:MAX_LIST_LENGTH]

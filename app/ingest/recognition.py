"""Which kind of rows a file holds, for someone who has not said."""

from collections.abc import Callable
from functools import cache

from app.ingest.known.headers import RANKS, simplify
from app.ingest.options import Kind
from app.ingest.summary import ImportPreview

Previewer = Callable[[Kind], ImportPreview]

_GRAPHS: tuple[Kind, ...] = ("trust", "links")
_OF_FEEDBACK = {"rating", "event", "order", "quantity"}
_EITHER_GRAPH = "Its rows could join users or items. Say whether it holds trust or links."


def recognise(read_as: Previewer) -> ImportPreview:
    """The preview under the likeliest kind. In doubt that is ratings, whose problem says what is missing."""
    read_as = cache(read_as)
    ratings = read_as("ratings")
    if not any(column.name for column in ratings.reading.columns):
        return _by_cells(read_as)
    found = _fields(ratings)
    # By the headers too, since neither of two columns that could be the item is read as one.
    headers = {simplify(column.name) for column in ratings.reading.columns}
    has_item = "item" in found or any(headers & rank for rank in RANKS["ratings"]["item"])
    if has_item and found & {"user", "order"}:
        return ratings
    graphs = [read_as(kind) for kind in _GRAPHS if {"source", "target"} <= _fields(read_as(kind))]
    if len(graphs) > 1:
        return graphs[0].model_copy(update={"problem": _EITHER_GRAPH, "option": "kind"})
    if graphs:
        return graphs[0]
    if "user" in found:
        return ratings if found & _OF_FEEDBACK else read_as("users")
    # A catalogue may give each item's mean rating, or the quantity in stock.
    needed = {"item", "title"} if found & _OF_FEEDBACK else {"item"}
    return read_as("items") if needed <= _fields(read_as("items")) else ratings


def _by_cells(read_as: Previewer) -> ImportPreview:
    """Any two columns pass for users and items, so titles are told from ids by their spaces."""
    ratings, items = read_as("ratings"), read_as("items")
    titles = [cell for column in items.reading.columns if column.field == "title" for cell in column.examples]
    return items if not items.problem and any(" " in title for title in titles) else ratings


def _fields(preview: ImportPreview) -> set[str | None]:
    return {column.field for column in preview.reading.columns}

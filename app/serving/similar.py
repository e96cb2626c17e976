"""Items like an item, and users like a user."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from app.db.histories import rows_of
from app.db.keys import find_ids, require_key
from app.errors import Invalid, NotFound
from app.item_table import CATEGORIES
from app.serving.entries import entries, stored_fields
from app.serving.filters import matching
from app.serving.live import Live
from app.serving.options import Page, Selection
from app.serving.ranking import Fixed
from app.serving.replies import Reason, SimilarItems, SimilarUsers
from app.serving.served import Served
from models.base import Side
from models.top import top_items

if TYPE_CHECKING:
    from sqlalchemy import Connection


def similar_items(live: Live, item: str, options: Selection) -> SimilarItems:
    """First those that a member finds alike, and then, if they are too few, those that are described alike."""
    catalogue, depth = live.catalogue, options.offset + options.n
    fields, allowed = stored_fields(catalogue, options.fields), live.allowed(options).copy()
    [column] = catalogue.find([item]).tolist()
    if column < 0:
        raise NotFound(f"There is no item {item!r}.", "item")
    allowed[column] = False
    columns: list[int] = []
    scores: list[float] = []
    first, ceiling = None, 1.0
    for name, alike in _measures(live, column, options.model):
        is_alike = alike > 0
        if not is_alike.any():
            continue
        [found] = top_items(
            alike[None], min(depth - len(columns), len(alike)), None, allowed[: len(alike)] & is_alike
        )
        found = found[found >= 0]
        first = first or name
        columns += found.tolist()
        scores += (alike[found] * ceiling).tolist()
        if len(columns) == depth:
            break
        # The next measure, which is at most 1, scores below all of this one.
        allowed[found], ceiling = False, ceiling * float(alike[is_alike].min())
    personal = live.served is not None and first in live.served.hybrid.members
    reply: SimilarItems = {
        "item": item,
        "source": "personal" if personal else "fallback",
        "model": first,
        "model_version": live.version_name,
        "items": entries(catalogue, columns[options.offset :], scores[options.offset :], fields),
    }
    if not personal:
        reply["reason"] = _reason(live, "items")
    return reply


def described_like(live: Live, column: int) -> Fixed:
    """From 0 to 1: by content or, for an item newer than the version, the favourites of its categories."""
    catalogue = live.catalogue
    if live.served and column < catalogue.n_trained:
        return Fixed("content", live.served.version.content.similar(column))
    scores = matching(catalogue, CATEGORIES, [*catalogue.record(column).categories]).astype(np.float32) / 2
    favour = live.fallback().shares()
    scores[: len(favour)] *= 1 + favour
    return Fixed(CATEGORIES, scores)


def similar_users(live: Live, connection: "Connection", user: str, options: Page) -> SimilarUsers:
    """As of the last training run. Ids come from SQL, so an erased user is never named."""
    key, served = require_key(connection, "user", user), live.served
    reply: SimilarUsers = {
        "user": user,
        "source": "fallback",
        "reason": _reason(live, "users"),
        "model": None,
        "model_version": live.version_name,
        "users": [],
    }
    if served is None:
        return reply
    keys = served.version.user_keys
    row, *erased = rows_of(keys, np.array([key, *served.erased])).tolist()
    for name, alike in _by_members(live, served, "users", row, options.model):
        allowed = alike > 0
        allowed[[other for other in (row, *erased) if other >= 0]] = False
        if allowed.any():
            [rows] = top_items(alike[None], min(options.offset + options.n, len(alike)), None, allowed)
            rows = rows[rows >= 0][options.offset :]
            ids = find_ids(connection, "user", keys[rows])
            pairs = zip(keys[rows].tolist(), alike[rows].tolist(), strict=True)
            reply["users"] = [{"user": ids[key], "score": score} for key, score in pairs if key in ids]
            reply["source"], reply["model"] = "personal", name
            del reply["reason"]
            break
    return reply


def _measures(live: Live, column: int, model: str | None) -> Iterator[Fixed]:
    if live.served:
        row = column if column < live.catalogue.n_trained else -1
        yield from islice(
            (each for each in _by_members(live, live.served, "items", row, model) if each.scores.any()), 1
        )
    yield described_like(live, column)


def _by_members(live: Live, served: Served, side: Side, row: int, model: str | None) -> Iterator[Fixed]:
    """The similarities to a trained row by each member in turn, the best first."""
    names: Sequence[str] = served.comparers(side)
    if model is not None and model not in names:
        known = ", ".join(names) or "this version has none"
        raise Invalid(f"model: {model!r} is none of the members that compare {side}: {known}.", "model")
    weights = live.blends.ranking
    for name in [model] if model else sorted(names, key=lambda name: -weights.get(name, 0.0)):
        if row >= 0 and (alike := served.hybrid.model(name).similar(side, row)) is not None:
            yield Fixed(name, alike)


def _reason(live: Live, side: Side) -> Reason:
    if live.served is None:
        return live.why_no_model
    return "no evidence" if live.served.comparers(side) else "no member for this"

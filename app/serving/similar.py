"""Items like an item, and users like a user."""

from collections.abc import Iterator

import numpy as np

from app.db.database import Connection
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
from models.arrays import Bools, Floats, Ints
from models.base import Side
from models.top import top_items

CONTENT = "content"


def similar_items(live: Live, item: str, options: Selection) -> SimilarItems:
    """First those that the members find alike and then, if they are too few, those described alike."""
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
        found = _nearest(alike, allowed, depth - len(columns))
        columns += found.tolist()
        scores += (alike[found] * ceiling).tolist()
        first = first or name
        if len(columns) == depth:
            break
        # The next measure, which is at most 1, scores below all of this one.
        allowed[found], ceiling = False, ceiling * float(alike[alike > 0].min())
    personal = first not in (None, CONTENT, CATEGORIES)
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


def similar_users(live: Live, connection: Connection, user: str, options: Page) -> SimilarUsers:
    """As of the last training run."""
    key, served = require_key(connection, "user", user), live.served
    reply: SimilarUsers = {
        "user": user,
        "source": "personal",
        "model": None,
        "model_version": live.version_name,
        "users": [],
    }
    if served:
        keys = served.version.user_keys
        [row] = rows_of(keys, np.array([key])).tolist()
        if found := _by_members(served, "users", row, options.model):
            rows = _nearest(found.scores, ~np.isin(keys, served.erased), options.offset + options.n)
            rows = rows[options.offset :]
            # Ids come from SQL, so someone who was erased a moment ago cannot be named either.
            ids = find_ids(connection, "user", keys[rows])
            pairs = zip(keys[rows].tolist(), found.scores[rows].tolist(), strict=True)
            reply["users"] = [{"user": ids[key], "score": score} for key, score in pairs if key in ids]
            reply["model"] = found.name
            return reply
    reply["source"], reply["reason"] = "fallback", _reason(live, "users")
    return reply


def described_like(live: Live, column: int) -> Fixed:
    """From 0 to 1: by content or, for an item newer than the version, the favourites of its categories."""
    catalogue = live.catalogue
    if live.served and column < catalogue.n_trained:
        found = Fixed(CONTENT, live.served.version.content.similar(column))
    else:
        shared = matching(catalogue, CATEGORIES, [*catalogue.record(column).categories])
        found, favourites = Fixed(CATEGORIES, shared / np.float32(2)), live.fallback().shares()
        found.scores[: len(favourites)] *= 1 + favourites
    found.scores[column] = 0
    return found


def _measures(live: Live, column: int, model: str | None) -> Iterator[Fixed]:
    """Those that find any item alike, each computed only if it is needed."""
    if served := live.served:
        row = column if column < live.catalogue.n_trained else -1
        if found := _by_members(served, "items", row, model):
            yield found if model else found._replace(scores=found.scores * served.favour)
    if (described := described_like(live, column)).scores.any():
        yield described


def _by_members(served: Served, side: Side, row: int, model: str | None) -> Fixed | None:
    """One model's own similarities to a trained row, or the mean of the best members'. None without any."""
    if model is not None and model not in served.comparers(side):
        known = ", ".join(served.comparers(side)) or "this version has none"
        raise Invalid(f"model: {model!r} is none of the members that compare {side}: {known}.", "model")
    found = {}
    for name in [model] if model else served.best_comparers(side):
        if row >= 0 and (given := served.hybrid.model(name).similar(side, row)) is not None:
            alike = np.maximum(given, 0)
            alike[row] = 0
            if nearest := alike.max():
                found[name] = alike, nearest
    if len(found) <= 1:
        return next((Fixed(name, alike) for name, (alike, _) in found.items()), None)
    # Kinds have no common scale, so each one's nearest counts as 1.
    scaled = [alike / (nearest * len(found)) for alike, nearest in found.values()]
    return Fixed(" + ".join(found), sum(scaled[1:], scaled[0]))


def _nearest(alike: Floats, allowed: Bools, count: int) -> Ints:
    [found] = top_items(alike[None], min(count, len(alike)), None, allowed[: len(alike)] & (alike > 0))
    return np.asarray(found[found >= 0])


def _reason(live: Live, side: Side) -> Reason:
    if live.served is None:
        return live.why_no_model
    return "no evidence" if live.served.comparers(side) else "no member for this"

"""Items like an item, and users like a user."""

from collections.abc import Iterable

import numpy as np

from app.db.core.database import Connection
from app.db.keys import find_ids, require_key
from app.db.reads.histories import rows_of
from app.errors import Invalid
from app.list_options import Page
from app.serving.lists.described import described_like
from app.serving.lists.item_pages import item_reply, require_column
from app.serving.lists.lister import Lister
from app.serving.lists.pipelines import build_pipeline
from app.serving.options import ItemQuery
from app.serving.replies import Reason, SimilarItems, SimilarUsers
from app.serving.state.serving_state import ServingState, leaving_out
from models.base import Side
from models.pipeline.query import NOBODY, Query, Restriction
from models.pipeline.similarity import Likeness, alternatives, by_members
from models.pipeline.stages import Pipeline
from models.related.fitted import CONTENT, TASTE


def similar_items(live: ServingState, item: str, options: ItemQuery) -> SimilarItems:
    """Alternatives to an item, by who chooses them and by how they are described."""
    catalogue, loaded, column = live.catalogue, live.loaded, require_column(live, item)
    described, asked = (
        described_like(live, column),
        {options.model: 1.0} if options.model else options.weights,
    )
    if loaded and asked:
        own = [TASTE, CONTENT] if loaded.version.related.taste else [CONTENT]
        _check_names(
            [*own, *loaded.comparers("items")], asked, "items", "model" if options.model else "weights"
        )
    likeness = Likeness({}, described)
    if loaded:
        likeness = alternatives(loaded.hybrid, loaded.version.related, column, described, asked)
    alike = likeness.scores(catalogue.width)
    # The item has no score, so only a pin or a question could bring it up.
    itself = (
        [leaving_out(catalogue.among(np.array([column])))]
        if options.pin or options.why_not or options.explore
        else []
    )
    pipeline = build_pipeline(live, options, None, alike, itself)
    [listed] = Lister(live, options, pipeline).answer([options.user], NOBODY)
    if options.explain:
        columns = catalogue.find([entry["item"] for entry in listed["items"]])
        for entry, other in zip(listed["items"], columns.tolist(), strict=True):
            if shares := likeness.shares(other):
                entry["parts"] = shares | {
                    name: part for name, part in entry["parts"].items() if name != alike.name
                }
    by_feedback = likeness.parts.keys() - {described.name}
    is_fallback = not by_feedback and not (likeness.parts and options.model == CONTENT)
    return item_reply(item, listed, alike.name or None, _reason(live, "items") if is_fallback else None)


def similar_users(live: ServingState, connection: Connection, user: str, options: Page) -> SimilarUsers:
    """As of the last training run."""
    key, loaded = require_key(connection, "user", user), live.loaded
    reply: SimilarUsers = {
        "user": user,
        "source": "personal",
        "model": None,
        "model_version": live.version_name,
        "users": [],
    }
    if loaded:
        keys = loaded.version.user_keys
        [row] = rows_of(keys, np.array([key])).tolist()
        names = [options.model] if options.model else loaded.best_comparers("users")
        _check_names(loaded.comparers("users"), names, "users", "model")
        if row >= 0 and (parts := by_members(loaded.hybrid, dict.fromkeys(names, 1.0), "users", row)):
            alike = Likeness(parts).scores(len(keys))
            remaining = Restriction("excluded", "They were erased.", ~np.isin(keys, loaded.erased))
            pipeline = Pipeline(Query(n=options.offset + options.n), None, alike, [remaining])
            rows = [row for row in pipeline.rank(NOBODY).columns[0, options.offset :].tolist() if row >= 0]
            # Ids come from SQL, so someone who was erased a moment ago cannot be named either.
            ids = find_ids(connection, "user", keys[rows])
            pairs = zip(keys[rows].tolist(), alike.scores[rows].tolist(), strict=True)
            reply["users"] = [{"user": ids[key], "score": score} for key, score in pairs if key in ids]
            reply["model"] = alike.name
            return reply
    reply["source"], reply["reason"] = "fallback", _reason(live, "users")
    return reply


def _check_names(known: list[str], asked: Iterable[str], side: Side, field: str) -> None:
    for name in asked:
        if name not in known:
            those = ", ".join(known) or "this version has none"
            raise Invalid(f"{field}: {name!r} is none of the models that compare {side}: {those}.", field)


def _reason(live: ServingState, side: Side) -> Reason:
    if live.loaded is None:
        return live.why_no_model
    can_compare = live.loaded.comparers(side) or (side == "items" and live.loaded.version.related.taste)
    return "no evidence" if can_compare else "no member for this"

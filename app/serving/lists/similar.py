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
from models.pipeline.scorers import FixedScores
from models.pipeline.similarity import Likeness, alternatives, by_members
from models.pipeline.stages import Pipeline
from models.related.fitted import CONTENT


def similar_items(live: ServingState, item: str, options: ItemQuery) -> SimilarItems:
    """Alternatives to an item, by who chooses them and by how they are described."""
    catalogue, column = live.catalogue, require_column(live, item)
    described = described_like(live, column)
    likeness = _likeness(live, column, described, options)
    alike = likeness.scores(catalogue.width)
    # The item itself has no score, so only a rule or a question could bring it up.
    may_come_up = options.pin or options.explore or options.why_not
    itself = [leaving_out(catalogue.among(np.array([column])))] if may_come_up else []
    pipeline = build_pipeline(live, options, None, alike, itself)
    [listed] = Lister(live, options, pipeline).answer([options.user], NOBODY)
    for entry in listed["items"] if options.explain else ():
        if shares := likeness.shares(require_column(live, entry["item"])):
            entry["parts"].pop(alike.name, None)
            entry["parts"] = shares | entry["parts"]
    # Descriptions alone are a fallback, unless they are what was asked for.
    is_answer = likeness.parts.keys() - {described.name} or (likeness.parts and options.model == CONTENT)
    return item_reply(item, listed, alike.name or None, None if is_answer else _reason(live, "items"))


def _likeness(live: ServingState, column: int, described: FixedScores, options: ItemQuery) -> Likeness:
    if (loaded := live.loaded) is None:
        return Likeness({}, described)
    related, asked = loaded.version.related, {options.model: 1.0} if options.model else options.weights
    if asked:
        _check_names(loaded.likeness_names, asked, "items", "model" if options.model else "weights")
    return alternatives(loaded.hybrid, related, column, described, asked)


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
        names = [options.model] if options.model else loaded.best_user_comparers()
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

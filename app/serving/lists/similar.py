"""Items like an item, and users like a user."""

import numpy as np

from app.db.core.database import Connection
from app.db.keys import find_ids, require_key
from app.db.reads.histories import rows_of
from app.errors import Invalid, NotFound
from app.item_table import CATEGORIES
from app.list_options import Page
from app.serving.lists.lister import Lister
from app.serving.lists.pipelines import build_pipeline
from app.serving.options import ItemQuery
from app.serving.replies import Reason, SimilarItems, SimilarUsers
from app.serving.state.filters import matching
from app.serving.state.loaded_version import LoadedVersion
from app.serving.state.serving_state import ServingState, leaving_out
from models.base import Side
from models.pipeline.query import NOBODY, Query, Restriction
from models.pipeline.scorers import FixedScores
from models.pipeline.similarity import by_members, in_turn
from models.pipeline.stages import Pipeline

CONTENT = "content"


def similar_items(live: ServingState, item: str, options: ItemQuery) -> SimilarItems:
    """First those that the members find alike, and then those described alike."""
    catalogue = live.catalogue
    [column] = catalogue.find([item]).tolist()
    if column < 0:
        raise NotFound(f"There is no item {item!r}.", "item")
    measures = _measures(live, column, options.model)
    first = measures[0].name if measures else None
    alike = FixedScores(first or "", in_turn([measure.scores for measure in measures], catalogue.width))
    pipeline = build_pipeline(live, options, None, alike, [leaving_out(catalogue.among(np.array([column])))])
    [listed] = Lister(live, options, pipeline).answer([options.user], NOBODY)
    personal = first not in (None, CONTENT, CATEGORIES)
    reply: SimilarItems = {
        "item": item,
        "source": "personal" if personal else "fallback",
        "model": first,
        "model_version": live.version_name,
        "items": listed["items"],
    }
    if "why_not" in listed:
        reply["why_not"] = listed["why_not"]
    if not personal:
        reply["reason"] = _reason(live, "items")
    return reply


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
        if found := _by_members(loaded, "users", row, options.model):
            alike = found._replace(scores=in_turn([found.scores], len(keys)))
            remaining = Restriction("excluded", "They were erased.", ~np.isin(keys, loaded.erased))
            pipeline = Pipeline(Query(n=options.offset + options.n), None, alike, [remaining])
            rows = [row for row in pipeline.rank(NOBODY).columns[0, options.offset :].tolist() if row >= 0]
            # Ids come from SQL, so someone who was erased a moment ago cannot be named either.
            ids = find_ids(connection, "user", keys[rows])
            pairs = zip(keys[rows].tolist(), found.scores[rows].tolist(), strict=True)
            reply["users"] = [{"user": ids[key], "score": score} for key, score in pairs if key in ids]
            reply["model"] = found.name
            return reply
    reply["source"], reply["reason"] = "fallback", _reason(live, "users")
    return reply


def described_like(live: ServingState, column: int) -> FixedScores:
    """From 0 to 1: by content or, for an item newer than the version, the favourites of its categories."""
    catalogue = live.catalogue
    if live.loaded and column < catalogue.n_trained:
        found = FixedScores(CONTENT, live.loaded.version.content.similar(column))
    else:
        shared = matching(catalogue, CATEGORIES, [*catalogue.record(column).categories])
        found, favourites = FixedScores(CATEGORIES, shared / np.float32(2)), live.fallback().shares()
        found.scores[: len(favourites)] *= 1 + favourites
    found.scores[column] = 0
    return found


def _measures(live: ServingState, column: int, model: str | None) -> list[FixedScores]:
    """Those that find any item alike."""
    measures = []
    if loaded := live.loaded:
        row = column if column < live.catalogue.n_trained else -1
        if found := _by_members(loaded, "items", row, model):
            measures.append(
                found if model else found._replace(scores=found.scores * loaded.popularity_weights)
            )
    described = described_like(live, column)
    return [*measures, described] if described.scores.any() else measures


def _by_members(loaded: LoadedVersion, side: Side, row: int, model: str | None) -> FixedScores | None:
    if model is not None and model not in loaded.comparers(side):
        known = ", ".join(loaded.comparers(side)) or "this version has none"
        raise Invalid(f"model: {model!r} is none of the members that compare {side}: {known}.", "model")
    names = [model] if model else loaded.best_comparers(side)
    return by_members(loaded.hybrid, names, side, row) if row >= 0 else None


def _reason(live: ServingState, side: Side) -> Reason:
    if live.loaded is None:
        return live.why_no_model
    return "no evidence" if live.loaded.comparers(side) else "no member for this"

"""A list for what a request brings with it: a visit that is not stored, a cart, or candidates."""

import time
from dataclasses import replace

import numpy as np

from app.db.core.database import Connection
from app.db.reads.serving import UserRevision
from app.db.writes.feedback import check_scale
from app.records import DEFAULT_EVENT, SECOND, to_micros
from app.serving.lists.lister import Lister
from app.serving.lists.pipelines import personal_pipeline
from app.serving.lists.similar import CONTENT, described_like
from app.serving.options import ListRequest, VisitRow
from app.serving.replies import Recommendations
from app.serving.state.histories import aggregated, event_rules, history_of, stored_interactions
from app.serving.state.serving_state import ServingState, leaving_out
from models.data.interactions import Interactions
from models.data.profiles import Profiles
from models.kernels.arrays import Ints
from models.pipeline.query import Users
from models.pipeline.scorers import CartBlend, FixedScores
from models.pipeline.stages import Pipeline

# Each item described costs a pass over the catalogue, and the latest few say what a cart is about.
_DESCRIBED = 10


def recommend_for(
    live: ServingState, connection: Connection, user_revision: UserRevision, request: ListRequest
) -> Recommendations:
    catalogue = live.catalogue
    named = [*(row.item for row in request.ratings), *request.items, *(request.candidates or ())]
    columns = catalogue.find(named)
    visited, cart, candidates = np.split(columns, np.cumsum([len(request.ratings), len(request.items)]))

    pipeline = personal_pipeline(live, request, None if request.candidates is None else candidates)
    if request.ratings:
        user = _with_visit(live, connection, user_revision, request.ratings, visited)
    else:
        user = history_of(live, connection, user_revision)
    if len(cart := np.array(list(dict.fromkeys(cart[cart >= 0].tolist())), np.int64)):
        pipeline, user = _for_cart(live, pipeline, cart, request), user._replace(scored=_chosen(live, cart))

    [reply] = Lister(live, request, pipeline).answer([request.user], user)
    if len(cart) and reply.get("reason") == "unknown user":
        reply["reason"] = "no evidence"
    if unknown := [item for item, column in zip(named, columns.tolist(), strict=True) if column < 0]:
        reply["unknown_items"] = list(dict.fromkeys(unknown))
    return reply


def _with_visit(
    live: ServingState,
    connection: Connection,
    user_revision: UserRevision,
    rows: list[VisitRow],
    columns: Ints,
) -> Users:
    """The user's history as it would be if the visit were stored."""
    values = np.array([row.rating for row in rows], np.float64)
    check_scale(connection, values)
    now = time.time()
    times = [
        to_micros(row.timestamp) / SECOND if row.timestamp else now + place / 1000
        for place, row in enumerate(rows)
    ]
    names, codes = np.unique([row.event or DEFAULT_EVENT for row in rows], return_inverse=True)
    codes[~np.isnan(values)] = -1
    visit = event_rules(live).interactions(
        np.zeros(len(rows)), columns, values, times, 1, -1, names.tolist(), codes
    )
    visit = visit.take(visit.items >= 0)

    stored = stored_interactions(live, connection, [user_revision.key] if user_revision.revision else [])
    interactions = Interactions.of(*map(np.concatenate, zip(stored, visit, strict=True)))
    # A pair keeps every event, but only its latest rating.
    rated = np.flatnonzero(~np.isnan(interactions.values))
    latest_first = rated[np.argsort(np.nan_to_num(interactions.times[rated], nan=-np.inf), kind="stable")][
        ::-1
    ]
    keep = np.isnan(interactions.values)
    keep[latest_first[np.unique(interactions.items[latest_first], return_index=True)[1]]] = True
    return aggregated(live, interactions.take(keep), [user_revision.key])


def _chosen(live: ServingState, cart: Ints) -> Profiles:
    """A stranger who has just chosen these items, and likes them."""
    spec = live.loaded.hybrid.spec if live.loaded else None
    value = spec.high if spec and spec.feedback != "implicit" else np.nan
    return Profiles.of_items(cart[cart < live.catalogue.n_trained], value, time.time())


def _for_cart(live: ServingState, pipeline: Pipeline, cart: Ints, request: ListRequest) -> Pipeline:
    """A cart asks what goes with its items, where the ranking blend is weighted for whole histories."""
    catalogue, loaded = live.catalogue, live.loaded
    pipeline = replace(pipeline, restrictions=[*pipeline.restrictions, leaving_out(catalogue.among(cart))])
    if loaded and (request.model or request.weights or request.rank_by == "rating"):
        return pipeline
    if loaded is None or not loaded.hits[cart[cart < catalogue.n_trained]].any():
        return _by_description(live, pipeline, cart)
    if names := loaded.best_comparers("items") or loaded.best_comparers("users"):
        weights = dict.fromkeys(names, 1 / len(names))
        return replace(pipeline, scorer=CartBlend(loaded.hybrid, weights, loaded.popularity_weights))
    return pipeline


def _by_description(live: ServingState, pipeline: Pipeline, cart: Ints) -> Pipeline:
    """For items that nobody has chosen yet. Favourites fill the rest of the list."""
    scores = np.zeros(live.catalogue.width, np.float32)
    for column in cart[-_DESCRIBED:].tolist():
        alike = described_like(live, column).scores
        scores[: len(alike)] += alike
    if not scores.any():
        return pipeline
    popularity = pipeline.fallback.shares()
    scores[: len(popularity)] += popularity / 1000
    return replace(pipeline, scorer=None, fallback=FixedScores(CONTENT, scores))

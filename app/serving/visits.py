"""A list for what a request brings with it: a visit that is not stored, a cart, or candidates."""

import time
from dataclasses import replace

import numpy as np

from app.db.database import Connection
from app.db.feedback import check_scale
from app.db.serving import Standing
from app.records import DEFAULT_EVENT, SECOND, to_micros
from app.serving.histories import event_rules, folded, history_of, stored_log
from app.serving.lists import Lister, ranker_for
from app.serving.live import Live
from app.serving.options import ListRequest, VisitRow
from app.serving.ranking import CartBlend, Fixed, Histories, Ranker
from app.serving.replies import Recommendations
from app.serving.similar import CONTENT, described_like
from models.arrays import Ints
from models.feedback import Log

# Each item described costs a pass over the catalogue, and the latest few say what a cart is about.
_DESCRIBED = 10


def recommend_for(
    live: Live, connection: Connection, standing: Standing, request: ListRequest
) -> Recommendations:
    catalogue = live.catalogue
    named = [*(row.item for row in request.ratings), *request.items, *(request.candidates or ())]
    columns = catalogue.find(named)
    visited, cart, candidates = np.split(columns, np.cumsum([len(request.ratings), len(request.items)]))

    only = None if request.candidates is None else catalogue.among(candidates)
    ranker = ranker_for(live, request, only)
    if request.ratings:
        user = _with_visit(live, connection, standing, request.ratings, visited)
    else:
        user = history_of(live, connection, standing)
    if len(cart := np.array(list(dict.fromkeys(cart[cart >= 0].tolist())), np.int64)):
        ranker, user = (
            _for_cart(live, ranker, cart, request),
            user._replace(scored=_cart_history(live, cart).scored),
        )

    [reply] = Lister(live, request, ranker).answer([request.user], user)
    if len(cart) and reply.get("reason") == "unknown user":
        reply["reason"] = "no evidence"
    if unknown := [item for item, column in zip(named, columns.tolist(), strict=True) if column < 0]:
        reply["unknown_items"] = list(dict.fromkeys(unknown))
    return reply


def _with_visit(
    live: Live, connection: Connection, standing: Standing, rows: list[VisitRow], columns: Ints
) -> Histories:
    """The user's history as it would be if the visit were stored."""
    values = np.array([row.rating for row in rows], np.float64)
    check_scale(connection, values)
    now, events = time.time(), event_rules(live)
    times = [
        min(now, to_micros(row.timestamp) / SECOND) if row.timestamp else now + place / 1000
        for place, row in enumerate(rows)
    ]
    rules = [events.get(row.event or DEFAULT_EVENT) if row.rating is None else None for row in rows]
    weights, seen = zip(*((rule.weight, rule.seen) if rule else (1.0, True) for rule in rules), strict=True)
    visit = Log.of(np.zeros(len(rows)), columns, values, times, weights, seen).take(columns >= 0)

    stored = stored_log(live, connection, [standing.key] if standing.revision else [])
    log = Log.of(*map(np.concatenate, zip(stored, visit, strict=True)))
    # A pair keeps every event, but only its latest rating.
    rated = np.flatnonzero(~np.isnan(log.values))
    latest_first = rated[np.argsort(np.nan_to_num(log.times[rated], nan=-np.inf), kind="stable")][::-1]
    keep = np.isnan(log.values)
    keep[latest_first[np.unique(log.items[latest_first], return_index=True)[1]]] = True
    return folded(live, log.take(keep), [standing.key])


def _cart_history(live: Live, cart: Ints) -> Histories:
    """A stranger who has just chosen these items, and likes them."""
    rules = live.served.hybrid.rules if live.served else None
    value = rules.high if rules and rules.feedback == "ratings" else np.nan
    return folded(live, Log.of(np.zeros(len(cart)), cart, value, time.time()), [0])


def _for_cart(live: Live, ranker: Ranker, cart: Ints, request: ListRequest) -> Ranker:
    """A cart asks what goes with its items, where the ranking blend is weighted for whole histories."""
    catalogue, served = live.catalogue, live.served
    ranker = replace(ranker, allowed=ranker.allowed & ~catalogue.among(cart))
    if served and (request.model or request.rank_by == "rating"):
        return ranker
    if served is None or not served.hits[cart[cart < catalogue.n_trained]].any():
        return _by_description(live, ranker, cart)
    if names := served.best_comparers("items") or served.best_comparers("users"):
        weights = dict.fromkeys(names, 1 / len(names))
        return replace(ranker, blend=CartBlend(served.hybrid, weights, favour=served.favour))
    return ranker


def _by_description(live: Live, ranker: Ranker, cart: Ints) -> Ranker:
    """For items that nobody has chosen yet. Favourites fill the rest of the list."""
    scores = np.zeros(live.catalogue.width, np.float32)
    for column in cart[-_DESCRIBED:].tolist():
        alike = described_like(live, column).scores
        scores[: len(alike)] += alike
    if not scores.any():
        return ranker
    favour = ranker.fallback.shares()
    scores[: len(favour)] += favour / 1000
    return replace(ranker, blend=None, fallback=Fixed(CONTENT, scores))

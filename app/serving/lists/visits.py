"""A list for what a request brings with it: a visit that is not stored, a cart, or candidates."""

import time
from dataclasses import replace

import numpy as np

from app.db.core.database import Connection
from app.db.reads.serving import UserRevision
from app.db.writes.feedback import check_scale
from app.records import DEFAULT_EVENT, SECOND, to_micros
from app.serving.lists.candidates import CandidateLister, keeping_all
from app.serving.lists.lister import Lister
from app.serving.lists.pipelines import only_among, personal_pipeline, seen_rule
from app.serving.lists.together import Cart, just_chosen
from app.serving.options import ListRequest, VisitRow
from app.serving.replies import Recommendations
from app.serving.state.histories import aggregated, event_rules, stored_interactions
from app.serving.state.serving_state import ServingState, leaving_out
from models.data.interactions import Interactions
from models.kernels.arrays import Ints
from models.pipeline.query import Users


def recommend_for(live: ServingState, user: Users, request: ListRequest) -> Recommendations:
    """`user` already holds the request's visit."""
    named = [*(row.item for row in request.ratings), *request.items, *(request.candidates or ())]
    columns = live.catalogue.find(named)
    cart_at, candidates_at = len(request.ratings), len(request.ratings) + len(request.items)
    unknown = np.flatnonzero(columns < 0).tolist()

    candidates = None
    if request.candidates is not None:
        request, candidates = keeping_all(request, len(request.candidates)), columns[candidates_at:]
    reason = None
    if items := [column for column in dict.fromkeys(columns[cart_at:candidates_at].tolist()) if column >= 0]:
        pipeline, chosen, reason = _cart(live, request, items, candidates)
        user = user._replace(scored=chosen)
    else:
        pipeline = personal_pipeline(live, request, candidates)

    last = [named[place] for place in unknown if place >= candidates_at and named[place] not in request.items]
    lister = CandidateLister(live, request, pipeline, last) if last else Lister(live, request, pipeline)
    [reply] = lister.answer([request.user], user)
    if reason or (items and reply.get("reason") == "unknown user"):
        reply["source"], reply["reason"] = "fallback", reason or "no evidence"
    if unknown:
        reply["unknown_items"] = list(dict.fromkeys(named[place] for place in unknown))
    return reply


def _cart(live: ServingState, request: ListRequest, items: list[int], candidates: Ints | None) -> Cart:
    if request.rank_by == "ranking":
        return Cart.of(live, request, items, only_among(live, candidates), seen_rule(request))
    pipeline = personal_pipeline(live, request, candidates)
    restrictions = [*pipeline.restrictions, leaving_out(live.catalogue.among(np.array(items)))]
    return Cart(replace(pipeline, restrictions=restrictions), just_chosen(live, items), None)


def with_visit(
    live: ServingState, connection: Connection, user_revision: UserRevision, rows: list[VisitRow]
) -> Users:
    """The user's history as it would be if the visit were stored."""
    columns = live.catalogue.find([row.item for row in rows])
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

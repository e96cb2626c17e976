"""Each kind of request as work for the recommender, which is told whether that work is light."""

from collections.abc import AsyncIterator, Callable, Sequence
from functools import cache, partial
from typing import TypeVar

import numpy as np

from app.db.core.database import Connection
from app.db.reads.serving import UserRevision
from app.list_options import ListOptions, Page, Selection
from app.serving import weights
from app.serving.lists import similar, together, visits
from app.serving.lists.candidates import CandidateLister
from app.serving.lists.lister import Lister
from app.serving.options import (
    BatchRequest,
    ItemQuery,
    ListRequest,
    PairQuery,
    PairsRequest,
    PreviewRequest,
    check_batch_size,
)
from app.serving.predictions import Predictor
from app.serving.replies import Labels, Prediction, Preview, Recommendations, SimilarItems, SimilarUsers
from app.serving.runtime.recommender import Recommender
from app.serving.scenarios import ListKind, Origin, by_origin, origin_of, resolved, resolved_query
from app.serving.state.histories import histories_of, joined
from app.serving.state.serving_state import ServingState
from models.pipeline.query import Users

Asked = TypeVar("Asked", ListRequest, ItemQuery)
Reply = TypeVar("Reply", bound=Labels)

# Building this many entries, or looking up this many ids, takes about as long as a whole plain request.
_LIGHT_ENTRIES = 100
# A slice of a batch holds the interpreter lock for about a millisecond.
_SLICE_ENTRIES = 200
_ONLY_USER = np.zeros(1, np.int32)


async def recommend(recommender: Recommender, user: str | None, request: ListOptions) -> Recommendations:
    live, history = await recommender.look_up_for_batch(user)
    origin = origin_of(live, request, user)
    options = resolved_query(live, request, origin)
    if _is_plain(options):
        reply = await recommender.batcher.join(live, options, user, history, _is_quick(live, options))
    else:
        users = joined(live, [history])
        reply = await recommender.in_thread(lambda: Lister.personal(live, options).answer([user], users)[0])
    return recommender.counter.served(reply, origin, user)


async def recommend_for_visit(recommender: Recommender, request: ListRequest) -> Recommendations:
    def with_visit(
        live: ServingState, connection: Connection, revision: UserRevision
    ) -> tuple[ServingState, Users]:
        return live, visits.with_visit(live, connection, revision, request.ratings)

    if request.ratings:
        live, history = await recommender.run_with_sql(with_visit, request.user)
    else:
        live, history = await recommender.look_up(request.user)
    named = len(request.ratings) + len(request.items) + len(request.candidates or ())
    work = partial(visits.recommend_for, live, history)
    has_cart = request.scenario and request.items and live.catalogue.find(request.items).max() >= 0
    return await _answer(recommender, live, request, "cart" if has_cart else "personal", work, named)


async def recommend_batch(
    recommender: Recommender, request: BatchRequest
) -> AsyncIterator[list[Recommendations]]:
    live, _ = await recommender.look_up(None)

    @cache
    def lister(origin: Origin) -> Lister:
        return CandidateLister.for_batch(live, resolved(live, request, origin), request.candidates)

    def work(connection: Connection, users: Sequence[str]) -> list[Recommendations]:
        replies = {}
        for origin, places in by_origin(live, request, users).items():
            ids = [users[place] for place in places]
            for place, reply in zip(
                places, lister(origin).answer(ids, histories_of(live, connection, ids)), strict=True
            ):
                replies[place] = recommender.counter.served(reply, origin, users[place])
        return [replies[place] for place in range(len(users))]

    # Each arm has options of its own, and the costliest sets the limit and the slices.
    listers = await recommender.in_thread(
        lambda: list(map(lister, by_origin(live, request, request.users) or [origin_of(live, request, None)]))
    )
    n = max(each.options.n for each in listers)
    check_batch_size(len(request.users), n)
    size = _SLICE_ENTRIES // max(n, 10) if all(_is_plain(each.options) for each in listers) else 1
    async for replies in recommender.in_slices(work, request.users, listers[0].batch_size(size)):
        yield replies


async def predict(recommender: Recommender, query: PairQuery) -> Prediction:
    def work(live: ServingState, user: Users) -> Prediction:
        return Predictor(live, query).answer([query], user, _ONLY_USER)[0]

    return await recommender.run(work, query.user, light=not query.explain, model=query.model)


async def predict_batch(recommender: Recommender, request: PairsRequest) -> AsyncIterator[list[Prediction]]:
    predictor = await recommender.run(lambda live, *_: Predictor(live, request))

    def work(connection: Connection, places: Sequence[int]) -> list[Prediction]:
        pairs = [request.pairs[place] for place in places]
        users = {user: row for row, user in enumerate(dict.fromkeys(pair.user for pair in pairs))}
        who = np.array([users[pair.user] for pair in pairs])
        return predictor.answer(pairs, histories_of(predictor.live, connection, list(users)), who)

    # A user's pairs go together, so that each user is read and encoded about once.
    order = sorted(range(len(request.pairs)), key=lambda place: request.pairs[place].user)
    slices = recommender.in_slices(work, order, 10 if request.explain else _SLICE_ENTRIES)
    predictions = [prediction async for part in slices for prediction in part]
    yield [predictions[place] for place in np.argsort(order).tolist()]


async def similar_items(recommender: Recommender, item: str, request: ItemQuery) -> SimilarItems:
    live, _ = await recommender.look_up(None)
    return await _answer(recommender, live, request, "similar", partial(similar.similar_items, live, item))


async def bought_together(recommender: Recommender, item: str, request: ItemQuery) -> SimilarItems:
    live, _ = await recommender.look_up(None)
    return await _answer(recommender, live, request, "cart", partial(together.together, live, item))


async def similar_users(recommender: Recommender, user: str, options: Page) -> SimilarUsers:
    return await recommender.run_with_sql(
        lambda live, connection, _: similar.similar_users(live, connection, user, options)
    )


async def preview(recommender: Recommender, request: PreviewRequest) -> Preview:
    return await recommender.run(lambda live, history: weights.preview(live, history, request), request.user)


async def _answer(
    recommender: Recommender,
    live: ServingState,
    request: Asked,
    kind: ListKind,
    work: Callable[[Asked], Reply],
    named: int = 0,
) -> Reply:
    """One list, under its scenario's options. `named` counts the items that the request brings."""
    origin = origin_of(live, request, request.user)
    options = resolved(live, request, origin, kind)
    is_light = named <= _LIGHT_ENTRIES and _is_plain(options) and _is_quick(live, options)
    reply = work(options) if is_light else await recommender.in_thread(partial(work, options))
    return recommender.counter.served(reply, origin, request.user)


def _is_quick(live: ServingState, options: Selection) -> bool:
    """Whether a plain list may hold the event loop."""
    return all(map(live.is_quick, options.weights)) if options.weights else live.is_quick(options.model)


def _is_short(options: Selection) -> bool:
    return options.n + len(options.exclude) <= _LIGHT_ENTRIES and options.offset <= 10 * _LIGHT_ENTRIES


def _is_plain(options: Selection) -> bool:
    """Whether a list takes one scoring and little else."""
    return _is_short(options) and not (options.explain or options.diversity or options.why_not)

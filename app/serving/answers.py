"""Each kind of request as work for the recommender, which is told whether that work is light."""

from collections.abc import AsyncIterator, Sequence

import numpy as np

from app.db.core.database import Connection
from app.db.reads.serving import UserRevision
from app.list_options import ListOptions, Page, Selection
from app.serving import weights
from app.serving.lists import similar, together, visits
from app.serving.lists.candidates import CandidateLister
from app.serving.lists.lister import Lister
from app.serving.options import BatchRequest, ItemQuery, ListRequest, PairQuery, PairsRequest, PreviewRequest
from app.serving.predictions import Predictor
from app.serving.replies import Prediction, Preview, Recommendations, SimilarItems, SimilarUsers
from app.serving.runtime.recommender import Recommender
from app.serving.state.histories import histories_of
from app.serving.state.serving_state import ServingState
from models.pipeline.query import Users

# Building this many entries, or looking up this many ids, takes about as long as a whole plain request.
_LIGHT_ENTRIES = 100
# A slice of a batch holds the interpreter lock for about a millisecond.
_SLICE_ENTRIES = 200
_ONLY_USER = np.zeros(1, np.int32)


async def recommend(recommender: Recommender, user: str | None, options: ListOptions) -> Recommendations:
    live, history = await recommender.look_up(user)
    if _is_plain(options) and live.is_quick(options.model):
        return await recommender.batcher.join(live, options, user, history)
    return await recommender.in_thread(lambda: Lister.personal(live, options).answer([user], history)[0])


async def recommend_for_visit(recommender: Recommender, request: ListRequest) -> Recommendations:
    def with_visit(live: ServingState, connection: Connection, revision: UserRevision) -> Recommendations:
        return work(live, visits.with_visit(live, connection, revision, request.ratings))

    def work(live: ServingState, history: Users) -> Recommendations:
        return visits.recommend_for(live, history, request)

    if request.ratings:
        return await recommender.run_with_sql(with_visit, request.user)
    named = len(request.items) + len(request.candidates or ())
    light = _is_plain(request) and named <= _LIGHT_ENTRIES
    return await recommender.run(work, request.user, light=light, model=request.model)


async def recommend_batch(
    recommender: Recommender, request: BatchRequest
) -> AsyncIterator[list[Recommendations]]:
    lister = await recommender.run(
        lambda live, *_: CandidateLister.for_batch(live, request, request.candidates)
    )

    def work(connection: Connection, users: Sequence[str]) -> list[Recommendations]:
        return lister.answer(users, histories_of(lister.live, connection, users))

    size = _SLICE_ENTRIES // max(request.n, 10) if _is_plain(request) else 1
    async for replies in recommender.in_slices(work, request.users, lister.batch_size(size)):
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


async def similar_items(recommender: Recommender, item: str, options: ItemQuery) -> SimilarItems:
    return await recommender.run(
        lambda live, *_: similar.similar_items(live, item, options),
        light=_is_plain(options),
        model=options.model,
    )


async def bought_together(recommender: Recommender, item: str, options: ItemQuery) -> SimilarItems:
    return await recommender.run(
        lambda live, *_: together.together(live, item, options), light=_is_plain(options), model=options.model
    )


async def similar_users(recommender: Recommender, user: str, options: Page) -> SimilarUsers:
    return await recommender.run_with_sql(
        lambda live, connection, _: similar.similar_users(live, connection, user, options)
    )


async def preview(recommender: Recommender, request: PreviewRequest) -> Preview:
    return await recommender.run(lambda live, history: weights.preview(live, history, request), request.user)


def _is_short(options: Selection) -> bool:
    return options.n + len(options.exclude) <= _LIGHT_ENTRIES and options.offset <= 10 * _LIGHT_ENTRIES


def _is_plain(options: Selection) -> bool:
    """Whether a list takes one scoring and little else."""
    return _is_short(options) and not (options.explain or options.diversity or options.why_not)

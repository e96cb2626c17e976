"""Lists: for a user, an unknown visitor, a visit, a cart or a batch of users."""

from typing import Annotated

from fastapi import Query, Request, Response

from app.api.http.fast_route import all_answered, answered, create_direct_router
from app.api.routes.dependencies import get_recommender
from app.records import Id
from app.serving import answers
from app.serving.options import BatchRequest, ListQuery, ListRequest
from app.serving.replies import BatchRecommendations, Recommendations

router = create_direct_router("recommend")


@router.get("/recommend/{user:path}", response_model=Recommendations)
async def recommend_for_user(request: Request, user: Id, query: Annotated[ListQuery, Query()]) -> Response:
    """A user's list, reflecting every write so far. An unknown user gets popular items as a fallback."""
    return answered(await answers.recommend(get_recommender(request), user, query))


@router.get("/recommend", response_model=Recommendations)
async def recommend_for_visitor(request: Request, query: Annotated[ListQuery, Query()]) -> Response:
    """The list for a visitor of whom nothing is known."""
    return answered(await answers.recommend(get_recommender(request), None, query))


@router.post("/recommend", response_model=Recommendations)
async def recommend(request: Request, body: ListRequest) -> Response:
    """A list for a visit that is not stored, for a cart, or among candidates."""
    return answered(await answers.recommend_for_visit(get_recommender(request), body))


@router.post("/recommend/batch", response_model=BatchRecommendations)
async def recommend_batch(request: Request, body: BatchRequest) -> Response:
    """A list for each user, in order, all from one version."""
    return await all_answered("results", answers.recommend_batch(get_recommender(request), body))

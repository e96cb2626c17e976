"""Predicted ratings."""

from typing import Annotated

from fastapi import Query, Request, Response

from app.api.http.fast_route import all_answered, answered, create_direct_router
from app.api.routes.dependencies import get_recommender
from app.serving import answers
from app.serving.options import PairQuery, PairsRequest
from app.serving.replies import Prediction, Predictions

router = create_direct_router("predict")


@router.get("/predict", response_model=Prediction)
async def predict(request: Request, query: Annotated[PairQuery, Query()]) -> Response:
    """The rating that a user would give an item. Implicit feedback has no ratings, and gets 409."""
    return answered(await answers.predict(get_recommender(request), query))


@router.post("/predict", response_model=Predictions)
async def predict_batch(request: Request, body: PairsRequest) -> Response:
    """A prediction for each pair, in order, all from one version."""
    return await all_answered("predictions", answers.predict_batch(get_recommender(request), body))

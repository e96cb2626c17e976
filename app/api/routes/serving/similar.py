"""Items like an item, items that go with it, and users like a user."""

from typing import Annotated

from fastapi import Query, Request, Response

from app.api.http.fast_route import answered, create_direct_router
from app.api.routes.dependencies import get_recommender
from app.list_options import Page
from app.records import Id
from app.serving import answers
from app.serving.options import ItemQuery
from app.serving.replies import SimilarItems, SimilarUsers

router = create_direct_router("similar")


@router.get("/similar/items/{item:path}", response_model=SimilarItems)
async def similar_items(request: Request, item: Id, query: Annotated[ItemQuery, Query()]) -> Response:
    """Alternatives to an item, by who chooses them and by how they are described."""
    return answered(await answers.similar_items(get_recommender(request), item, query))


@router.get("/together/{item:path}", response_model=SimilarItems)
async def bought_together(request: Request, item: Id, query: Annotated[ItemQuery, Query()]) -> Response:
    """What is bought with an item or, where there are no orders, chosen at about the same time."""
    return answered(await answers.bought_together(get_recommender(request), item, query))


@router.get("/similar/users/{user:path}", response_model=SimilarUsers)
async def similar_users(request: Request, user: Id, query: Annotated[Page, Query()]) -> Response:
    """The users whose taste was nearest at the last training run."""
    return answered(await answers.similar_users(get_recommender(request), user, query))

"""What routes work with. A hot route calls `get_recommender(request)` itself, since `Depends` has a cost."""

from typing import Annotated, cast

from fastapi import Depends, Request

from app.service import Service
from app.serving.runtime.recommender import Recommender


def get_service(request: Request) -> Service:
    return cast(Service, request.app.state.service)


def get_recommender(request: Request) -> Recommender:
    return cast(Recommender, request.app.state.recommender)


# FastAPI would send a plain function through its thread pool.
async def _service(request: Request) -> Service:
    return get_service(request)


async def _recommender(request: Request) -> Recommender:
    return get_recommender(request)


def _counted(request: Request) -> Service:
    get_recommender(request).counter.flush()
    return get_service(request)


# The service, once the lists that this worker has served are all counted.
CountedDep = Annotated[Service, Depends(_counted)]
ServiceDep = Annotated[Service, Depends(_service)]
RecommenderDep = Annotated[Recommender, Depends(_recommender)]

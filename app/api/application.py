"""The routes, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI

from app.api import (
    config,
    dashboard,
    evaluate,
    files,
    graphs,
    health,
    hybrid,
    items,
    jobs,
    predict,
    ratings,
    recommend,
    similar,
    stats,
    users,
    versions,
)
from app.api.problems import handle_problems
from app.service import Service
from app.serving.recommender import Recommender
from app.settings import Settings

# Routes are tried in order, so the busiest come first.
_RESOURCES = (
    *(recommend, predict, similar, ratings, hybrid, items, users, graphs, files),
    *(jobs, versions, evaluate, config, stats, health, dashboard),
)


def create_app(settings: Settings | None = None) -> FastAPI:
    """Settings default to the environment's. Nothing is opened until the application starts."""
    settings = settings or Settings()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with Service.open(settings) as service, closing(Recommender(service)) as recommender:
            app.state.service, app.state.recommender = service, recommender
            recommender.start()
            yield

    app = FastAPI(title="Medley", version=version("medley-recommender"), lifespan=lifespan)
    # `include_router` would add a level of matching to every request.
    app.router.routes[:0] = [route for resource in _RESOURCES for route in resource.router.routes]
    handle_problems(app)
    return app

"""The routes, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.api.http.access import Authenticator
from app.api.http.middleware import build_middleware
from app.api.http.problems import handle_problems
from app.api.http.routing import Route
from app.api.openapi import DESCRIPTION, complete
from app.api.routes.admin import config, dashboard, evaluate, health, jobs, reference, results, versions
from app.api.routes.data import graphs, items, ratings, stats, transfer, users
from app.api.routes.serving import hybrid, predict, recommend, similar
from app.service import Service
from app.serving.runtime.recommender import Recommender
from app.settings import Settings

# Routes are tried in order, so the busiest come first.
_RESOURCES = (
    *(recommend, predict, similar, ratings, hybrid, items, users, graphs, transfer),
    *(jobs, versions, evaluate, results, config, stats, health, dashboard, reference),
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

    app = FastAPIOffline(
        title="Medley",
        description=DESCRIPTION,
        version=version("medley-recommender"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        static_url=f"/{reference.ASSETS}",
        # A redirect would echo the Host header, and an id may end in a slash.
        redirect_slashes=False,
        # Asking whether OpenTelemetry is set up costs time on every request.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.settings, app.state.authenticator = settings, Authenticator(settings)
    routes = _collect_routes()
    # `include_router` would add a level of matching to every request.
    app.router.routes[:0] = routes
    describe = app.openapi
    app.openapi = cache(lambda: complete(describe(), routes))  # type: ignore[method-assign]
    handle_problems(app)
    app.middleware_stack = build_middleware(app, settings.cors_origins)
    return app


def _collect_routes() -> list[Route]:
    routes = []
    for resource in _RESOURCES:
        for route in resource.router.routes:
            if not isinstance(route, Route):
                raise TypeError(f"{route} would need no key. Declare it on a router from create_router().")
            routes.append(route)
    return routes

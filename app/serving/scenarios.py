"""Fills a request in from its scenario, and from the user's arm of that scenario's experiment."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from app.list_options import BUILT_IN_FIELDS, PREDICTED_RATING, ListOptions, Scenario, Selection, overlaid
from app.serving.predictions import is_implicit
from app.serving.state.serving_state import ServingState
from models.related.fitted import TOGETHER

S = TypeVar("S", bound=Selection)
ListKind = Literal["personal", "cart", "similar"]


class Origin(NamedTuple):
    """Where a list's options came from."""

    scenario: str = ""
    experiment: str | None = None
    arm: int = 0
    arm_name: str = ""
    is_preview: bool = False


_NO_SCENARIO = Origin()


def origin_of(live: ServingState, request: Selection, user: str | None) -> Origin:
    if request.scenario is None:
        return Origin(is_preview=True) if request.preview else _NO_SCENARIO
    if user is not None and (running := live.experiments.get(request.scenario)):
        experiment, arm = running.experiment, running.arm_of(user)
        return Origin(request.scenario, experiment.name, arm, experiment.arms[arm]["name"], request.preview)
    return Origin(request.scenario, is_preview=request.preview)


def by_origin(live: ServingState, request: Selection, users: Sequence[str]) -> dict[Origin, list[int]]:
    """The places of the users in each arm."""
    groups: dict[Origin, list[int]] = {}
    for place, user in enumerate(users):
        groups.setdefault(origin_of(live, request, user), []).append(place)
    return groups


def resolved(live: ServingState, request: S, origin: Origin, kind: ListKind = "personal") -> S:
    """The request's own options win. Both filters apply, and what either excludes is left out."""
    if not origin.scenario:
        return request
    scenario = live.state.configuration.scenario(origin.scenario)
    if origin.experiment:
        arm = live.experiments[origin.scenario].experiment.arms[origin.arm]
        scenario = Scenario(**overlaid(scenario.model_dump(), arm["options"]))
    stored = {name: getattr(scenario, name) for name in scenario.model_fields_set - {"filter"}}
    own = {name: getattr(request, name) for name in request.model_fields_set}
    has_ratings = isinstance(request, ListOptions)
    if not has_ratings:
        stored["fields"] = [name for name in scenario.fields if name != PREDICTED_RATING]
    if not has_ratings or is_implicit(live):
        stored.pop("rank_by", None)
    models = _models(live, kind, by_rating=(stored | own).get("rank_by") == "rating")
    options = overlaid(_usable(live, stored, models), own) | {
        "exclude": [*scenario.exclude, *request.exclude]
    }
    return request.from_scenario(options, scenario.filter)


def resolved_query(live: ServingState, request: ListOptions, origin: Origin) -> ListOptions:
    """For the queries of page views, which come again and again."""
    if not origin.scenario:
        return request
    key = request.key, origin.arm_name
    if (options := live.resolved_queries.get(key)) is None:
        options = live.resolved_queries[key] = resolved(live, request, origin)
    return options


def _models(live: ServingState, kind: ListKind, by_rating: bool) -> Collection[str]:
    """Those that can make this kind of list."""
    if live.loaded is None:
        return ()
    if kind == "similar":
        return live.loaded.likeness_names
    if by_rating:
        return live.loaded.models("rating")
    return [*live.loaded.models("ranking"), *([TOGETHER] if kind == "cart" else [])]


def _usable(live: ServingState, options: dict[str, Any], members: Collection[str]) -> dict[str, Any]:
    """Without what has gone since or cannot make this list, which must not break a shop's page."""
    names = live.catalogue.names
    if pins := options.get("pin"):
        options["pin"] = [
            pin for pin, column in zip(pins, live.catalogue.find(pins), strict=True) if column >= 0
        ]
    if boosts := options.get("boost"):
        options["boost"] = [boost for boost in boosts if names >= boost.filter.keys()]
    if limits := options.get("limit_per"):
        options["limit_per"] = {name: most for name, most in limits.items() if name in names}
    if fields := options.get("fields"):
        options["fields"] = [name for name in fields if name in names or name in BUILT_IN_FIELDS]
    if weights := options.get("weights"):
        options["weights"] = {
            name: share for name, share in weights.items() if share and name in members
        } or None
    if options.get("model") not in members:
        options.pop("model", None)
    return options

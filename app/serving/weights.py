"""Reading, pinning and trying out the hybrid's weights."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import get_args

from app.db.control import state
from app.db.core.database import Database
from app.errors import Conflict, Invalid
from app.list_options import ListOptions
from app.serving.lists.lister import Lister
from app.serving.options import Pins, PreviewRequest
from app.serving.replies import BlendWeights, HybridWeights, Outcome, Preview
from app.serving.state.loaded_version import LoadedVersion
from app.serving.state.serving_state import ServingState
from models.base import Task
from models.hybrid import Blends
from models.pipeline.query import Users
from models.pipeline.scorers import Mix

TASKS: tuple[Task, ...] = get_args(Task)


def describe(live: ServingState) -> HybridWeights:
    stored, mix = live.state.pins, Mix.of(live.learned, live.blends.ranking)
    return {
        **_shown(live.blends),
        "pinned": [task for task in TASKS if task in live.pins],
        "suspended": {task: stored[task] for task in TASKS if task in stored and task not in live.pins},
        "learned": _shown(live.learned),
        "had_weights": dict(mix.had_weights),
        "had_offset": mix.had_offset,
        "damping": {name: live.learned.calibration.damping.get(name, 0.0) for name in mix.weights},
        "model_version": live.version_name,
    }


def pin(database: Database, live: ServingState, given: Pins) -> None:
    """The names may be the live version's members or, ahead of training, the configuration's."""
    configured = live.state.configuration.models or {}
    if live.loaded is None and not configured:
        raise Conflict("There are no members to weigh yet. Train a model, or name them in the configuration.")
    if given.rating is None and given.ranking is None:
        raise Invalid("Give weights for rating, ranking or both. DELETE returns to the learned ones.", "body")
    names = {
        task: [*getattr(live.learned, task), *(name for name in configured if task in configured[name].tasks)]
        for task in TASKS
    }
    pins = _checked(given, names)
    with database.write() as connection:
        state.set_pins(connection, state.read_state(connection).pins | pins)


def unpin(database: Database, task: Task | None) -> None:
    """Return one blend, or both, to the learned weights."""
    with database.write() as connection:
        pins = state.read_state(connection).pins
        state.set_pins(connection, {kept: pins[kept] for kept in pins if task not in (None, kept)})


def preview(live: ServingState, user: Users, request: PreviewRequest) -> Preview:
    """The validation metrics, and perhaps a user's list, under the live weights and the proposed ones."""
    if live.loaded is None:
        raise Conflict(live.problem or "There is no model to preview yet. Train one with POST /train.")
    pins = live.state.pins | _checked(request, {task: getattr(live.learned, task) for task in TASKS})
    proposed = replace(live, state=replace(live.state, pins=pins))
    return {
        "live": _outcome(live, live.loaded, user, request),
        "proposed": _outcome(proposed, live.loaded, user, request),
        "model_version": live.version_name,
    }


def _outcome(live: ServingState, loaded: LoadedVersion, user: Users, request: PreviewRequest) -> Outcome:
    metrics = loaded.version.validation.metrics(live.blends)
    outcome: Outcome = {
        "weights": _shown(live.blends),
        "rating": metrics.get("rating"),
        "ranking": metrics.get("ranking"),
    }
    if request.user is not None:
        lister = Lister.personal(live, ListOptions(n=request.n, rank_by=request.rank_by))
        outcome["items"] = lister.answer([request.user], user)[0]["items"]
    return outcome


def _checked(given: Pins, names: Mapping[Task, Collection[str]]) -> state.Pins:
    """Each blend that is given, scaled to sum to 1."""
    pins: state.Pins = {}
    for task in TASKS:
        if (weights := getattr(given, task)) is None:
            continue
        for name in weights:
            if name not in names[task]:
                known = ", ".join(dict.fromkeys(names[task])) or "it has none"
                problem = f"{task}: {name!r} is none of this blend's members: {known}."
                raise Invalid(
                    f"{problem} To get another, add it to the `models` of `medley config --resolved`.",
                    f"{task}.{name}",
                )
        if not (total := sum(weights.values())):
            raise Invalid(f"{task}: at least one weight must be above 0.", task)
        pins[task] = {name: weight / total for name, weight in weights.items()}
    return pins


def _shown(blends: Blends) -> BlendWeights:
    return {"rating": blends.rating, "ranking": blends.ranking}

"""When to train: on request, or by itself when there is a reason."""

import time
from itertools import takewhile
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from app.db.control import jobs
from app.db.control.jobs import Job
from app.db.control.state import State
from app.db.control.versions import Trigger
from app.db.core.database import Database
from app.db.counters import feedback_totals
from app.errors import Conflict
from app.versions.status import TrainingStatus, fingerprint
from models.strict import Strict

MAX_TUNE_SECONDS = 86_400
# A burst of writes gives one job: it is queued once they pause, or have gone on for long.
QUIET_SECONDS = 1.0
_LONGEST_BURST_SECONDS = 30.0
# The wait doubles with each failure among the runs that are read, up to about 10 minutes.
_FIRST_RETRY_SECONDS = 5.0
# Erasures gather for this share of their time limit. The rest is for training, and for a person to step in.
_GATHERING_SHARE = 0.5


class TrainRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{}, {"tune_seconds": 60}]})

    tune_seconds: Annotated[float, Field(strict=True, ge=0, le=MAX_TUNE_SECONDS)] | None = None
    """Seconds to search for better parameters. The default members seldom gain."""
    unless_held_back: bool = False
    """If the newest version was held back, queue nothing and answer 409 with the reason."""
    force: bool = False
    """Go live even if the new version fails its checks."""


def request_training(
    database: Database, tune_seconds: float = 0.0, *, unless_held_back: bool = False, force: bool = False
) -> Job:
    """Queue a run that is not compared with the live version, or join one that will give the same version."""
    with database.write() as connection:
        status = TrainingStatus.read(connection)
        wanted = _parameters(status.state, "request", tune_seconds)
        asked: dict[str, Any] = {"force": force}
        if held := status.held_back:
            asked["warning"] = f"Version {held.name}, the last one trained, was held back. {held.reason}"
            if unless_held_back:
                raise Conflict(asked["warning"], "unless_held_back")
        for job in status.runs[:1]:
            if job.status == "queued":
                wanted["tune_seconds"] = max(tune_seconds, job.parameters["tune_seconds"])
            is_same = all(job.parameters[key] == wanted[key] for key in wanted.keys() - {"trigger"})
            if job.status == "queued" or (job.status == "running" and is_same):
                asked["force"] |= job.parameters.get("force", False)
                return jobs.set_parameters(connection, job, wanted | asked)
        return jobs.enqueue(connection, "train", wanted | asked)


class Scheduler:
    """Queues the automatic runs. Any number of trainers may each have one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._seen: dict[str, Any] | None = None
        self._changed_at = float("-inf")
        self._due_since: float | None = None

    def step(self, now: float | None = None) -> Job | None:
        now = now or time.time()
        with self._database.snapshot() as connection:
            status = TrainingStatus.read(connection)
            is_due = due(status, now) and any(feedback_totals(connection))
        marks = _parameters(status.state, "changes")
        if self._seen not in (None, marks):
            self._changed_at = now
        self._seen = marks
        self._due_since = (self._due_since or now) if is_due else None
        if self._due_since is None:
            return None
        if now - self._changed_at < QUIET_SECONDS and now - self._due_since < _LONGEST_BURST_SECONDS:
            return None
        with self._database.write() as connection:
            status = TrainingStatus.read(connection)
            trigger = due(status, now)
            return jobs.enqueue(connection, "train", _parameters(status.state, trigger)) if trigger else None


def due(status: TrainingStatus, now: float) -> Trigger | None:
    """The reason to start a run now."""
    trigger = None if status.is_training else _reason(status, now)
    if trigger and status.runs and now - (status.runs[0].finished_at or now) < _rest(status, trigger):
        return None
    return trigger


def _reason(status: TrainingStatus, now: float) -> Trigger | None:
    retrain, live, newest, held = (
        status.state.configuration.retrain,
        status.live,
        status.newest,
        status.held_back,
    )
    # Data that was held back would only be held back again.
    if live is None and not held:
        return "no_model"
    if newest is None or (live and live.status == "unreadable" and not (held and held.trigger == "repair")):
        return "repair"
    if status.is_new_configuration(fingerprint(status.state.configuration)):
        return "configuration"
    erasure = status.erasure_since_newest
    if erasure and now >= erasure + _GATHERING_SHARE * retrain.erasure_seconds:
        return "erasure"
    if status.retraining != "automatic" or not status.changed_rows:
        return None
    is_much = status.changed_rows >= retrain.changed_share * newest.summary["rows"]
    return "changes" if is_much or now - newest.created_at >= retrain.max_age_seconds else None


def _rest(status: TrainingStatus, trigger: Trigger) -> float:
    """How long to wait after the last run."""
    last, present = status.runs[0], _parameters(status.state, trigger)
    if last.parameters["fingerprint"] != present["fingerprint"]:
        return 0.0
    failed = last.status != "succeeded"
    if failed and not last.transient and last.parameters["changed_rows"] == present["changed_rows"]:
        tried = last.parameters["trigger"]
        if tried == trigger or (tried == "request" and trigger not in ("repair", "erasure")):
            return float("inf")  # it would only end the same way
    # A version that is lost again after each repair is a kind of failure too.
    setbacks = len(list(takewhile(lambda job: _is_setback(job, trigger), status.runs)))
    waits = [_FIRST_RETRY_SECONDS * 2 ** (setbacks - 1) if setbacks else 0.0]
    if failed or trigger in ("erasure", "changes"):
        # Unasked, the trainer works at most half of the time.
        waits.append((last.finished_at or 0) - (last.started_at or last.finished_at or 0))
    # Data that has doubled need not wait: the first version may have caught only the start of a load.
    if trigger == "changes" and status.newest and status.changed_rows < status.newest.summary["rows"]:
        waits.append(status.state.configuration.retrain.min_interval_seconds)
    return max(waits)


def _parameters(state: State, trigger: Trigger, tune_seconds: float = 0.0) -> dict[str, Any]:
    return {
        "trigger": trigger,
        "tune_seconds": tune_seconds,
        "changed_rows": state.changed_rows,
        "fingerprint": fingerprint(state.configuration),
    }


def _is_setback(job: Job, trigger: Trigger) -> bool:
    return job.status != "succeeded" or job.parameters["trigger"] == trigger == "repair"

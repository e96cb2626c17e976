"""When to train: on request, or by itself when there is a reason."""

import hashlib
import time
from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import ConfigDict, Field

from app.configuration import Configuration
from app.db.control import jobs, versions
from app.db.control.jobs import Job
from app.db.control.state import State, read_state
from app.db.control.versions import Trigger, VersionRow
from app.db.core.database import Connection, Database
from app.db.counters import feedback_totals
from models.strict import Strict
from models.training.plan import Plan

Retraining = Literal["automatic", "paused", "disabled"]

MAX_TUNE_SECONDS = 86_400
# A burst of writes gives one job: it is queued once they pause, or have gone on for long.
QUIET_SECONDS = 1.0
_LONGEST_BURST_SECONDS = 30.0
# The wait after a failure doubles from 5 seconds, up to about 10 minutes.
_FIRST_RETRY_SECONDS = 5.0
_MOST_DOUBLINGS = 7


class TrainRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{}, {"tune_seconds": 60}]})

    tune_seconds: Annotated[float, Field(strict=True, ge=0, le=MAX_TUNE_SECONDS)] | None = None
    """First spend about this long searching for better parameters."""


def fingerprint(configuration: Configuration) -> str:
    """Changes with the keys that matter to training."""
    keys = configuration.model_dump(mode="json", include={*Plan.model_fields, "events"})
    return hashlib.sha256(orjson.dumps(keys, option=orjson.OPT_SORT_KEYS)).hexdigest()


def request_training(database: Database, tune_seconds: float = 0.0) -> Job:
    """Queue a run that goes live unless it is broken, or join one that will give the same version."""
    with database.write() as connection:
        wanted = _parameters(read_state(connection), "request", tune_seconds)
        for job in jobs.list_jobs(connection, 1, "train"):
            if job.status == "queued":
                longest = max(tune_seconds, job.parameters["tune_seconds"])
                return jobs.set_parameters(connection, job, wanted | {"tune_seconds": longest})
            if job.status == "running" and job.parameters | {"trigger": "request"} == wanted:
                return jobs.set_parameters(connection, job, wanted)
        return jobs.enqueue(connection, "train", wanted)


@dataclass(frozen=True)
class TrainingStatus:
    """What the rules for retraining go by."""

    state: State
    versions: list[VersionRow]  # newest first
    live: VersionRow | None
    newest: VersionRow | None  # readable, whether live or not
    erased_since_newest: bool
    runs: list[Job]  # the latest training jobs, newest first

    @classmethod
    def read(cls, connection: Connection) -> Self:
        state, rows = read_state(connection), versions.list_versions(connection)
        newest = next((row for row in rows if row.status != "unreadable"), None)
        return cls(
            state,
            rows,
            next((row for row in rows if row.name == state.active_version), None),
            newest,
            newest is not None and versions.first_erasure_since(connection, newest) is not None,
            jobs.list_jobs(connection, _MOST_DOUBLINGS + 1, "train"),
        )

    @property
    def is_training(self) -> bool:
        return any(job.status in jobs.UNFINISHED for job in self.runs)

    @property
    def retraining(self) -> Retraining:
        if not self.state.configuration.retrain.enabled:
            return "disabled"
        return "paused" if self.live and self.live.rolled_back_to else "automatic"

    @property
    def changed_rows(self) -> int:
        """Since the newest version, so that data which was held back once is not trained on again."""
        return self.state.changed_rows - (self.newest.changed_rows if self.newest else 0)

    def due(self, now: float) -> Trigger | None:
        """The reason to start a run now."""
        trigger = None if self.is_training else self._reason(now)
        if trigger and self.runs and now - (self.runs[0].finished_at or now) < self._rest(trigger):
            return None
        return trigger

    def _reason(self, now: float) -> Trigger | None:
        retrain, newest = self.state.configuration.retrain, self.newest
        if self.live is None:
            return "no_model"
        if self.live.status == "unreadable" or newest is None:
            return "repair"
        if retrain.enabled and newest.fingerprint != fingerprint(self.state.configuration):
            return "configuration"
        if self.erased_since_newest:
            return "erasure"
        if self.retraining != "automatic" or not self.changed_rows:
            return None
        is_much = self.changed_rows >= retrain.changed_share * newest.summary["rows"]
        return "changes" if is_much or now - newest.created_at >= retrain.max_age_seconds else None

    def _rest(self, trigger: Trigger) -> float:
        """How long to wait after the last run."""
        last = self.runs[0]
        present = _parameters(self.state, trigger)
        if last.parameters["fingerprint"] != present["fingerprint"]:
            return 0.0
        failed = last.status != "succeeded"
        if failed and not last.transient and last.parameters["changed_rows"] == present["changed_rows"]:
            tried = last.parameters["trigger"]
            if tried == trigger or (tried == "request" and trigger != "repair"):
                return float("inf")  # it would only end the same way
        # A version that is lost again after each repair is a kind of failure too.
        setbacks = len(list(takewhile(lambda job: _is_setback(job, trigger), self.runs)))
        waits = [_FIRST_RETRY_SECONDS * 2 ** (setbacks - 1) if setbacks else 0.0]
        if failed or trigger in ("erasure", "changes"):
            # Unasked, the trainer works at most half of the time.
            waits.append((last.finished_at or 0) - (last.started_at or last.finished_at or 0))
        # Data that has doubled need not wait: the first version may have caught only the start of a load.
        if trigger == "changes" and self.newest and self.changed_rows < self.newest.summary["rows"]:
            waits.append(self.state.configuration.retrain.min_interval_seconds)
        return max(waits)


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
            situation = TrainingStatus.read(connection)
            is_due = situation.due(now) and any(feedback_totals(connection))
        marks = _parameters(situation.state, "changes")
        if self._seen not in (None, marks):
            self._changed_at = now
        self._seen = marks
        self._due_since = (self._due_since or now) if is_due else None
        if self._due_since is None:
            return None
        if now - self._changed_at < QUIET_SECONDS and now - self._due_since < _LONGEST_BURST_SECONDS:
            return None
        with self._database.write() as connection:
            situation = TrainingStatus.read(connection)
            trigger = situation.due(now)
            return (
                jobs.enqueue(connection, "train", _parameters(situation.state, trigger)) if trigger else None
            )


def _parameters(state: State, trigger: Trigger, tune_seconds: float = 0.0) -> dict[str, Any]:
    return {
        "trigger": trigger,
        "tune_seconds": tune_seconds,
        "changed_rows": state.changed_rows,
        "fingerprint": fingerprint(state.configuration),
    }


def _is_setback(job: Job, trigger: Trigger) -> bool:
    return job.status != "succeeded" or job.parameters["trigger"] == trigger == "repair"

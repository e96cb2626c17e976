"""Where training stands: the versions, the latest runs, and what has changed since."""

import hashlib
from dataclasses import dataclass
from typing import Literal, Self

import orjson

from app.configuration import Configuration
from app.db.control import jobs, versions
from app.db.control.jobs import Job
from app.db.control.state import State, read_state
from app.db.control.versions import VersionRow
from app.db.core.database import Connection
from models.training.plan import Plan

Retraining = Literal["automatic", "paused", "disabled"]

RUNS_READ = 8
# How a key that has its default is hashed. Stored versions have these hashes, and a new default must not look
# like a person's change, which passes the gate and ends a rollback.
_BROWSING = {"weight": 0.25, "seen": False}
_UNSET = {
    "feedback": "auto",
    "rating_scale": None,
    "liked_from": None,
    "evaluation": {"split": "auto", "seed": 0},
    "models": None,
    "events": {"view": _BROWSING, "click": _BROWSING},
}
_DEFAULTS = Configuration()


def fingerprint(configuration: Configuration) -> str:
    """Changes with the keys that matter to training."""
    keys = {*Plan.model_fields, "events"}
    changed = {key for key in keys if getattr(configuration, key) != getattr(_DEFAULTS, key)}
    values = _UNSET | configuration.model_dump(mode="json", include=changed)
    return hashlib.sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).hexdigest()


@dataclass(frozen=True)
class TrainingStatus:
    """What the rules for retraining, activating and deleting go by."""

    state: State
    versions: list[VersionRow]  # newest first
    live: VersionRow | None
    last_live: VersionRow | None  # the live one or, after an erasure has deleted it, its record
    newest: VersionRow | None  # readable, whether live or not
    erasure_since_newest: float | None  # when the first of its users was erased
    runs: list[Job]  # the latest training jobs, newest first

    @classmethod
    def read(cls, connection: Connection) -> Self:
        state, rows = read_state(connection), versions.list_versions(connection)
        live = next((row for row in rows if row.name == state.active_version), None)
        newest = next((row for row in rows if row.status != "unreadable"), None)
        return cls(
            state,
            rows,
            live,
            live or versions.withdrawn_version(connection),
            newest,
            versions.first_erasure_since(connection, newest) if newest else None,
            jobs.list_jobs(connection, RUNS_READ, "train"),
        )

    @property
    def is_training(self) -> bool:
        return any(job.status in jobs.UNFINISHED for job in self.runs)

    @property
    def is_rolled_back(self) -> bool:
        return self.last_live is not None and self.last_live.rolled_back_to

    @property
    def retraining(self) -> Retraining:
        if not self.state.configuration.retrain.enabled:
            return "disabled"
        return "paused" if self.is_rolled_back else "automatic"

    @property
    def held_back(self) -> VersionRow | None:
        """The newest version, if it did not go live."""
        return self.newest if self.newest and self.newest.status == "held_back" else None

    @property
    def changed_rows(self) -> int:
        """Since the newest version, so that data which was held back once is not trained on again."""
        return self.state.changed_rows - (self.newest.changed_rows if self.newest else 0)

    def is_new_configuration(self, fingerprint: str) -> bool:
        """Whether a person has changed the configuration to this one, and wants it trained."""
        last = self.newest or self.last_live
        return self.retraining != "disabled" and last is not None and last.fingerprint != fingerprint

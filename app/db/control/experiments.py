"""Stored experiments, and the arm that each user is in. Changes need a `Database.write` connection."""

from bisect import bisect
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate
from typing import Any, Literal

from sqlalchemy import Connection, insert, select, update

from app.db.control.state import advance
from app.db.tables import experiments
from app.errors import NotFound

Metric = Literal["conversion", "value"]


@dataclass(frozen=True)
class Experiment:
    name: str
    scenario: str
    goal: str
    metric: Metric
    arms: list[dict[str, Any]]  # the name, share and options of each, the control first
    salt: str  # makes its arms independent of any other experiment's
    started_at: int  # Unix microseconds
    stopped_at: int | None = None
    kept: str | None = None  # the arm whose options became the scenario's

    def draw(self, user: str) -> int:
        """A uniform 64-bit number that stays with the user."""
        return int.from_bytes(blake2b(f"{self.salt} {user}".encode(), digest_size=8).digest())

    def arm_at(self, draw: int) -> int:
        return bisect(self._edges, draw / 2**64)

    @cached_property
    def _edges(self) -> list[float]:
        return list(accumulate(arm["share"] for arm in self.arms[:-1]))


_ALL = select(experiments).order_by(experiments.c.started_at.desc())
_RUNNING = _ALL.where(experiments.c.stopped_at.is_(None))


def list_experiments(connection: Connection, running: bool = False) -> list[Experiment]:
    """The newest first."""
    return [Experiment(**row) for row in connection.execute(_RUNNING if running else _ALL).mappings()]


def read_experiment(connection: Connection, name: str) -> Experiment:
    for row in connection.execute(_ALL.where(experiments.c.name == name)).mappings():
        return Experiment(**row)
    raise NotFound(f"There is no experiment {name!r}.", "name")


def add_experiment(connection: Connection, experiment: Experiment) -> None:
    connection.execute(insert(experiments).values(asdict(experiment)))
    advance(connection)


def end_experiment(connection: Connection, name: str, stopped_at: int, kept: str | None) -> None:
    chosen = update(experiments).where(experiments.c.name == name)
    connection.execute(chosen.values(stopped_at=stopped_at, kept=kept))
    advance(connection)

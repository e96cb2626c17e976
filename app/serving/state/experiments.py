"""The running experiments, as a worker holds them."""

from dataclasses import dataclass, field

from app.db.control.experiments import Experiment, list_experiments
from app.db.core.database import Connection
from app.db.writes.exposures import inherited_arms


@dataclass(frozen=True)
class RunningExperiment:
    experiment: Experiment
    # By draw, so that no id stays in memory. Later states share it, and only ever add to it.
    inherited: dict[int, int] = field(default_factory=dict)

    def arm_of(self, user: str) -> int:
        draw = self.experiment.draw(user)
        return self.inherited[draw] if draw in self.inherited else self.experiment.arm_at(draw)


def running_experiments(
    connection: Connection, known: dict[str, RunningExperiment], revision: int
) -> dict[str, RunningExperiment]:
    """By scenario. `known` is how they stood at that revision of the state."""
    found = {}
    for experiment in list_experiments(connection, running=True):
        running = known.get(experiment.scenario)
        if running is None or running.experiment != experiment:
            running = RunningExperiment(experiment)
        since = revision if running is known.get(experiment.scenario) else 0
        for user, arm in inherited_arms(connection, experiment.name, since):
            running.inherited[experiment.draw(user)] = arm
        found[experiment.scenario] = running
    return found

"""Whether the data has lost the signal that the live version learned from.

Gains depend on who is judged: users with four items are harder to serve than regulars. So a fall over all
users only raises the question, and fits on like users answer it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.training.gate.gains import Gains, is_clear, lost, measure_gains
from models.base import Run
from models.data.dataset import Observations
from models.kernels.arrays import Bools
from models.training.fits import Mapper, first_fit
from models.training.plan import Plan
from models.training.splits import split

_MEANINGS = {
    "mean": "gain in squared error over the mean rating",
    "bias": "gain in squared error over `bias`",
    "impersonal": "gain in nDCG over the best list that is the same for everyone",
}


@dataclass(frozen=True)
class Reference:
    """The live version, as far as a new one is compared with it."""

    gains: Gains
    plan: Plan  # resolved: its members, and how its rows were held out
    known: Callable[[], Bools]  # by today's rows: the users whom it could be judged on. It reads the version
    is_outdated: bool = False  # it is old, and its successors have been held back


def lost_signal(
    gains: Gains, live: Reference, observations: Observations, resolved: Plan, run: Run, mapper: Mapper = map
) -> str | None:
    """Why to hold back a version with these gains. Only a fall in them costs further fits."""
    if not lost(gains, live.gains):
        return None
    interactions = observations.interactions
    plan = resolved.model_copy(update={"evaluation": live.plan.evaluation, "models": live.plan.models})

    def gains_among(users: Bools, run: Run) -> Gains:
        rows = interactions.take(users[interactions.users])
        if rows.size == 0:
            return {}
        if rows.size == interactions.size and plan == resolved:
            return gains
        held = split(observations._replace(interactions=rows), plan, run.threads)
        fit = first_fit(held, plan.models, run, mapper)
        return measure_gains(fit.validation, fit.hybrid.learned, fit.resolved(plan))

    known = live.known()
    theirs = gains_among(known, run.part(0, 0.5))
    for name in lost(theirs, live.gains):
        # Seasons and a growing catalogue do lower nDCG for good, and old lists serve nobody better.
        if not (name == "impersonal" and live.is_outdated and is_clear(theirs[name])):
            return _reason("the users whom the live version knew", name, theirs, live.gains)

    # New users may be harder to serve. But if they have as many rows as the others, those teach something.
    lengths = np.bincount(interactions.users, minlength=observations.n_users)
    usual = lengths[known & (lengths > 0)]
    alike = ~known & (lengths >= (np.quantile(usual, 0.25) if len(usual) else 0))
    if lengths[alike].sum() > usual.sum() / 2:
        theirs = gains_among(alike, run.part(0.5, 1))
        if not any(map(is_clear, theirs.values())):
            for name in lost(theirs, live.gains):
                return _reason("the new users", name, theirs, live.gains)
    return None


def _reason(who: str, name: str, new: Gains, old: Gains) -> str:
    return (
        f"For {who}, its {_MEANINGS[name]} is {new[name]['value']:.3f}, clearly under half the live "
        f"version's {old[name]['value']:.3f}. Check the data that arrived since; if it is sound, activate "
        "this version by hand."
    )

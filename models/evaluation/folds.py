"""A study's rows: for each fold, what the choices are made on, and what is then tested."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from models.base import FitError, Task
from models.data.dataset import Dataset, Observations, Pairs
from models.data.interactions import Interactions
from models.evaluation.study import Study
from models.kernels.arrays import Bools
from models.training import splits
from models.training.plan import Plan
from models.training.splits import HeldOut, Split, held_out

DEFAULT_TEST_SHARE = 0.2
_NO_ROWS = Interactions.of([], [])


class Fold(NamedTuple):
    split: Split
    # All but the test rows. The models are fitted again on these, as other tools would fit them.
    whole: Dataset | None


@dataclass(frozen=True)
class Folds:
    """`given` marks the rows of a test file."""

    observations: Observations
    plan: Plan
    study: Study
    given: Bools | None = None

    def __post_init__(self) -> None:
        interactions = self.observations.interactions
        if not interactions.size:
            raise FitError("There is no feedback to study. Import ratings first.")
        if self.protocol != "random":
            if self.plan.feedback == "recency":
                raise FitError(
                    "split: with recency feedback the time is what is predicted; use random or folds."
                )
            if 2 * np.isnan(interactions.times).sum() >= interactions.size:
                raise FitError(
                    f"split: {self.protocol} needs times, and most rows have none; use random or folds."
                )

    @property
    def protocol(self) -> splits.Protocol:
        """How a fold's validation rows are chosen, and its test rows unless they are given or folds."""
        return self.study.split if self.study.split in ("time", "latest") else "random"

    @property
    def _as_in_training(self) -> bool:
        study = self.study
        return study.split == "auto" and not study.folds and not study.test_share and self.given is None

    def names(self, ranking_protocol: str) -> dict[Task, str]:
        """What the report calls each task's hold-out, given the protocol of a fold's split."""
        if self.given is not None or self.study.n_folds > 1:
            return dict.fromkeys(self.study.tasks, "folds" if self.given is None else "files")
        return {task: self.protocol if task == "rating" else ranking_protocol for task in self.study.tasks}

    def build(self, number: int, threads: int) -> Fold:
        if self._as_in_training:
            return Fold(self._only_asked(splits.split(self.observations, self.plan, threads)), None)
        interactions, seed = self.observations.interactions, self.plan.evaluation.seed
        tested = self._test_rows(number)
        rest = self.observations.take(~tested)
        # With the same seed, the same draws would pick the test rows again.
        validating = self._choose(
            rest.interactions, min(splits.SHARE, splits.MOST_ROWS / max(rest.interactions.size, 1)), seed + 1
        )
        train, whole = rest.dataset(self.plan, ~validating, threads), rest.dataset(self.plan, None, threads)
        validation = self._held_out(train, rest.interactions.take(validating), splits.MOST_RANKED_USERS)
        test = self._held_out(whole, interactions.take(tested), self.study.ranked_users)
        return Fold(self._only_asked(Split(train, validation, test, self.protocol, seed)), whole)

    def _test_rows(self, number: int) -> Bools:
        interactions, seed = self.observations.interactions, self.plan.evaluation.seed
        if self.given is not None:
            return self.given
        if self.study.n_folds > 1:
            folds = (splits.pair_draws(interactions, seed) * np.float64(self.study.n_folds)).astype(int)
            return np.asarray(folds == number)
        return self._choose(interactions, self.study.test_share or DEFAULT_TEST_SHARE, seed)

    def _choose(self, interactions: Interactions, share: float, seed: int) -> Bools:
        if self.protocol == "time":
            return splits.after_cut(interactions, share)
        if self.protocol == "latest":
            return splits.latest_rows(interactions, share, seed)
        return splits.pair_draws(interactions, seed) < share

    def _held_out(self, train: Dataset, rows: Interactions, most_users: int) -> HeldOut:
        for_ranking = rows if "ranking" in self.study.tasks else _NO_ROWS
        return held_out(train, rows, for_ranking, self.plan.evaluation.seed, most_users)

    def _only_asked(self, held: Split) -> Split:
        """Validation ratings stay in any case, since early stopping needs them."""
        if "ranking" not in self.study.tasks:
            validation, test = held.validation.without_lists(), held.test.without_lists()
            return replace(held, validation=validation, test=test, in_one_sitting=0.0)
        if "rating" not in self.study.tasks:
            return replace(held, test=held.test._replace(ratings=Pairs(*_NO_ROWS[:3])))
        return held

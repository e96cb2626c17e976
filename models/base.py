"""The contract that every model kind keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

import numpy as np

from models.data.dataset import Dataset, Pairs
from models.data.profiles import Profiles
from models.kernels.arrays import Bools, Floats, Ints, Sparse, frozen
from models.kernels.machine import fit_memory
from models.kernels.parallel import available_threads, blas
from models.strict import Strict

Task = Literal["rating", "ranking"]
Side = Literal["users", "items"]
Q = TypeVar("Q")

RANKING: frozenset[Task] = frozenset({"ranking"})
BOTH_TASKS: frozenset[Task] = frozenset({"rating", "ranking"})


class FitError(Exception):
    """A fit that cannot give a usable model. The message is for the user."""


@dataclass(frozen=True)
class Tune:
    """Marks a parameter, through `Annotated`, with the range that tuning searches."""

    low: float
    high: float
    log: bool = True


def ignore_progress(share: float) -> None:
    """The default for callers that show no progress."""


@dataclass(frozen=True)
class Run:
    """The circumstances of a fit. The result depends on the seed, never on the threads."""

    seed: int = 0
    threads: int = field(default_factory=available_threads)
    memory: int = field(default_factory=fit_memory)  # bytes that one fit may take beyond the data
    validation: Pairs | None = None  # held-out ratings, for early stopping and learning curves
    progress: Callable[[float], None] = ignore_progress  # takes the share done; raises to cancel the fit

    def __post_init__(self) -> None:
        blas()  # limits its threads before any fit

    def part(self, start: float, stop: float) -> "Run":
        """The run of a step that takes this range of the progress."""
        return replace(self, progress=lambda share: self.progress(start + share * (stop - start)))

    def __getstate__(self) -> dict[str, Any]:
        # A run that is sent to another machine leaves its progress callback behind.
        return {**vars(self), "progress": ignore_progress}


class Config(Strict, ABC):
    """A kind's parameters. None means "choose from the data"; a fitted model's config has it filled in."""

    tasks: ClassVar[frozenset[Task]]
    personal: ClassVar[bool] = True  # whether users get different lists
    # Whether its similarity measures how alike two users are as a whole and so leads for similar users.
    best_at_comparing_users: ClassVar[bool] = False
    # Whether it scores an item from its content alone, and so also one that has no feedback or is newer.
    reads_content: ClassVar[bool] = False
    # Parameters that only change how a profile is read. Members that differ in nothing else share one fit.
    view_parameters: ClassVar[frozenset[str]] = frozenset()

    # Whether it says anything about the items that are new to a user, as a model of repeats does not.
    finds_new: ClassVar[bool] = True
    counts: ClassVar[bool] = False  # whether its scores are counts, which the blend damps by their logarithm
    least_share: ClassVar[float] = 0.0  # of the ranking blend, whatever the validation rows say
    # A kind that `build`s on another's fit. In a hybrid that has a member of that kind, it takes that one.
    builds_on: ClassVar["Config | None"] = None

    kind: str

    @abstractmethod
    def fit(self, data: Dataset, run: Run) -> "Model[Any]":
        """Fit on any data set, also one with no ratings. Annotate the concrete class: loading reads it."""

    def build(self, base: Any, data: Dataset) -> "Model[Any]":
        """What `fit` gives, from the fitted model of `builds_on`."""
        raise NotImplementedError(f"{self.kind} builds on no other kind")


@dataclass(frozen=True)
class Model(ABC, Generic[Q]):
    """A fitted model: its config and named arrays. `Q` is its private encoding of a batch of users.

    A field is an array, a JSON value, or a dataclass or named tuple of such fields. Scoring is serial, safe
    from any thread, and finite for every profile (an empty one too) and every item of the data set.
    """

    same_for_everyone: ClassVar[bool] = False  # whether its scores ignore the user altogether
    scales_itself: ClassVar[bool] = False  # whether the blend takes its scores without standardising them

    config: Config

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                frozen(value)

    @abstractmethod
    def encode(self, users: Profiles) -> Q:
        """Look up the unchanged users and fold in the others."""

    @abstractmethod
    def score(self, users: Q, items: Ints | None = None) -> Floats:
        """Ranking scores in a new float32 array, users by items (all of them by default)."""

    def score_profiles(self, users: Profiles) -> Floats:
        """Ranking scores of all items, straight from histories."""
        return self.score(self.encode(users))

    def says_nothing(self, users: Profiles) -> bool:
        """True if it is plain that all of these users' scores are 0, which spares the blend the work."""
        return False

    def predict(self, users: Q, who: Ints, items: Ints) -> Floats:
        """Unclipped float32 ratings of `items[k]` by the batch's user `who[k]`; both int32, in any order."""
        raise NotImplementedError(f"{self.config.kind} ranks items and predicts no ratings")

    def predict_all(self, users: Q, items: Ints | None = None) -> Floats:
        """Unclipped ratings, users by items. A kind that ranks by something else overrides this."""
        return self.score(users, items)

    def score_content(self, users: Q, vectors: Sparse) -> Floats:
        """For a kind that `reads_content`: users by these vectors of the data's `Content`, as `score`."""
        raise NotImplementedError(f"{self.config.kind} does not read content")

    def item_evidence(self) -> tuple[Bools, Bools]:
        """For a kind that `reads_content`, by item: whether it had any feedback, and any content."""
        raise NotImplementedError(f"{self.config.kind} does not read content")

    def similar(self, side: Side, row: int) -> Floats | None:
        """The similarity of every user or item to this one, 0 without evidence. None if the kind has none."""
        return None

    def item_tastes(self) -> Floats | None:
        """A vector for each item, where the kind's similarity is their cosine."""
        return None

    def without_users(self, rows: Ints) -> Self:
        """This model with these trained users no longer anyone's neighbour."""
        return self

    def learning_curve(self) -> dict[str, Floats]:
        """RMSE by epoch under `train` and `validation`, for a kind that records it."""
        return {}

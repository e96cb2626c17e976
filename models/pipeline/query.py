"""What a list is asked for with. Items go by column: the model's rows, and after them any newer items."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from models.data.profiles import Profiles
from models.kernels.arrays import Bools

LIST_LENGTH = 10


@dataclass(frozen=True)
class Query:
    """Which of a user's items qualify, and which part of their ranking is wanted."""

    include_seen: bool = False
    offset: int = 0
    n: int = LIST_LENGTH
    diversity: float = 0.0


class Restriction(NamedTuple):
    """Keeps some items out of everybody's list."""

    status: Literal["hidden", "filtered", "excluded"]
    detail: str  # a sentence for whoever asks why an item is missing
    allowed: Bools  # by column


class Users(NamedTuple):
    """A batch of users. The two sets of profiles are usually one."""

    scored: Profiles  # what the scorer reads: only items that the model knows, or a cart
    whole: Profiles  # says which items each user has seen

    @classmethod
    def of(cls, whole: Profiles, n_trained: int) -> "Users":
        return cls(whole.where(whole.items < n_trained), whole)

    @property
    def size(self) -> int:
        return self.whole.size

    def one(self, user: int) -> "Users":
        return Users(self.scored.span(user, user + 1), self.whole.span(user, user + 1))


NOBODY = Users(Profiles.of_items([]), Profiles.of_items([]))

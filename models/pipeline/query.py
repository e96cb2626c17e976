"""What a list is asked for with. Items go by column: the model's rows, and after them any newer items."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from models.data.profiles import Profiles
from models.kernels.arrays import Bools, Ints

LIST_LENGTH = 10

# What becomes of the items that a user has had: they are left out, ranked with the rest, or ranked alone.
Seen = Literal["skip", "include", "only"]


@dataclass(frozen=True)
class Query:
    """Which of a user's items qualify, and which part of their ranking is wanted."""

    seen: Seen = "skip"
    offset: int = 0
    n: int = LIST_LENGTH
    diversity: float = 0.0


class Restriction(NamedTuple):
    """Keeps some items out of everybody's list."""

    status: Literal["hidden", "filtered", "excluded"]
    detail: str  # a sentence for whoever asks why an item is missing
    allowed: Bools  # by column


def not_hidden(listed: Bools) -> Restriction:
    return Restriction("hidden", "It is hidden.", listed)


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

    def seen(self, user: int) -> Ints:
        """The columns that one user's ordinary lists leave out."""
        entries = slice(self.whole.indptr[user], self.whole.indptr[user + 1])
        return self.whole.items[entries][self.whole.seen[entries]]

    @property
    def kept(self) -> Profiles:
        """What each user chose, and has neither disliked nor sent back: what they might buy again."""
        whole = self.whole
        return whole.where(whole.hits | (whole.seen & (whole.strengths > 0)))

    @property
    def rejected(self) -> Profiles:
        """What each user has disliked, rated low or sent back."""
        whole = self.whole
        return whole.where(whole.seen & ~whole.hits & (whole.strengths <= 0))

    def one(self, user: int) -> "Users":
        return Users(self.scored.span(user, user + 1), self.whole.span(user, user + 1))


NOBODY = Users(Profiles.of_items([]), Profiles.of_items([]))

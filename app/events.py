"""What the name of an event means: the configured rules, and under them defaults for the usual names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from models.data.interactions import Interactions
from models.kernels.arrays import Ints
from models.strict import Strict


class EventRule(Strict):
    """What an event of one name means."""

    weight: Annotated[float, Field(ge=-1e6, le=1e6)] = 1.0
    """Its strength, where a rating counts 1. Repeats add up, and a negative weight takes away."""
    seen: bool = True
    """Whether it takes the item out of the user's lists. With a negative weight, that makes it a dislike."""
    returns: bool = Field(False, exclude_if=lambda returns: not returns)
    """Whether it sends goods back. Returning all that was bought undoes the purchase."""


class Meaning(NamedTuple):
    label: str
    weight: float
    seen: bool
    sign: int = 1  # multiplies the quantity: -1 for a return, and 0 for a row that says nothing


_RATING = Meaning("a rating", 1.0, True)
_CHOICE = Meaning("a purchase or a like", 1.0, True)
_VIEW = Meaning("a view", 0.25, False)
_IMPRESSION = Meaning("an impression", 0.0, False, 0)
_RETURN = Meaning("a return", 0.0, True, -1)
_DISLIKE = Meaning("a dislike", -1.0, True)
_REMOVAL = Meaning("a removal from a cart or a wish list", -0.5, False)
_STEP = Meaning("a step towards buying", 0.5, False)

_LIST, _ORDER = "(cart|basket|bag|wish|list)", "(order|purchase|transaction)"
# Searched for in a name's letters and digits, in lower case. The first that is found decides.
_DEFAULTS = (
    ("refund|return(?!ing)|chargeback", _RETURN),
    (f"^cancell?(ed|ation)?$|{_ORDER}.*cancel|cancel.*{_ORDER}", _RETURN),
    ("dislike|thumbs?down|downvot|votedown|notinterested|^hate|^hide|^hidden$|dismiss", _DISLIKE),
    ("unlike|unfav|unstar|(remove|delete).*(like|fav)", Meaning("a like taken back", -1.0, False)),
    (f"(remov|delet).*{_LIST}|{_LIST}.*(remov|delet)", _REMOVAL),
    ("^(product|item)?removed?$|unsave|unbookmark|unwish", _REMOVAL),
    ("^skip", Meaning("a skip", -0.5, False)),
    (f"({_ORDER}|payment).*(fail|declin)|fail.*({_ORDER}|payment)", _STEP),
    ("purchas|bought|checkout(complete|success|finish)|(complete|finish)e?d?(checkout|payment)", _CHOICE),
    ("add.*(cart|basket|bag)|(cart|basket|bag)add|^(product|item)?add(ed)?$|^atc$", _STEP),
    ("click|^select|^tap(ped)?$", _VIEW._replace(label="a click")),
    ("impression|listview|view(ed)?(item|product)?list|view.*promotion|promotionview", _IMPRESSION),
    ("^(products?)?search(ed)?$|searchresult|^shown?$|^display|^expos", _IMPRESSION),
    ("(?<!re)view|preview|^pv$|^visit|^brows|detail|^open(ed)?$|^scroll|^hover|compar", _VIEW),
    ("wish|bookmark|^saved?(item|product|forlater)?$|watchlist", Meaning("a wish", 0.5, False)),
    ("cart(?!oon|ridge)|basket(?!ball)|^bag$|checkout|(payment|shipping)info", _STEP),
)


@dataclass(frozen=True)
class EventRules:
    """Every name's meaning. A version keeps its own, so later defaults never change how it reads rows."""

    by_name: dict[str, Meaning]  # as spelled, since two spellings may each have a rule
    by_letters: dict[str, Meaning]
    by_pattern: tuple[tuple[str, Meaning], ...]

    @classmethod
    def of(cls, configured: Mapping[str, EventRule]) -> Self:
        by_name = {name: _configured(name, rule) for name, rule in configured.items()}
        return cls(by_name, {_letters(name): meaning for name, meaning in by_name.items()}, _DEFAULTS)

    def meaning(self, name: str) -> Meaning:
        return (
            self.by_name.get(name)
            or self.by_letters.get(_letters(name))
            or _by_pattern(name, self.by_pattern)
        )

    def describe(self, name: str) -> str:
        """How an event will count, in words that can follow its name and "counts as"."""
        label, weight, seen, sign = self.meaning(name)
        if sign < 0:
            return f"{label}: returning everything undoes a purchase"
        if sign == 0:
            return f"{label}: it changes no list"
        return f"{label}: weight {weight:g}, and the item {'leaves' if seen else 'stays in'} the user's lists"

    def interactions(
        self,
        users: ArrayLike,
        items: ArrayLike,
        ratings: ArrayLike,
        times: ArrayLike,
        quantities: ArrayLike,
        orders: ArrayLike,
        names: Sequence[str],
        codes: Ints,
    ) -> Interactions:
        """Rows weighed by their events' names, without those that say nothing or have a quantity of 0.

        `codes` has each row's place in `names`, or -1 for a rating.
        """
        meanings = np.array([meaning[1:] for meaning in (*map(self.meaning, names), _RATING)], np.float32)
        weights, seen, signs = meanings.T.take(codes, axis=1)
        rows = Interactions.of(users, items, ratings, times, weights, seen, signs * quantities, orders)
        return rows if rows.quantities.all() else rows.take(rows.quantities != 0)


def same_name(first: str, second: str) -> bool:
    return _letters(first) == _letters(second)


def _configured(name: str, rule: EventRule) -> Meaning:
    default = _by_pattern(name, _DEFAULTS)
    if rule.returns or (default == _RETURN and rule.weight <= 0):
        return _RETURN._replace(seen=rule.seen)
    if (rule.weight, rule.seen) == (default.weight, default.seen):
        return default
    return Meaning("configured", rule.weight, rule.seen, int(rule.weight != 0 or rule.seen))


@lru_cache(maxsize=4096)
def _letters(name: str) -> str:
    """`add_to_cart`, `AddToCart` and `Add to cart` are one name."""
    return "".join(filter(str.isalnum, name.casefold())) or name


@lru_cache(maxsize=4096)
def _by_pattern(name: str, patterns: tuple[tuple[str, Meaning], ...]) -> Meaning:
    return next((meaning for pattern, meaning in patterns if re.search(pattern, _letters(name))), _CHOICE)

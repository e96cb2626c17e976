"""Everything that answers are made from, as it stood at one revision of the state."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from cachetools import LRUCache, cached

from app.db.control.state import Pins, State
from app.db.reads.serving import StateRevision
from app.errors import Invalid
from app.filters import Condition, Filter
from app.items.table import CATEGORIES
from app.list_options import ListOptions, Selection
from app.serving.replies import Reason
from app.serving.state.catalogue import Catalogue
from app.serving.state.experiments import RunningExperiment
from app.serving.state.filters import check_filter, check_names, matching, named_items
from app.serving.state.loaded_version import LoadedVersion
from app.serving.state.popularity_fallback import PopularityFallback
from models.base import Task
from models.hybrid import Blends, Weights
from models.kernels.arrays import Bools, frozen
from models.pipeline.query import Restriction, not_hidden
from models.pipeline.scorers import FixedScores
from models.training.fits import BASELINES

_MASK_BYTES, _MOST_MASKS = 32 * 2**20, 1_000
# Up to these a request is answered on the event loop. A thread would add more than it frees.
_QUICK_SECONDS = 0.002
_QUICK_ITEMS = 100_000
_FEWEST_FOR_SOLD = 3  # users, or orders


@dataclass(frozen=True, eq=False)
class ServingState:
    """It never changes, so a request that holds one is not disturbed by a write or a new version."""

    state: State
    catalogue: Catalogue
    loaded: LoadedVersion | None
    popularity_fallback: PopularityFallback
    problem: str | None = None  # why the active version is not the one that is served
    experiments: dict[str, RunningExperiment] = field(default_factory=dict)  # by scenario
    # By a request's key and its arm. Only the event loop uses it.
    resolved_queries: LRUCache[tuple[str, str], ListOptions] = field(default_factory=lambda: LRUCache(256))

    @cached_property
    def state_revision(self) -> StateRevision:
        return self.state.database_id, self.state.revision

    @cached_property
    def version_name(self) -> str | None:
        return self.loaded.version.name if self.loaded else None

    @property
    def why_no_model(self) -> Reason:
        return "unreadable model" if self.problem else "no model yet"

    @cached_property
    def pins(self) -> Pins:
        """Those in force. A pin that needs a member which the version lacks is suspended."""
        learned = self.learned._asdict()
        return {
            task: {name: pin.get(name, 0.0) for name in learned[task]}
            for task, pin in self.state.pins.items()
            if all(name in learned[task] for name, weight in pin.items() if weight > 0)
        }

    @cached_property
    def learned(self) -> Blends:
        return self.loaded.hybrid.learned if self.loaded else Blends({}, {})

    @cached_property
    def blends(self) -> Blends:
        return self.learned._replace(
            rating=self.pins.get("rating", self.learned.rating),
            ranking=self.pins.get("ranking", self.learned.ranking),
        )

    def weights(self, task: Task, model: str | None, shares: Weights | None = None) -> Weights:
        """The task's blend, that one model alone, or these shares scaled to sum to 1."""
        option, shares = ("model", {model: 1.0}) if model else ("weights", shares)
        if not shares:
            return self.blends.rating if task == "rating" else self.blends.ranking
        if self.loaded:
            names = self.loaded.models(task)
        elif members := self.state.configuration.models:
            names = [name for name, config in {**BASELINES, **members}.items() if task in config.tasks]
        else:  # training has yet to choose the members
            return {}
        for name in shares:
            if name not in names:
                does = "predict ratings" if task == "rating" else "rank items"
                raise Invalid(f"{option}: {name!r} is none of those that {does}: {', '.join(names)}.", option)
        return {name: share / sum(shares.values()) for name, share in shares.items()}

    def fallback(self, model: str | None = None, by_rating: bool = False) -> FixedScores:
        if self.loaded:
            return self.loaded.fallback(model, by_rating)
        return self.popularity_fallback.popularity(self.catalogue)

    @cached_property
    def unsold(self) -> Bools:
        """By column: the items that next to nobody had chosen or rated at the last training run."""
        unsold = np.ones(self.catalogue.width, np.bool_)
        counts = self.loaded.choice_counts if self.loaded else self.fallback().scores
        unsold[: len(counts)] = counts < _FEWEST_FOR_SOLD
        return unsold

    def is_quick(self, model: str | None) -> bool:
        """Whether one user's answer takes so little that it may hold the event loop."""
        if self.loaded is None or self.catalogue.width > _QUICK_ITEMS:
            return False
        return (self.loaded.seconds.get(model, 0.0) if model else self._blend_seconds) <= _QUICK_SECONDS

    def restrictions(self, options: Selection) -> list[Restriction]:
        """What the options and the configuration keep out of a list, in the order that `why_not` tells it."""
        catalogue = self.catalogue
        found = [not_hidden(catalogue.listed)]
        if options.category:
            found.append(self._meeting(CATEGORIES, [*options.category], "category"))
        for source, conditions in options.filters.items():
            found += self._filter(conditions, source)
        found += self._default_filter
        if options.exclude:
            found.append(leaving_out(catalogue.among(named_items(catalogue, options.exclude))))
        return found

    @cached_property
    def _default_filter(self) -> list[Restriction]:
        conditions = self.state.configuration.default_filter or {}
        # It may have been stored before the catalogue, when its names could not be checked.
        if self.catalogue.listed.any():
            unmet = (name for name, each in conditions.items() if not self.matching(name, each).any())
            check_names(self.catalogue, unmet, "default_filter")
        return self._filter(conditions, "default_filter")

    def _filter(self, conditions: Filter, source: str) -> list[Restriction]:
        check_filter(self.catalogue, conditions, source)
        return [
            self._meeting(name, conditions[name], f"{source}'s condition on {name!r}") for name in conditions
        ]

    def _meeting(self, name: str, condition: Condition, called: str) -> Restriction:
        return Restriction("filtered", f"It does not meet {called}.", self.matching(name, condition))

    @cached_property
    def matching(self) -> Callable[[str, Condition], Bools]:
        """By column: the items that meet a condition. A shop asks about the same few again and again."""
        catalogue = self.catalogue
        masks: LRUCache[str, Bools] = LRUCache(min(_MASK_BYTES // (catalogue.width + 1) + 1, _MOST_MASKS))
        return cached(masks, lambda *given: repr(given), threading.Lock())(
            lambda name, condition: frozen(matching(catalogue, name, condition))
        )

    @cached_property
    def _blend_seconds(self) -> float:
        seconds = self.loaded.seconds if self.loaded else {}
        blends = *self.blends.by_task().values(), self.learned.calibration.had_weights
        return max(sum(seconds.get(name, 0.0) for name in blend if blend[name] > 0) for blend in blends)


def leaving_out(items: Bools) -> Restriction:
    return Restriction("excluded", "The request leaves it out, through exclude, items or candidates.", ~items)
